"""A start for the networks. From a random one, the intent channels collapse into one or two."""

from typing import NamedTuple

import numpy as np
import scipy.special

from ddcf_core.arrays import Floats, unit
from ddcf_core.records.histories import Histories
from training.dataset import Dataset
from training.factors import as_embeddings, singular_vectors

SHARPNESS = 8  # How strongly an item starts in the channel of its nearest centre.
LOYALTY = 1  # How strongly it stays in its previous one.


class Seeds(NamedTuple):
    counts: Floats  # [M] ratings per item
    embeddings: Floats  # [M, d]
    beta_logits: Floats  # [M, K]


def seeds_for(
    dataset: Dataset,
    histories: Histories,
    channels: int,
    dimensions: int,
    previous_phi: Floats | None,
    rng: np.random.Generator,
) -> Seeds:
    """Cluster the items' singular vectors. `previous_phi` [M, old K] is zero for items that are new."""
    counts = dataset.counts(histories)
    values = histories.strengths / np.repeat(histories.lengths, histories.lengths).astype(np.float32) ** 0.5
    vectors = singular_vectors(dataset, histories, values, max(channels + 1, dimensions), rng)
    directions = unit(vectors[:, 1 : channels + 1])  # The first component is only popularity.
    inherited = np.zeros((len(counts), 0), np.float32) if previous_phi is None else previous_phi[:, :channels]
    centres = _cluster(directions, np.sqrt(counts), channels, inherited, rng)
    affinities = SHARPNESS * directions @ centres.T
    affinities[:, : inherited.shape[1]] += LOYALTY * inherited
    phi = scipy.special.softmax(affinities, axis=1)
    embeddings = as_embeddings(vectors[:, :dimensions], counts)
    return Seeds(counts, embeddings, np.log(phi * (counts[:, None] + 0.1)))


def _cluster(
    points: Floats, weights: Floats, count: int, inherited: Floats, rng: np.random.Generator
) -> Floats:
    """Weighted spherical k-means. Inherited channels keep their centres, and k-means++ starts the others."""
    weighted = points * weights[:, None]
    centres = np.zeros((count, points.shape[1]), np.float32)
    centres[: inherited.shape[1]] = unit(inherited.T @ weighted)
    free = np.flatnonzero(~centres.any(axis=1))
    nearness = (points @ centres.T).max(axis=1)
    for channel in free:
        odds = weights * (1 - nearness).astype(float) ** 2 + 1e-12
        centres[channel] = points[rng.choice(len(points), p=odds / odds.sum())]
        nearness = np.maximum(nearness, points @ centres[channel])
    for _ in range(25 if len(free) else 0):
        members = ((points @ centres.T).argmax(axis=1) == free[:, None]).astype(np.float32)
        centres[free] = unit(members @ weighted + 1e-6 * centres[free])
    return centres
