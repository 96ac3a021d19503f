"""The one scorer behind every personal list: the blend of a model's signals."""

from collections.abc import Sequence

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.signals.base import Batch


def personal_scores(model: Model, profiles: Sequence[Profile], steering: Sequence[Weights | None]) -> Floats:
    """Scores [users, M], under the given intents or each user's own."""
    batch, scores = (
        Batch(model, profiles, steering),
        np.zeros((len(profiles), len(model.item_ids)), np.float32),
    )
    for signal, weights in model.blend:
        signal.add_scores(scores, batch, weights[None].repeat(len(profiles), axis=0))
    return scores


def similarities(model: Model, items: Sequence[int]) -> Floats:
    """How alike [items, M] every item is to each of the given ones, up to 1."""
    likeness = model.tables.likeness
    vectors = likeness[list(items)]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True) @ likeness.T)
