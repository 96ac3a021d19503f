"""A quick training. It loads no torch, which would take a third of its time on a million ratings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.model.tables import Model
from ddcf_core.records.events import Log
from ddcf_core.records.items import Item
from training.completion import birth, completed
from training.config import Config
from training.dataset import Dataset
from training.ddcf import matching
from training.ddcf.placing import placed
from training.signals import together
from training.text_models import text_model_for

OUTGROWN = 2  # An item with this many times the ratings that the networks saw is as good as new to them.


def refresh_model(
    log: Log, config: Config, previous: Model, taught: Floats, catalogue: Sequence[Item] = ()
) -> tuple[Model, Floats]:
    """Keep the networks and all that was tuned, and learn the signals anew.

    `taught` has the number of each item's ratings that the networks learned from, and comes back for the new
    model's items.
    """
    dataset, metrics = Dataset.of(log, previous.scoring.kinds, catalogue), previous.manifest.metrics
    ordered = dataset.ordered and metrics["validation"]["by_time"]  # The blends fit the signals that it had.
    dataset = replace(dataset, ordered=ordered, text_model=text_model_for(None, previous))
    rows = matching.rows_in(previous, dataset)
    taught = taught[rows] * (rows >= 0)
    known = (OUTGROWN * taught >= dataset.counts(dataset.histories)) | (taught == taught.max())  # Never none.
    tables = placed(previous.tables, rows, known, dataset)

    origin = metrics.get("quick", {}).get("since", previous.id)
    metrics = {name: each for name, each in metrics.items() if name != "gate"}
    metrics |= {"changed_intents": {}, "quick": {"since": origin, "placed": int(np.count_nonzero(~known))}}
    model = Model(previous.manifest, dataset.user_ids, dataset.item_ids, tables, previous.signals)
    lineage = previous.manifest.lineage.model_copy(update={"parent": previous.id})
    model = model.described(lineage=lineage, metrics=metrics, checksums={}, **birth(dataset))
    model = model.with_scoring(clock=dataset.clock, mean_strength=dataset.mean_strength)
    return replace(completed(model, dataset, config), together=together.learn(dataset)), taught
