"""The literature's next-item test: `python -m benchmarks.next_item DATA`.

Training sees all but each user's last two items. The list is asked for after the second last, and ranks the
whole catalogue. The files have an order but no times, so each user gets random ones in that order.
"""

import time
from pathlib import Path

import click
import numpy as np

from benchmarks.datasets import data_argument, heading, row
from ddcf_core.catalogue import Catalogue
from ddcf_core.lists.asks import Ask
from ddcf_core.ratings import History, Ratings
from ddcf_core.recommender import Recommender
from ddcf_core.records.events import Log, numbered
from training.config import Config
from training.pipeline import train_model

START, YEAR = 1_600_000_000, 365 * 86_400
BLOCK = 256


def next_item(sequences: dict[str, list[str]], config: Config) -> tuple[float, float, float]:
    """HR@10, NDCG@10 and the CPU seconds of training."""
    rng = np.random.default_rng(0)
    times = [START + np.sort(rng.choice(YEAR, len(own) - 2, replace=False)) for own in sequences.values()]
    user_ids, users = numbered([user for user, own in sequences.items() for _ in own[:-2]])
    item_ids, items = numbered([item for own in sequences.values() for item in own[:-2]])
    values, moments = np.ones(len(items), np.float32), np.concatenate(times, dtype=float)
    began = time.process_time()
    model = train_model(Log.of(Ratings(user_ids, item_ids, users, items, values, moments)), config)
    seconds, door = time.process_time() - began, Recommender(Catalogue(model))

    visitors = [
        Ask(history=History(own[:-1], [1] * (len(own) - 1), [*when.tolist(), START + YEAR]))
        for own, when in zip(sequences.values(), times, strict=True)
    ]
    lists = [
        listing.items
        for first in range(0, len(visitors), BLOCK)
        for listing in door.rank(door.plan_all(visitors[first : first + BLOCK]))
    ]
    lasts = np.array([model.positions.get(own[-1], -1) for own in sequences.values()])
    _, ranks = np.nonzero(np.array(lists) == lasts[:, None])
    return len(ranks) / len(lasts), float((1 / np.log2(ranks + 2)).sum() / len(lasts)), seconds


@click.command(help=__doc__)
@data_argument
@click.option("--set", "names", multiple=True, default=["beauty", "lastfm"], help="In DATA/sequences.")
@click.option("--validation", is_flag=True, help="Leave out each user's last item altogether, for tuning.")
@click.option("--config", type=click.Path(exists=True, path_type=Path), help="A TOML file of settings.")
def main(data: Path, names: list[str], validation: bool, config: Path | None) -> None:
    heading(["Set", "HR@10", "NDCG@10", "Training, CPU seconds"])
    for name in names:
        lines = map(str.split, (data / "sequences" / f"{name}.txt").read_text().splitlines())
        sequences = {user: items[: len(items) - validation] for user, *items in lines}
        hit_rate, ndcg, seconds = next_item(sequences, Config.of(file=config))
        row(name, hit_rate, ndcg, round(seconds))


if __name__ == "__main__":
    main()
