"""Truncated SVDs of the ratings: a start for the networks, and the taste factors."""

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.records.histories import Histories
from training.dataset import Dataset


def damping(counts: Floats) -> Floats:
    """Each item's weight in an SVD, so that neither the most nor the least rated items lead it."""
    return (counts + 5) ** -0.25


def singular_vectors(
    dataset: Dataset, histories: Histories, values: Floats, rank: int, rng: np.random.Generator
) -> Floats:
    """Item vectors [M, rank] by randomised SVD, softly scaled; zero columns past the data's own rank."""
    matrix = dataset.matrix(histories, values * damping(dataset.counts(histories))[histories.items])
    basis = rng.standard_normal((matrix.shape[1], rank + 8), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis)).Q
    projected = matrix @ basis
    energy, rotation = np.linalg.eigh(projected.T @ projected)
    energy, rotation = energy[::-1].clip(1e-12), rotation[:, ::-1]
    vectors = (basis @ rotation * np.minimum(energy / energy[:2].min(), 1) ** 0.25)[:, :rank]
    return np.pad(vectors, ((0, 0), (0, rank - vectors.shape[1])))


def as_embeddings(vectors: Floats, counts: Floats) -> Floats:
    """Damped, and scaled so that the entries of a typical rated item are about 1."""
    embeddings = vectors * damping(counts)[:, None]
    return np.asarray(
        embeddings / (np.average(np.square(embeddings).mean(axis=1), weights=counts) ** 0.5 + 1e-12)
    )
