"""Sequels, from the order of ratings."""

from itertools import pairwise

import numpy as np

from ddcf_core.records.histories import starts_of
from ddcf_core.signals.links import Sequels
from training.dataset import shuffled
from training.signals import Lesson

WINDOW = 20
HALF_LIFE = 3


def learn(lesson: Lesson) -> Sequels | None:
    """For each item, those most often rated well soon after it, relative to how popular both are."""
    dataset, histories, count = lesson.dataset, lesson.histories, lesson.links
    if not (count and lesson.config.recency and dataset.ordered):
        return None
    order = shuffled(histories, by_time=True, rng=lesson.rng)
    users, items, strengths = histories.users, histories.items[order], histories.strengths[order]
    size = len(dataset.item_ids)
    damped = (dataset.counts(histories) + 5) ** -0.5
    # A run of equal times longer than the window is a bulk load, whose order is unknown.
    moments = histories.starts[users] + histories.ago[order]
    timed = np.bincount(moments)[moments] <= WINDOW
    by_item = np.flatnonzero(timed)[np.argsort(items[timed], kind="stable")]
    bounds = starts_of(np.bincount(items[timed], minlength=size))
    gaps = np.arange(1, WINDOW + 1)
    targets, weights = [], []
    for item, (first, last) in enumerate(pairwise(bounds.tolist())):
        later = by_item[first:last, None] - gaps
        same_user = later >= histories.starts[users[by_item[first:last]], None]
        evidence = (strengths[later.clip(0)] * 0.5 ** (gaps / HALF_LIFE))[same_user]
        followers, slots = np.unique(items[later[same_user]], return_inverse=True)
        strength = np.bincount(slots, evidence) * damped[followers] * damped[item]
        kept = np.argsort(-strength, kind="stable")[:count]
        targets.append(followers[kept])
        weights.append(strength[kept].astype(np.float32))
    return Sequels(starts_of([len(row) for row in targets]), np.concatenate(targets), np.concatenate(weights))
