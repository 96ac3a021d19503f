"""Matching a new model's channels to the previous model's, so that an intent keeps its number."""

import secrets
from typing import NamedTuple

import numpy as np
import scipy

from ddcf_core.arrays import Floats, Ints, unit
from ddcf_core.model.tables import Lineage, Model
from training.dataset import Dataset

SAME_MEANING = 0.6  # The least cosine between two channels' φ for one to succeed the other.
# People know an intent by its leading items. When it is split, a part without them is as near by cosine.
LEADERS = 20
LEAST_STAYING, LEAST_STAYING_IF_RECUT = 0.3, 0.5  # Of the leaders; the second where K changes.


class Matching(NamedTuple):
    order: Ints  # the trained channel that gets each number
    lineage: Lineage
    changed: dict[int, int]  # each old number that lost its meaning, with the nearest new one


def new_keys(channels: int) -> list[str]:
    return [secrets.token_hex(6) for _ in range(channels)]


def rows_in(previous: Model, dataset: Dataset) -> Ints:
    """The previous rows of today's items; −1 for new ones."""
    return np.array([previous.item_index.get(item, -1) for item in dataset.item_ids])


def phi_in(previous: Model, dataset: Dataset) -> Floats:
    """The previous φ of today's items; zero for new ones."""
    rows = rows_in(previous, dataset)
    return np.asarray(previous.tables.phi[rows] * (rows >= 0)[:, None])


def match(model: Model, previous: Model, dataset: Dataset, fresh: bool) -> Matching:
    old = phi_in(previous, dataset)
    weights = np.sqrt(model.tables.counts * old.any(axis=1))[:, None]
    before, after = (unit((phi * weights).T) for phi in (old, model.tables.phi))
    cosines = np.nan_to_num(before @ after.T)  # [old K, new K]
    staying = _staying(model, previous, cosines)
    nearness = cosines + staying

    order = np.arange(model.channels)
    if not fresh:
        _, partners = scipy.optimize.linear_sum_assignment(nearness[: model.channels], maximize=True)
        order = np.concatenate([partners, np.setdiff1d(order, partners)])
    least = LEAST_STAYING if model.channels == previous.channels else LEAST_STAYING_IF_RECUT
    same = ((cosines >= SAME_MEANING) & (staying >= least))[:, order].diagonal()
    kept = [] if fresh else np.flatnonzero(same).tolist()
    successors = [k if k in kept else int(nearness[k, order].argmax()) for k in range(previous.channels)]
    changed = {k: successor for k, successor in enumerate(successors) if k not in kept}

    ancestry = previous.manifest.lineage
    keys = [ancestry.keys[k] if k in kept else key for k, key in enumerate(new_keys(model.channels))]
    retired = {key: successors[k] for key, k in ancestry.retired.items()}
    retired |= {ancestry.keys[k]: successor for k, successor in changed.items()}
    return Matching(order, Lineage(keys=keys, parent=previous.id, retired=retired), changed)


def _staying(model: Model, previous: Model, otherwise: Floats) -> Floats:
    """[old K, new K]: the share of each old channel's leading items that each new one holds."""
    shares = otherwise.copy()
    for channel, members in enumerate(previous.members):
        ids = (previous.item_ids[item] for item in previous.leaders[channel][: min(LEADERS, len(members))])
        if now := [model.item_index[item] for item in ids if item in model.item_index]:
            shares[channel] = np.bincount(model.item_intents[now], minlength=model.channels) / len(now)
    return shares
