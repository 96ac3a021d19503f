"""Nobody waits past a limit: not for an import, a paused database, or another user's long history."""

import asyncio
import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, contextmanager

from app.serving import cache, writer
from app.serving.service import Service
from ddcf_core.db import BusyError
from ddcf_core.ratings import Rating
from ddcf_core.recommender import Ask
from ddcf_core.records.events import Event
from harness.processes import eventually
from tests.faults.helpers import pairs_in, top


@contextmanager
def turn_taken(deployment):
    """As by the last step of an import."""
    with deployment.store() as store, store._db.writing(patient=True):
        yield


def test_queued_writes_share_one_limit_and_keep_their_order(trained, tmp_path, database_url, monkeypatch):
    ddcf = trained.copy(tmp_path / "home", database_url=database_url)
    monkeypatch.setattr(writer, "WAIT_SLICE", 0.05)

    async def queue(service):
        rows = service.writer
        writes = [
            rows.rate([Rating("a", "1", 1)]),
            rows.record([Event("a", "2", "view")]),
            service.forget("a"),
        ]
        return await asyncio.gather(*writes, rows.rate([Rating("a", "3", 5)]), return_exceptions=True)

    async def run():
        async with aclosing(Service(ddcf.settings)) as service:
            slices, within = [], service.store.within
            service.store.within = lambda seconds: slices.append(seconds) or within(seconds)
            await service.follower.catch_up()
            with turn_taken(ddcf), monkeypatch.context() as patch:
                patch.setattr(writer, "WRITE_SECONDS", 0.5)
                assert {type(result) for result in await queue(service)} == {BusyError}
            assert sum(slices) < 1  # Not 0.5 for each.
            with turn_taken(ddcf):
                slices.clear()
                waiting = asyncio.create_task(queue(service))
                await asyncio.to_thread(eventually, lambda: len(slices) > 2)
            return await waiting

    assert asyncio.run(run()) == [1, 1, None, 1]
    assert {item for user, item in pairs_in(ddcf) if user == "a"} == {"3"}


def test_stopping_refuses_the_blocked_writes_instead_of_waiting_for_them(trained, tmp_path, database_url):
    ddcf = trained.copy(tmp_path / "home", database_url=database_url)
    head = "{} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}"
    writes = {"PUT /users/a/ratings/1": '{"rating": 5}', "PUT /items/a": "{}", "DELETE /users/1": ""}
    with ddcf.serve() as service, turn_taken(ddcf), ExitStack() as open_:
        clients = [
            open_.enter_context(socket.create_connection(("127.0.0.1", service.port), 30)) for _ in writes
        ]
        for client, (line, body) in zip(clients, writes.items(), strict=True):
            client.sendall(head.format(line, len(body), body).encode())
        assert top(service, "1")  # Reads go on, and by now the writes have arrived.
        service.process.terminate()
        replies = [client.recv(1000) for client in clients]
        assert all(b" 503 " in reply and b"import" in reply for reply in replies), replies
        assert service.process.wait(30) == 0
    assert "graceful shutdown exceeded" not in service.log.read_text()


def test_a_paused_database_gives_everyone_a_503_without_queueing(trained, own_postgres, tmp_path):
    ddcf = trained.copy(tmp_path / "home", database_url=own_postgres.new_database())
    requests = ["GET /users/1/recommendations", "GET /users/1/events", "DELETE /items/1", "GET /readyz"] * 10

    def send(line):
        with service.new_client() as http:
            return http.request(*line.split(), timeout=15)  # Queued, they would take 3 s each.

    with ddcf.serve() as service, ThreadPoolExecutor(len(requests) + 1) as pool:
        before = top(service, "1")
        with own_postgres.hung():
            *replies, scraped = pool.map(send, [*requests, "GET /metrics"])
        assert {reply.status_code for reply in replies} == {503}
        assert "ddcf_database_up 0" in scraped.text
        eventually(service.is_ready)
        assert top(service, "1") == before


def test_a_worker_that_dies_during_an_outage_is_replaced_after_it(trained, own_postgres, tmp_path):
    with trained.copy(tmp_path / "home", database_url=own_postgres.new_database()).serve(
        "--workers", 2
    ) as service:

        def loaded():
            return [
                json.loads(line)["pid"]
                for line in service.log.read_text().splitlines()
                if "Model loaded" in line
            ]

        eventually(lambda: len(loaded()) == 2)
        own_postgres.stop()
        os.kill(loaded()[0], signal.SIGKILL)
        eventually(lambda: "Waiting for the database" in service.log.read_text())
        own_postgres.start()
        eventually(lambda: len(loaded()) == 3)
        assert service.process.poll() is None


def test_a_large_user_is_read_once_in_a_thread_and_holds_up_nobody(trained, tmp_path):
    ddcf, release, reads = trained.copy(tmp_path / "home"), threading.Event(), []
    with ddcf.store() as store:
        events = [Event("large", str(n % 50 + 1), "view", 1.6e9 + n) for n in range(cache.LARGE_USER + 1)]
        store.write([[Rating("large", "60", 5)], events])

    async def run():
        async with aclosing(Service(ddcf.settings)) as service:
            read = service.store.users

            def slowly_for_the_large(*arguments, **options):
                if "large" in (users := read(*arguments, **options)):
                    reads.append(threading.current_thread())
                    release.wait(10)
                return users

            service.store.users = slowly_for_the_large
            large = asyncio.gather(*(service.lists.answer(Ask("large")) for _ in range(3)))
            await service.lists.answer(Ask("1"))
            assert not large.done()
            release.set()
            return [*await large, await service.lists.answer(Ask("large"))]

    assert {reply["strategy"] for reply in asyncio.run(run())} == {"weighted_average"}
    assert len(reads) == 1 and reads != [threading.main_thread()]
