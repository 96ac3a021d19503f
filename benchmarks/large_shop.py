"""A generated shop of any size: `python -m benchmarks.large_shop FOLDER` writes events.csv and items.csv."""

from pathlib import Path

import click
import numpy as np
import pyarrow.csv

DEPARTMENTS, ITEMS_PER_TOPIC, EVENTS_PER_USER, BRANDS = 40, 500, 25, 1_000
FIRST_DAY, DAYS, DAY = 19_000, 365, 86_400
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def generate(folder: Path, items: int, events: int, seed: int = 0) -> None:
    """Each user has two topics in each of two departments, and some one-off interests besides.

    Demand has a long tail both among topics and within each, and a twentieth of the events are repeats.
    """
    rng = np.random.default_rng(seed)
    topics, users = max(items // ITEMS_PER_TOPIC // DEPARTMENTS, 1), events // EVENTS_PER_USER
    size = items // (topics * DEPARTMENTS)

    def long_tailed(count: int, shape: int | tuple[int, ...]) -> np.ndarray:
        return np.asarray((count + 1) ** rng.random(shape) - 1, int)

    activity = rng.lognormal(0, 1, users)
    user = np.sort(rng.choice(users, events, p=activity / activity.sum()))
    own = rng.integers(DEPARTMENTS, size=(users, 2)).repeat(2, axis=1) * topics + long_tailed(
        topics, (users, 4)
    )
    stray = rng.integers(topics * DEPARTMENTS, size=events)
    topic = np.where(rng.random(events) < 0.2, stray, own[user, rng.integers(4, size=events)])
    item = topic * size + long_tailed(size, events)
    again = (rng.random(events) < 0.05) & (user == np.roll(user, 1))
    item[again] = np.roll(item, 1)[again]
    log = {
        "user_id": user,
        "item_id": item,
        "kind": np.where(rng.random(events) < 0.3, "purchase", "view"),
        "timestamp": FIRST_DAY * DAY + rng.integers(DAYS * DAY, size=events),
    }
    pyarrow.csv.write_csv(pyarrow.table(log), folder / "events.csv")

    words = np.array(["".join(word) for word in rng.choice(SYLLABLES, (20_000, 3))], object)
    ids = np.arange(items)
    title = words[rng.integers(len(words), size=items)] + " " + words[ids // size % len(words)]
    catalogue = {
        "item_id": ids,
        "title": title + " " + words[-1 - ids // size // topics],
        "category": words[-1 - ids // size // topics],
        "price": rng.lognormal(1.5, 1, items).round(2),
        "brand": words[rng.integers(BRANDS, size=items)],
        "in_stock": rng.random(items) < 0.9,
    }
    pyarrow.csv.write_csv(pyarrow.table(catalogue), folder / "items.csv")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--items", default=1_000_000, show_default=True)
@click.option("--events", default=5_000_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(folder: Path, items: int, events: int, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    generate(folder, items, events, seed)


if __name__ == "__main__":
    main()
