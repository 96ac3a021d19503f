"""Lists, events, ratings and catalogue edits on two replicas, while an operator has a bad day.

In turn, and again every five minutes: a retraining, a backup, `kill -9` of Redis, PostgreSQL and a worker.
It fails if an acknowledged write is lost, a reply is a 500, or memory grows. Needs Linux, Redis, PostgreSQL
and the dev extra.
"""

import itertools
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import click
import httpx

from benchmarks.datasets import heading, row
from harness.product import Deployment
from harness.servers import Postgres, Redis
from training import sample

CLIENTS = 4
PAUSE = 0.01  # Seconds between a client's requests, which leaves the training some of the cores.
ROUND_SECONDS = 300
OUTAGE_SECONDS = 2
MOST_GROWTH = 0.1  # Of a worker's memory, from the second quarter of the run to the last.


@dataclass
class Client:
    """Sends a shop's mix of requests, and remembers which writes were acknowledged."""

    number: int
    pairs: list[tuple[str, str]]  # Users with items of their intents: the gate would hold back random ones.
    statuses: Counter[str] = field(default_factory=Counter)
    events: set[str] = field(default_factory=set)
    ratings: set[tuple[str, str]] = field(default_factory=set)
    edits: dict[str, int] = field(default_factory=dict)

    def run(self, replicas: list[Any], done: Event) -> None:
        pick = random.Random(self.number).choice
        with ExitStack() as stack:
            connections = [stack.enter_context(replica.new_client()) for replica in replicas]
            for turn in itertools.count():
                try:
                    status = str(self.step(pick(connections), *pick(self.pairs), turn))
                except httpx.TransportError:
                    status = "connection lost"
                self.statuses[status] += 1
                if done.wait(PAUSE):
                    return

    def step(self, http: httpx.Client, user: str, item: str, turn: int) -> int:
        match turn % 20:
            case 0 | 5 | 10 | 15:
                event = {
                    "user_id": user,
                    "item_id": item,
                    "kind": "view",
                    "event_id": f"{self.number}-{turn}",
                }
                if (reply := http.post("/events", json={"events": [event]})).is_success:
                    self.events.add(event["event_id"])
            case 3:
                if (reply := http.put(f"/users/{user}/ratings/{item}", json={"rating": 4})).is_success:
                    self.ratings.add((user, item))
            case 7:
                edit = {"attributes": {f"turn{self.number}": turn}}
                if (reply := http.patch(f"/items/{item}", json=edit)).is_success:
                    self.edits[item] = turn
            case 9:
                reply = http.get(f"/items/{item}/similar", params={"category": f"ever new {turn}"})
            case 11:
                reply = http.post("/recommendations", json={"basket": [item], "explain": True})
            case _:
                reply = http.get(f"/users/{user}/recommendations")
        return reply.status_code


def workers_of(replica: Any) -> list[int]:
    pid = replica.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [
        int(child) for child in children if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()
    ] or [pid]


def megabytes(pid: int) -> float:
    """The process's own memory, without the files that it shares."""
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) / 1000


def mishaps(deployment: Any, redis: Any, postgres: Any, replica: Any) -> dict[str, Callable[[], None]]:
    def command(*arguments: object) -> None:
        with deployment.spawn(*arguments) as process:
            output = process.communicate()[0]
        if process.returncode:
            raise click.ClickException(f"ddcf {arguments[0]} failed:\n{output}")

    def crash(server: Any) -> None:
        server.kill()
        time.sleep(OUTAGE_SECONDS)
        server.start()

    return {
        "retraining": lambda: command("train"),
        "backup": lambda: command("backup", deployment.home.parent / f"backup-{time.time_ns()}"),
        "Redis killed": lambda: crash(redis),
        "PostgreSQL killed": lambda: crash(postgres),
        "worker killed": lambda: os.kill(workers_of(replica)[0], signal.SIGKILL),
    }


