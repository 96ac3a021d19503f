"""An earlier model's networks for today's items. Those that they hardly know are placed by their takers."""

import numpy as np
import scipy.sparse

from ddcf_core.arrays import Floats, Ints, Mask, unit
from ddcf_core.model.tables import Tables, phi_in_likeness
from training.dataset import Dataset
from training.ddcf.derived import trust_in

MOST_TEACHERS = 20_000
DOUBT = 2  # So many takers' company counts half.
RIDGE = 1e-3  # per teacher


def placed(tables: Tables, rows: Ints, known: Mask, dataset: Dataset) -> Tables:
    """`rows` has each item's row in the tables, which stands for the `known` ones.

    The others' rows come from a ridge regression on an item's count and its company: the mean likeness and v
    of what else its takers have. The known items teach it.
    """
    counts, channels = dataset.counts(dataset.histories), tables.phi.shape[1]
    directions = unit(tables.likeness)
    teachers = np.random.default_rng(0).permutation(np.flatnonzero(known))[:MOST_TEACHERS]
    others = np.flatnonzero(~known)
    items = np.append(teachers, others)
    company = _company(np.hstack([directions, tables.v])[rows], known, items, dataset)
    inputs = np.column_stack([company, np.log(counts[items])])
    inputs -= inputs[: len(teachers)].mean(axis=0)
    inputs /= inputs[: len(teachers)].std(axis=0) + 1e-6
    shown, asked = np.split(inputs, [len(teachers)])
    asked @= np.linalg.inv(shown.T @ shown + RIDGE * len(shown) * np.eye(shown.shape[1], dtype=np.float32))

    def extended(table: Floats) -> Floats:
        table = table[rows]
        mean = table[teachers].mean(axis=0)
        table[others] = mean + asked @ (shown.T @ (table[teachers] - mean))
        return table

    likeness = unit(extended(directions)) * trust_in(counts)[:, None]
    phi, beta = tables.phi[rows], tables.beta[rows]
    phi[others] = phi_in_likeness(likeness[others], channels)
    beta[others] = phi[others] * counts[others, None] / (counts @ phi)
    return tables._replace(
        phi=phi,
        beta=beta / beta.sum(axis=0),
        v=extended(tables.v),
        bias=extended(tables.bias),
        counts=counts,
        likes=dataset.counts(dataset.histories.likes),
        likeness=likeness,
        intent=tables.intent._replace(embeddings=extended(tables.intent.embeddings)),
        preference=tables.preference._replace(embeddings=extended(tables.preference.embeddings)),
    )


def _company(vectors: Floats, known: Mask, items: Ints, dataset: Dataset) -> Floats:
    """For each of the items, the mean vector of its takers' other known items, less the usual one."""
    histories = dataset.histories
    taken = dataset.matrix(histories, np.ones_like(histories.strengths))
    vectors -= np.average(vectors, axis=0, weights=dataset.counts(histories) * known)
    vectors[~known] = 0
    # A short history says more of each of its items.
    weights = (1 / np.maximum(histories.lengths - 1, 1)).astype(np.float32)
    takers = scipy.sparse.csr_array(taken[:, items].T)
    shares = takers * weights**1.5
    sums = shares @ (taken @ vectors) - shares.sum(axis=1)[:, None] * vectors[items]
    return np.asarray(sums / (takers @ weights**0.5 + DOUBT * np.mean(weights**0.5))[:, None], np.float32)
