import resource
from itertools import product

import pytest

from harness.processes import eventually
from tests.faults.helpers import SORTS, pairs_in, take, top, write


def test_an_outage_gives_503_and_ends_without_a_restart(trained, own_postgres, tmp_path):
    with trained.copy(tmp_path / "home", database_url=own_postgres.new_database()).serve() as service:
        before = top(service, "1")
        own_postgres.stop()
        replies = [
            service.http.get("/users/1/recommendations"),
            service.http.get("/users/1/ratings"),
            *(write(service.http, sort, "1", "1") for sort in SORTS),
            service.http.get("/readyz"),
        ]
        assert [reply.status_code for reply in replies] == [503] * 5
        assert all("database is unavailable" in reply.json()["detail"] for reply in replies)
        assert service.http.get("/healthz").status_code == 200

        own_postgres.start()
        eventually(service.is_ready)
        assert top(service, "1") == before
        take(service, "ratings", "1", before[0])
        assert before[0] not in top(service, "1")
    said = service.log.read_text() + "".join(reply.text for reply in replies)
    assert own_postgres.password not in said
    assert "Traceback" not in said


def test_a_write_to_one_replica_shows_in_the_others_next_answer(trained, postgres, redis_server, tmp_path):
    ddcf = trained.copy(tmp_path / "home", database_url=postgres.new_database(), redis_url=redis_server.url)
    with ddcf.serve() as one, ddcf.serve() as two:
        for (writer, reader), sort in product([(one, two), (two, one)] * 2, SORTS):
            rated, hidden, *_ = top(reader, "1")
            take(writer, sort, "1", rated)
            assert rated not in top(reader, "1")
            writer.http.patch(f"/items/{hidden}", json={"hidden": True})
            assert hidden not in top(reader, "1")

        one.http.post("/users/1/intent-mix", json={"weights": {"0": 1, "1": 1}, "save": True})
        assert two.http.get("/users/1/recommendations").json()["strategy"] == "intent_mix"
        one.http.patch("/intents/0", json={"name": "Renamed"})
        assert two.http.get("/intents/0").json()["name"] == "Renamed"
        one.http.post("/users/heir/merge", json={"from": "1"})
        assert two.http.get("/users/1/recommendations").json()["strategy"] == "popular"
        assert two.http.get("/users/heir/recommendations").json()["strategy"] == "intent_mix"
        one.http.delete("/users/heir")
        assert two.http.get("/users/heir/recommendations").json()["strategy"] == "popular"


# A limit on the size of files stands in for a full disk, which only root could provide.
needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="prlimit is Linux only")


def limit_files(process, size):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@needs_prlimit
def test_on_a_full_disk_lists_go_on_and_writes_say_why_not(trained, tmp_path, sort):
    ddcf = trained.copy(tmp_path / "home")
    before = pairs_in(ddcf)
    bulk = {sort: [{"user_id": f"new{n}", "item_id": "1"} | SORTS[sort] for n in range(10_000)]}
    with ddcf.serve() as service:
        limit_files(service.process, 100_000)
        refused = service.http.post(f"/{sort}", json=bulk)
        assert (refused.status_code, "disk is full" in refused.json()["detail"]) == (507, True)
        assert len(top(service, "1")) == 10
        assert pairs_in(ddcf) == before

        limit_files(service.process, resource.RLIM_INFINITY)
        assert service.http.post(f"/{sort}", json=bulk).is_success
    assert len(pairs_in(ddcf) - before) == 10_000


@needs_prlimit
@pytest.mark.parametrize("command", ["import", "export"])
def test_on_a_full_disk_a_command_says_so_and_changes_nothing(trained, tmp_path, command):
    ddcf = trained.copy(tmp_path / "home")
    before = pairs_in(ddcf)
    more = tmp_path / "more.csv"
    more.write_text("user,item,rating\n" + "".join(f"new{n},1,{n % 5 + 1}\n" for n in range(10_000)))
    with ddcf.spawn(command, more if command == "import" else tmp_path / "out") as process:
        limit_files(process, 100_000)
        output = process.communicate()[0]
    assert (process.returncode, "disk" in output, "Traceback" in output) == (1, True, False), output
    assert pairs_in(ddcf) == before
    assert list(tmp_path.glob("out/*")) == []
