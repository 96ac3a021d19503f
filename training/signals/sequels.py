"""Sequels, from the order of ratings."""

from itertools import pairwise

import numba
import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.scores.orders import best
from ddcf_core.signals.links import Sequels
from ddcf_core.sparse import join_rows, starts_of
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
    totals, fading = np.zeros(size), 0.5 ** (np.arange(WINDOW + 1) / HALF_LIFE)
    targets, weights = [], []
    for item, (first, last) in enumerate(pairwise(bounds.tolist())):
        followers = np.sort(_add_followers(totals, by_item[first:last], users, items, strengths, fading))
        strength = (totals[followers] * damped[followers] * damped[item]).astype(np.float32)
        totals[followers] = 0
        kept = best(strength, strength > 0, count)
        targets.append(followers[kept])
        weights.append(strength[kept])
    return Sequels(*join_rows(targets), np.concatenate(weights))


@numba.njit(cache=True, nogil=True)
def _add_followers(
    totals: Floats, ratings: Ints, users: Ints, items: Ints, strengths: Floats, fading: Floats
) -> Ints:
    """Add up what was rated soon after these ratings, and give those items. Newer ratings come first."""
    followers, found = np.empty(min(len(totals), WINDOW * len(ratings)), np.int32), 0
    for rating in ratings:
        for later in range(rating - 1, max(rating - WINDOW, 0) - 1, -1):
            if users[later] != users[rating]:
                break
            if not totals[items[later]]:
                followers[found], found = items[later], found + 1
            totals[items[later]] += strengths[later] * fading[rating - later]
    return followers[:found]
