"""Time and memory of `ddcf train` on imported data: `python -m benchmarks.training peer|twice|scale`."""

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
    pyarrow.csv.write_csv(
        pyarrow.table({"user_id": users, "item_id": items, "rating": stars, "timestamp": times}), path
    )


def train(ratings: Path, runs: int = 1) -> list[Cost]:
    """Each run starts from the imported ratings, with no earlier model."""
    with TemporaryDirectory() as folder:
        imported = Path(folder) / "imported"
        cost(imported, *DDCF, "import", ratings)
        homes = (shutil.copytree(imported, Path(folder) / str(run)) for run in range(runs))
        return [cost(home, *DDCF, "train") for home in homes]


def set_aside(table: Path, later: Path) -> None:
    """Move the newest hundredth of an exported table to another file. Chance breaks ties."""
    import numpy as np
    import pyarrow.csv

    ids = dict.fromkeys(("user_id", "item_id", "order_id", "event_id"), pyarrow.string())
    rows = pyarrow.csv.read_csv(table, convert_options=pyarrow.csv.ConvertOptions(column_types=ids))
    times = rows["timestamp"].cast(pyarrow.float64()).fill_null(0).to_numpy()
    order = np.lexsort((np.random.default_rng(0).random(len(times)), times))
    for path, part in zip((table, later), np.split(order, [len(order) * 100 // 101]), strict=True):
        if len(part):
            pyarrow.csv.write_csv(rows.take(np.sort(part)), path)
        else:
            path.unlink(missing_ok=True)


def train_twice(folder: Path) -> tuple[Cost, Cost]:
    """On an export in this folder: without the newest hundredth, and then again with it."""
    home, tables = folder / "home", [*folder.glob("ratings.csv"), *folder.glob("events.csv")]
    for table in tables:
        apart(set_aside, table, table.with_stem(f"later-{table.stem}"))
    items = [
        f"--items={path}" for path in folder.glob("items.csv") if len(path.read_bytes().splitlines()) > 1
    ]
    cost(home, *DDCF, "import", *filter(Path.exists, tables), *items)
    first = cost(home, *DDCF, "train")
    cost(home, *DDCF, "import", *folder.glob("later-*.csv"))
    return first, cost(home, *DDCF, "train")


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


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("files", nargs=-1, required=True)
def twice(files: tuple[str, ...]) -> None:
    """A training, and the next after 1% more data. FILES and options are those of `ddcf import`."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        cost(folder / "whole", *DDCF, "import", *files)
        cost(folder / "whole", *DDCF, "export", folder)
        print("training: {}\nafter 1% more: {}".format(*train_twice(folder)))


@main.command()
@click.option("--ratings", "size", default=20_000_000, show_default=True)
def scale(size: int) -> None:
    """On generated ratings of MovieLens 20M's shape, and on a tenth as many."""
    costs = []
    for count in (size // 10, size):
        with TemporaryDirectory() as folder:
            apart(generate, Path(folder) / "ratings.csv", count)
            first, second = train_twice(Path(folder))
        costs.append(first)
        print(f"{count:,} ratings: {first}; after 1% more: {second}", flush=True)
    small, large = costs
    print(
        f"{large.seconds / small.seconds:.1f}x the time, {large.megabytes / small.megabytes:.1f}x the memory"
    )


if __name__ == "__main__":
    main()
