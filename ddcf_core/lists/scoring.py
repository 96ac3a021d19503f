"""The one scorer behind every personal list."""

from collections.abc import Mapping, Sequence

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.model.encoders import embed
from ddcf_core.model.kernels import add_links
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile

Weights = Mapping[int, float]


def personal_scores(model: Model, profiles: Sequence[Profile], steering: Sequence[Weights | None]) -> Floats:
    """Scores [users, M]: Equation 10, under the given weights or the user's own, plus the other terms."""
    tables, blend = model.tables, model.manifest.scoring.blend
    scores = (blend.preference * _embeddings(model, profiles, steering)) @ tables.v.T
    scores += model.item_scores
    if blend.taste:
        scores += (blend.taste * np.array([profile.taste for profile in profiles])) @ tables.taste.T
    for row, profile in zip(scores, profiles, strict=True):
        items, _, likings, _, latest, norm = profile.rated
        if blend.neighbours or blend.peak:
            linked = row[: model.linked]
            add_links(linked, items, likings, *tables.neighbours, blend.neighbours / norm**0.5, blend.peak)
        if blend.sequels:
            add_links(row, items, latest, *tables.sequels, blend.sequels, 0.0)
    return scores


def similarities(model: Model, items: Sequence[int]) -> Floats:
    """How alike [items, M] every item is to each of the given ones, up to 1."""
    likeness = model.tables.likeness
    vectors = likeness[list(items)]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True) @ likeness.T)


def _embeddings(model: Model, profiles: Sequence[Profile], steering: Sequence[Weights | None]) -> Floats:
    blended = np.array([profile.blended for profile in profiles])
    pairs = [(row, *pair) for row, weights in enumerate(steering) if weights for pair in weights.items()]
    if pairs:
        rows, channels, shares = zip(*pairs, strict=True)
        mixing = np.zeros((len(profiles), len(pairs)), np.float32)
        mixing[rows, np.arange(len(pairs))] = shares
        blended[list(rows)] = 0
        blended += mixing @ embed(model, [profiles[row].rated for row in rows], channels)
    return blended
