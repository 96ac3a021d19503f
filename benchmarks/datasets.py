"""The public rating sets that the benchmarks read from a folder, and how results are printed."""

from collections.abc import Iterable
from pathlib import Path

import click

from ddcf_core.records.events import Log
from training.files import Files

FILES = {
    "yahoo-r3": "ratings.csv",
    "ml-100k": "u.data",
    "ml-1m": "ratings.csv",
    "ml-latest-small": "ratings.csv",
    "goodbooks": "ratings.csv",
    "epinions": "ratings.csv",
}
TIMED = ("ml-100k", "ml-latest-small")

data_argument = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))


def ratings_of(data: Path, name: str) -> Log:
    return Files([data / name / FILES[name]]).log()


def genres_of_ml_1m(data: Path) -> dict[str, set[str]]:
    return {
        item.id: set(item.categories or ()) for item in Files([], [data / "ml-1m" / "movies.dat"]).items()
    }


def row(*cells: object) -> None:
    """One line of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(cells: Iterable[str]) -> None:
    names = list(cells)
    print()
    row(*names)
    row(*["---"] * len(names))
