"""Why an item was recommended: how far its score falls without each of the user's ratings."""

from collections.abc import Sequence

import numpy as np

from ddcf_core.model.tables import Model
from ddcf_core.signals.base import Batch
from ddcf_core.strategies import Query

MOST_CANDIDATES = 2000  # Of a longer history, only the weightiest ratings are tried as reasons.


def reasons(model: Model, query: Query, items: Sequence[int], count: int = 3) -> list[list[int]]:
    """For each listed item, the rated items that raised it most. Lists that are not personal have none."""
    known = [item for item in items if item < len(model.item_ids)]
    if not (known and query.profile) or query.strategy in ("similar", "popular"):
        return [[] for _ in items]
    rated, batch = query.profile.rated, Batch(model, [query.profile], [query.weights])
    tried = np.argsort(-rated.weights, kind="stable")[:MOST_CANDIDATES]
    lifts = np.zeros((len(tried), len(known)))
    for signal, weights in model.blend:
        lifts += signal.lifts(batch, weights, tried, np.array(known))
    found = {}
    for item, lift in zip(known, lifts.T, strict=True):
        strongest = np.argsort(-lift, kind="stable")[:count]
        found[item] = rated.items[tried[strongest[lift[strongest] > 0]]].tolist()
    return [found.get(item, []) for item in items]
