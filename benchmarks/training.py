"""Time and memory of `ddcf train` on imported ratings: `python -m benchmarks.training peer|scale`."""

import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.processes import DDCF, Cost, apart, cost

RATINGS_PER_USER, ITEMS, TOPICS = 145, 27_000, 100  # The first two as in MovieLens 20M.


def generate(path: Path, size: int) -> None:
    """Dated ratings with something to learn: each user draws from four long-tailed topics."""
    import numpy as np
    import pyarrow.csv

    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 1, size // RATINGS_PER_USER)
    users = rng.choice(len(activity), 2 * size, p=activity / activity.sum())
    topics = rng.integers(TOPICS, size=(len(activity), 4))[users, rng.integers(4, size=len(users))]
    ranks = (20 * (1 + ITEMS / 20) ** (rng.random(len(users)) ** 1.3) - 20).astype(int)
    favourites = np.argsort(np.log1p(np.arange(ITEMS)) + rng.normal(0, 1.5, (TOPICS, ITEMS)), axis=1)
    pairs = rng.permutation(np.unique(users * ITEMS + favourites[topics, ranks]))[:size]
    users, items = np.divmod(pairs, ITEMS)
    stars = rng.normal(3.5 + rng.normal(0, 0.5, ITEMS)[items]).round().clip(1, 5)
    times = rng.integers(10**9, 16 * 10**8, size)
    pyarrow.csv.write_csv(pyarrow.table({"user": users, "item": items, "rating": stars, "time": times}), path)


def train(ratings: Path, runs: int = 1) -> list[Cost]:
    """Each run starts from the imported ratings, with no earlier model."""
    with TemporaryDirectory() as folder:
        imported = Path(folder) / "imported"
        cost(imported, *DDCF, "import", ratings)
        homes = (shutil.copytree(imported, Path(folder) / str(run)) for run in range(runs))
        return [cost(home, *DDCF, "train") for home in homes]


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("ratings", type=click.Path(exists=True, path_type=Path))
@click.option("--runs", default=3)
@click.option("--alone", is_flag=True, help="Leave the peer out.")
def peer(ratings: Path, runs: int, alone: bool) -> None:
    """Beside cornac's VAECF, on a CSV of user, item and rating."""
    ours = train(ratings, runs)
    print("ddcf train:", *ours, sep="\n  ")
    if not alone:
        theirs = [
            cost(Path(), sys.executable, "-m", "benchmarks.training_peer", ratings) for _ in range(runs)
        ]
        print("VAECF:", *theirs, sep="\n  ")
        print(
            f"ratio of the medians: {median(c.seconds for c in ours) / median(c.seconds for c in theirs):.2f}"
        )


@main.command()
@click.option("--ratings", "size", default=20_000_000, show_default=True)
def scale(size: int) -> None:
    """On generated ratings of MovieLens 20M's shape, and on a tenth as many."""
    costs = []
    with TemporaryDirectory() as folder:
        for count in (size // 10, size):
            apart(generate, Path(folder) / "ratings.csv", count)
            costs += train(Path(folder) / "ratings.csv")
            print(f"{count:,} ratings: {costs[-1]}", flush=True)
    small, large = costs
    print(
        f"{large.seconds / small.seconds:.1f}x the time, {large.megabytes / small.megabytes:.1f}x the memory"
    )


if __name__ == "__main__":
    main()
