"""Matching a new model's channels to the previous model's, so that an intent keeps its number."""

import secrets
from typing import NamedTuple

import numpy as np
import scipy.optimize

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.tables import Lineage, Model
from training.dataset import Dataset

SAME_MEANING = 0.6  # The least cosine between two channels' φ for one to succeed the other.


class Matching(NamedTuple):
    order: Ints  # the trained channel that gets each number
    lineage: Lineage
    changed: dict[int, int]  # each old number that lost its meaning, with the nearest new one


def new_keys(channels: int) -> list[str]:
    return [secrets.token_hex(6) for _ in range(channels)]


def phi_in(previous: Model, dataset: Dataset) -> Floats:
    """The previous φ of today's items; zero for new ones."""
    rows = np.array([previous.item_index.get(item, -1) for item in dataset.item_ids])
    return np.asarray(previous.tables.phi[rows] * (rows >= 0)[:, None])


def match(model: Model, previous: Model, dataset: Dataset, fresh: bool) -> Matching:
    old = phi_in(previous, dataset)
    weights = np.sqrt(model.tables.counts * old.any(axis=1))[:, None]
    before, after = (
        phi * weights / (np.linalg.norm(phi * weights, axis=0) + 1e-12) for phi in (old, model.tables.phi)
    )
    cosines = np.nan_to_num(before.T @ after)  # [old K, new K]

    order = np.arange(model.channels)
    if not fresh:
        _, partners = scipy.optimize.linear_sum_assignment(cosines[: model.channels], maximize=True)
        order = np.concatenate([partners, np.setdiff1d(order, partners)])
    cosines = cosines[:, order]
    kept = [k for k, cosine in enumerate(cosines.diagonal()) if cosine >= SAME_MEANING and not fresh]
    successors = [k if k in kept else int(cosines[k].argmax()) for k in range(previous.channels)]
    changed = {k: successor for k, successor in enumerate(successors) if k not in kept}

    ancestry = previous.manifest.lineage
    keys = [ancestry.keys[k] if k in kept else key for k, key in enumerate(new_keys(model.channels))]
    retired = {key: successors[k] for key, k in ancestry.retired.items()}
    retired |= {ancestry.keys[k]: successor for k, successor in changed.items()}
    return Matching(order, Lineage(keys=keys, parent=previous.id, retired=retired), changed)
