"""Experiments on simulated visitors with known click rates: `python -m benchmarks.experiments verdicts`.

`cost HOME` measures what counting adds to a worker's CPU time for a list, on a copy of that home.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import click
import numpy as np

from app.http.connections import Request
from app.http.dispatcher import Dispatcher
from app.main import ROUTERS
from app.serving.service import Service
from benchmarks.datasets import heading, row
from ddcf_core.db.results import Counts
from ddcf_core.results.experiments import TOKENS, Histogram
from ddcf_core.results.verdicts import Finding, finding
from harness.product import Deployment

CLICK_RATE = 0.05  # Of a list, on average.
NEWCOMERS = 5_000  # Between two flushes.
SLICES, SLICE = 50, 320  # Together, about as many lists as a busy worker serves between two flushes.
TOGETHER = 32  # Requests under way.


class Site(NamedTuple):
    users: int
    share: float
    days: int = 28


def looks(site: Site, lift: float, rng: np.random.Generator) -> Iterator[Finding]:
    """The finding at the end of each day. Users differ widely in how often they come and how they click."""
    tested = rng.random(site.users) < site.share
    lists_a_day = rng.lognormal(-1.5, 1.2, site.users)
    rates = rng.beta(1, 1 / CLICK_RATE - 1, site.users) * np.where(tested, 1 + lift, 1)
    came, clicks = np.full(site.users, False), np.zeros(site.users, int)
    for _ in range(site.days):
        lists = rng.poisson(lists_a_day)
        here = np.flatnonzero(lists)
        came[here] = True
        clicks[here] += rng.binomial(lists[here], rates[here].clip(max=1))
        yield finding(histogram(clicks[came & ~tested]), histogram(clicks[came & tested]), site.share)


def histogram(clicks: Any) -> Histogram:
    return [(events, users) for events, users in enumerate(np.bincount(clicks).tolist()) if users]


class Trial(NamedTuple):
    winner: str | None  # At the first look that named one.
    day: int
    covered: bool  # At every look.


def trial(site: Site, lift: float, rng: np.random.Generator) -> Trial:
    found = [*looks(site, lift, rng)]
    winner, day = next(
        ((each["winner"], day) for day, each in enumerate(found, 1) if each["winner"]), (None, 0)
    )
    intervals = [each["lift"] for each in found if each["lift"]]
    covered = all(i["low"] <= lift and (i["high"] is None or lift <= i["high"]) for i in intervals)
    return Trial(winner, day, covered)


@click.group()
def main() -> None:
    """The statistics of experiments, and the cost of counting."""


@main.command()
@click.option(
    "--runs", default=1000, show_default=True, help="Experiments with equal arms; a fifth with a lift."
)
def verdicts(runs: int) -> None:
    cases = [(Site(users, share), 0.0, runs) for users in (2_000, 20_000) for share in (0.1, 0.5)]
    cases += [(Site(users, share), 0.1, runs // 5) for users, share in ((60_000, 0.5), (160_000, 0.1))]
    heading(
        ["Users", "Share", "True lift", "Runs", "Test won", "Control won", "Median day", "Always covered"]
    )
    for number, (site, lift, count) in enumerate(cases):
        trials = [trial(site, lift, np.random.default_rng([number, run])) for run in range(count)]
        won = (f"{np.mean([each.winner == arm for each in trials]):.1%}" for arm in ("test", "control"))
        day = f"{median(each.day for each in trials if each.winner):.0f}" if lift else "-"
        covered = f"{np.mean([each.covered for each in trials]):.1%}"
        row(f"{site.users:,}", f"{site.share:.0%}", f"{lift:.0%}", f"{count:,}", *won, day, covered)


@main.command()
@click.argument("home", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rounds", default=5, show_default=True)
def cost(home: Path, rounds: int) -> None:
    with TemporaryDirectory() as folder:
        asyncio.run(_cost(Deployment(home).copy(Path(folder, "home")).settings, rounds))


async def _cost(settings: Any, rounds: int) -> None:
    """Through the whole application but for sockets, which leaves out time that counting does not add to."""
    async with aclosing(Service(settings)) as service:
        user_ids = (await service.follower.current()).model.user_ids
        users = cycle(user_ids)
        counting, answer = service.lists, Dispatcher(ROUTERS, service).answer

        async def client(first: int, count: int) -> None:
            for _ in range(first, count, TOGETHER):
                path = f"/users/{next(users)}/recommendations".encode()
                query = b"?scenario=home" if service.lists is counting else b""
                await answer(Request(None, "GET", path + query, {}, True))  # type: ignore[arg-type]

        async def serve(count: int) -> None:
            await asyncio.gather(*(client(first, count) for first in range(TOGETHER)))

        async def microseconds(work: Callable[[], Awaitable[None]]) -> float:
            start = time.process_time()
            await work()
            return 1e6 * (time.process_time() - start)

        await serve(len(user_ids))
        heading(["Lists", "µs without counting", "µs more with it", "Share"])
        for name in ("Outside an experiment", "In an experiment"):
            spent, flushes = np.zeros((rounds, SLICES, 2)), []
            for times in spent:
                for pair in times:  # Short turns, so that both meet the same weather.
                    for side, service.lists in enumerate((counting._control, counting)):  # type: ignore[assignment]
                        pair[side] = await microseconds(lambda: serve(SLICE)) / SLICE
                flushes.append(await microseconds(service.tally.flush) / (SLICES * SLICE))
            without, more = np.median(spent[..., 0]), np.median(np.diff(spent)) + median(flushes)
            row(name, f"{without:.1f}", f"{more:.1f}", f"{more / (without + more):.1%}")
            if not service.follower.experiment:
                await service.start_experiment("trending", 1e-9, None)  # All get the same lists as before.

        async def enter_newcomers() -> None:
            counts, experiment = Counts(), service.follower.experiment
            assert experiment
            counts.participants[experiment.id] = {*rng.integers(TOKENS, size=NEWCOMERS).tolist()}
            service.store.add_counts(counts)

        rng = np.random.default_rng(0)
        each = median([await microseconds(enter_newcomers) / NEWCOMERS for _ in range(50)])
        click.echo(f"\nA user's first list in an experiment takes {each:.1f} µs more.")


if __name__ == "__main__":
    main()
