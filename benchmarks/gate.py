"""What the gate sees of ordinary and of mixed-up data: `python -m benchmarks.gate LOG...`."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.datasets import heading, row
from ddcf_core.model.tables import Model
from ddcf_core.records.items import Item
from training.config import Config
from training.evaluation.rivals import duel, fits
from training.files import Files
from training.pipeline import train_model

NEW_SHARE = 0.03
CONFIG = Config(epochs=4, intent_epochs=3)


@click.command()
@click.argument("paths", type=click.Path(exists=True, path_type=Path), nargs=-1)
def main(paths: tuple[Path, ...]) -> None:
    heading(["Data", "Visits", "Trial over active", "Fit", "Column shuffled", "Ids swapped"])
    for path in paths:
        log, rng, trials = Files([path]).log(), np.random.default_rng(1), list[Model]()
        since = np.quantile(log.lasts, 1 - NEW_SHARE)
        new = log.lasts >= since
        active = train_model(log.take(~new).in_order(), CONFIG)
        train_model(log, CONFIG, show_trial=trials.append)
        gains = duel(log, [Item(item_id) for item_id in log.item_ids], trials[0], active)
        found, real = [], log.items[new]
        for arrived in (real, rng.permutation(real), rng.permutation(len(log.item_ids))[real]):
            items = log.items.copy()
            items[new] = arrived
            mixed = replace(log, items=items).in_order()
            found.append(f"{fits(mixed, mixed.lasts >= since, active).mean():.2f}")
        row(path.parent.name, f"{gains.shape[1]:,}", f"{gains[0].mean() / gains[1].mean():.2f}", *found)


if __name__ == "__main__":
    main()
