"""`ddcf serve` beside a FastAPI route over implicit's ALS, in one run.

Each server is one worker on one core. `wrk`, Redis and PostgreSQL share the other. Every request names a
random user and a random item to exclude. The servers take turns over several rounds, and each figure is
the median. Needs Linux, wrk, Redis, PostgreSQL and the dev extra.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import click
import numpy as np

from benchmarks import serving_peer
from benchmarks.datasets import heading, row
from ddcf_core.artifact import load
from harness.product import Deployment
from harness.servers import Postgres, Redis

SCRIPT = Path(__file__).with_suffix(".lua")
SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
MOST_NAMED = {"users": 10_000, "items": 100_000}
PARTS = ("embedded", "redis", "postgres")


class Load(NamedTuple):
    name: str
    per_second: float
    p50_ms: float
    p99_ms: float
    cpu_us: float  # The server's own time for each request, which other programs hardly disturb.


class Footprint(NamedTuple):
    name: str
    ready_seconds: float
    peak_mb: float


Row = TypeVar("Row", Load, Footprint)


def medians(rows: list[Row]) -> dict[str, Row]:
    """One row for each name."""
    found = {}
    for name in dict.fromkeys(each.name for each in rows):
        columns = zip(*(each[1:] for each in rows if each.name == name), strict=True)
        found[name] = type(rows[0])(name, *map(median, columns))
    return found


@dataclass
class Bench:
    folder: Path
    seconds: int
    shop: bool = False  # Its items have prices.
    script_arguments: list[object] = field(default_factory=list)
    loads: list[Load] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)

    def prepare(self, deployment: Any, indexed: bool, whole: bool) -> None:
        with deployment.store() as store:
            log, model = store.load_log(), load(deployment.settings.models / store.active_model())
            prices = {
                item.id: item.attributes["price"] for item in store.items()[1] if "price" in item.attributes
            }
        if not whole:
            modelled = {*model.item_ids}
            log = log.take(np.array([item in modelled for item in log.item_ids])[log.items]).in_order()
        if not (self.folder / "ids.json").exists():
            factors = model.tables.v.shape[1] + model.manifest.settings["taste_factors"]
            serving_peer.prepare(log, prices, factors, self.folder, indexed)
        self.shop = bool(prices)
        # Only the model's items, for the rest have no similar ones to compute.
        for name, ids in (("users", log.user_ids), ("items", model.item_ids)):
            some = random.Random(0).sample(list(ids), min(len(ids), MOST_NAMED[name]))
            (self.folder / f"{name}.txt").write_text("".join(f"{quote(id, safe='')}\n" for id in some))
        self.script_arguments = [self.folder, model.channels, model.scale.high]
        sizes = len(log), len(log.user_ids), len(log.item_ids)
        click.echo("The peer has {:,} rows, {:,} users and {:,} items".format(*sizes), err=True)

    @contextmanager
    def running(self, name: str, server: Any) -> Iterator[Any]:
        server.command[:0] = ["taskset", "-c", str(SERVER_CORE)]
        start = time.monotonic()
        with server:
            ready = time.monotonic() - start
            yield server
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            self.footprints.append(Footprint(name, ready, int(status.split("VmHWM:")[1].split()[0]) / 1000))

    def measure(self, name: str, server: Any, kind: str = "blend", connections: int = 32) -> None:
        seconds = 60 if kind == "first" else self.seconds
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30", f"-s{SCRIPT}"]
        command = ["wrk", *options, server.url, "--", kind, *map(str, self.script_arguments)]
        cpu_before = _cpu_seconds(server.process.pid)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            for line in wrk.stdout or ():
                if line == "finished\n":
                    wrk.send_signal(signal.SIGINT)
        requests, microseconds, p50, p99, failed = map(float, line.split())
        if failed:
            raise click.ClickException(f"{name}: {failed:.0f} requests failed.\n{server.log.read_text()}")
        cpu = (_cpu_seconds(server.process.pid) - cpu_before) / requests
        self.loads.append(Load(name, requests / microseconds * 1e6, p50 / 1e3, p99 / 1e3, cpu * 1e6))
        click.echo(f"measured {name}", err=True)

    def peer(self, deployment: Any, _: Path) -> None:
        server = deployment.serve()
        server.command = [sys.executable, "-m", serving_peer.__name__, str(self.folder), str(server.port)]
        with self.running("peer", server):
            self.measure("peer", server)
            self.measure("peer, one at a time", server, connections=1)
            if (self.folder / "index.faiss").exists():
                self.measure("peer, indexed", server, "indexed")
            if self.shop:
                self.measure("peer, a shop's mix", server, "peer shop")

    def embedded(self, deployment: Any, scratch: Path) -> None:
        with self.running("default settings", deployment.copy(scratch / "home").serve()) as server:
            self.measure("cold cache", server, "first")
            self.measure("blended", server)
            self.measure("single intent", server, "intent")
            self.measure("mix", server, "mix")
            self.measure("similar items", server, "similar")
            self.measure("one at a time", server, connections=1)
            self.measure(
                *(("a shop's mix", server, "shop") if self.shop else ("10% writes", server, "writes"))
            )

    def redis(self, deployment: Any, scratch: Path) -> None:
        with Redis(scratch) as redis:
            deployment = deployment.copy(scratch / "home", redis_url=redis.url)
            with self.running("Redis, empty", deployment.serve()) as server:
                self.measure("Redis, cold cache", server, "first")
            with self.running("Redis, filled", deployment.serve()) as server:
                self.measure("Redis, every profile read from it", server, "first")
                self.measure("Redis, blended", server)

    def postgres(self, deployment: Any, scratch: Path) -> None:
        with TemporaryDirectory() as data, Postgres(Path(data)) as postgres, Redis(scratch) as redis:
            urls = {"redis_url": redis.url, "database_url": postgres.new_database()}
            deployment = deployment.copy(scratch / "home", **urls)
            with self.running("PostgreSQL + Redis", deployment.serve()) as server:
                self.measure("PostgreSQL + Redis, cold cache", server, "first")
                self.measure("PostgreSQL + Redis, blended", server)
                self.measure("PostgreSQL + Redis, 10% writes", server, "writes")

    def report(self) -> None:
        by_name = medians(self.loads)
        heading(["Load", "Requests/s", "× peer", "× indexed peer", "p50 ms", "p99 ms", "Server CPU µs"])
        for name, rate, p50, p99, cpu in by_name.values():
            peer = by_name.get(f"peer, {name.removeprefix('peer, ')}", by_name["peer"])
            share = f"{rate / indexed.per_second:.2f}" if (indexed := by_name.get("peer, indexed")) else ""
            ratio = rate / peer.per_second
            row(name, f"{rate:,.0f}", f"{ratio:.2f}", share, f"{p50:.2f}", f"{p99:.2f}", f"{cpu:.0f}")
        heading(["Server", "Ready s", "Peak MB"])
        for name, ready, peak in medians(self.footprints).values():
            row(name, f"{ready:.2f}", f"{peak:.0f}")


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@click.command(help=f"{__doc__}\nSOURCE is a file to train on, or a trained home, which is not changed.")
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", default=4, show_default=True, help="The length of each load.")
@click.option("--rounds", default=5, show_default=True)
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run only these set-ups.")
@click.option("--indexed", is_flag=True, help="The peer also gets a vector index.")
@click.option("--whole", is_flag=True, help="The peer also scores the items that are outside the model.")
@click.option("--peer", type=click.Path(path_type=Path), help="Keeps the peer's files here for the next run.")
def main(
    source: Path,
    seconds: int,
    rounds: int,
    only: tuple[str, ...],
    indexed: bool,
    whole: bool,
    peer: Path | None,
) -> None:
    for name in [name for name in os.environ if name.startswith("DDCF_")]:
        del os.environ[name]
    with TemporaryDirectory(prefix="ddcf-benchmark-") as scratch:
        bench, home = Bench(peer or Path(scratch), seconds), Path(scratch) / "home"
        deployment = Deployment(source).copy(home) if source.is_dir() else Deployment(home)
        if not source.is_dir():
            deployment.run("train", source)
        bench.folder.mkdir(exist_ok=True)
        bench.prepare(deployment, indexed, whole)
        os.sched_setaffinity(0, {LOAD_CORE})
        for part in ("peer", *(only or PARTS)) * rounds:
            with TemporaryDirectory(dir=scratch) as own:
                getattr(bench, part)(deployment, Path(own))
    bench.report()


if __name__ == "__main__":
    main()