def lost_writes(deployment: Any, clients: list[Client]) -> dict[str, tuple[int, int]]:
    """For each sort of write, how many were acknowledged and how many of those are not stored."""
    with deployment.store() as store:
        events = {event.event_id for part in store.all_events() for event in part}
        ratings = {(user_id, item) for user_id, user in store.all_users() for item in user.history.item_ids}
        attributes = {item.id: item.attributes for item in store.items()[1]}
    found = {
        "events": [event in events for client in clients for event in client.events],
        "ratings": [pair in ratings for client in clients for pair in client.ratings],
        "items' last edits": [
            attributes[item].get(f"turn{client.number}", -1) >= turn
            for client in clients
            for item, turn in client.edits.items()
        ],
    }
    return {sort: (len(stored), stored.count(False)) for sort, stored in found.items()}


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(0.5), default=10, show_default=True)
def main(minutes: float) -> None:
    for name in [name for name in os.environ if name.startswith("DDCF_")]:
        del os.environ[name]
    truth, seconds, done, memory = sample.generate(), 60 * minutes, Event(), []
    suited = zip(*truth.user_intents[:, truth.item_intents].nonzero(), strict=True)
    pairs = [(truth.ratings.user_ids[user], truth.ratings.item_ids[item]) for user, item in suited]
    clients = [Client(number, pairs) for number in range(CLIENTS)]
    with ExitStack() as stack:
        enter = stack.enter_context
        folder, data = (Path(enter(TemporaryDirectory(prefix="ddcf-soak-"))) for _ in range(2))
        redis, postgres = enter(Redis(folder)), enter(Postgres(data))
        deployment = Deployment(folder / "home", database_url=postgres.new_database(), redis_url=redis.url)
        ratings, items = truth.write(folder)
        deployment.run("migrate")
        deployment.run("train", ratings, "--items", items)
        steady, shaken = enter(deployment.serve()), enter(deployment.serve("--workers", 2))
        plan = [*mishaps(deployment, redis, postgres, shaken).items()] * max(
            1, round(seconds / ROUND_SECONDS)
        )

        def watch() -> None:
            while not done.wait(1):
                memory.append(megabytes(steady.process.pid))

        pool = enter(ThreadPoolExecutor(CLIENTS + 1))
        stack.callback(done.set)
        running = [
            pool.submit(watch),
            *(pool.submit(client.run, [steady, shaken], done) for client in clients),
        ]
        start = time.monotonic()
        for number, (name, mishap) in enumerate(plan):
            time.sleep(max(0, start + seconds * (number + 0.2) / len(plan) - time.monotonic()))
            click.echo(f"{time.monotonic() - start:4.0f} s: {name}", err=True)
            mishap()
        time.sleep(max(10, start + seconds - time.monotonic()))
        done.set()
        for future in running:
            future.result()
        recovered = steady.is_ready() and shaken.is_ready() and len(workers_of(shaken)) == 2
        writes = lost_writes(deployment, clients)
    report(sum((client.statuses for client in clients), Counter()), writes, memory, recovered)


def report(
    statuses: Counter[str], writes: dict[str, tuple[int, int]], memory: list[float], recovered: bool
) -> None:
    quarters = [median(memory[len(memory) * n // 4 : len(memory) * (n + 1) // 4]) for n in range(4)]
    heading(["Figure", "Value"])
    for status, count in sorted(statuses.items()):
        row(f"Replies: {status}", f"{count:,}")
    for sort, (acknowledged, lost) in writes.items():
        row(f"Acknowledged {sort}; lost", f"{acknowledged:,}; {lost}")
    row("A worker's own MB, by quarter of the run", ", ".join(f"{quarter:.0f}" for quarter in quarters))
    faults = {
        "a reply was an error other than 503": statuses.keys() - {"200", "503", "connection lost"},
        "writes were lost, or none was made": any(lost or not made for made, lost in writes.values()),
        "memory grew": quarters[3] > quarters[1] * (1 + MOST_GROWTH),
        "a replica did not recover": not recovered,
    }
    if found := [fault for fault, happened in faults.items() if happened]:
        raise click.ClickException("; ".join(found))


if __name__ == "__main__":
    main()
