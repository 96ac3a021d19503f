"""A rating table in the model's own indices, and the ways to hold part of it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.errors import InputError
from ddcf_core.histories import Histories
from ddcf_core.ratings import Ratings
from ddcf_core.scale import Scale

LARGE_CATALOGUE = 50_000  # Past this, items with a single rating stay outside the model.
VALIDATION_USERS = 3000
VALIDATION_SHARE = 0.15
NEXT_RATINGS = 5  # What "next" means where ratings have times.


@dataclass(frozen=True)
class Dataset:
    user_ids: Sequence[str]
    item_ids: Sequence[str]  # most rated first
    scale: Scale
    histories: Histories

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        if not len(ratings):
            raise InputError("There are no ratings to learn from. Run `ddcf train ratings.csv`.")
        counts = np.bincount(ratings.items, minlength=len(ratings.item_ids))
        size = int(np.count_nonzero(counts))
        if size > LARGE_CATALOGUE:
            size = max(int(np.count_nonzero(counts > 1)), 1000)
        order = np.argsort(-counts, kind="stable")
        items = np.argsort(order).astype(np.int32)[ratings.items]
        scale, kept = Scale.of(ratings.values), items < size
        histories = Histories.of(
            len(ratings.user_ids),
            ratings.users[kept],
            items[kept],
            scale.strength(ratings.values[kept]),
            ratings.times[kept],
        )
        return cls(ratings.user_ids, [ratings.item_ids[item] for item in order[:size]], scale, histories)

    @cached_property
    def like_strength(self) -> float:
        return float(self.scale.strength(np.array([self.scale.like], np.float32))[0])

    @cached_property
    def mean_strength(self) -> float:
        return float(self.histories.strengths.mean(dtype=np.float64))

    @cached_property
    def ordered(self) -> bool:
        """Whether times tell earlier from later ratings for a good part of the users."""
        timed = np.bincount(self.histories.users[self.histories.ago > 0], minlength=len(self.user_ids))
        return bool(np.count_nonzero(timed) > 0.5 * np.count_nonzero(self.histories.lengths > 1))

    def likes(self, histories: Histories) -> Histories:
        return histories.where(histories.strengths >= self.like_strength)

    def counts(self, histories: Histories) -> Floats:
        return np.bincount(histories.items, minlength=len(self.item_ids)).astype(np.float32)

    def matrix(self, histories: Histories, values: Floats) -> scipy.sparse.csr_array:
        shape = (len(histories), len(self.item_ids))
        return scipy.sparse.csr_array((values, histories.items, histories.starts), shape)

    def index(self, ratings: Ratings) -> Histories:
        """Other ratings by the same users. Items that this set lacks get indices past its own."""
        known = {item: index for index, item in enumerate(self.item_ids)}
        indices = np.array([known.get(item, len(known) + row) for row, item in enumerate(ratings.item_ids)])
        strengths = self.scale.strength(ratings.values)
        return Histories.of(
            len(self.user_ids), ratings.users, indices[ratings.items], strengths, ratings.times
        )

    def hold_out(self, by_time: bool, seed: int) -> Mask:
        """The ratings to validate on: the latest of some users, or a random share where time says nothing."""
        histories, rng = self.histories, np.random.default_rng(seed)
        quota = np.round(VALIDATION_SHARE * histories.lengths)
        if by_time:
            quota = np.minimum(histories.lengths // 3, NEXT_RATINGS)
        quota[rng.permutation(np.flatnonzero(quota))[VALIDATION_USERS:]] = 0
        held = places(histories, by_time, rng) < quota[histories.users]
        # Every item keeps a rating to learn from.
        return held & (self.counts(histories.where(~held)) > 0)[histories.items]


def shuffled(histories: Histories, by_time: bool, rng: np.random.Generator) -> Ints:
    """An order of the ratings that keeps each row together: newest first with random ties, or all random."""
    moment = histories.starts[histories.users] + (histories.ago if by_time else 0)
    return np.argsort(moment + rng.random(len(moment)))


def places(histories: Histories, by_time: bool, rng: np.random.Generator) -> Ints:
    """Each rating's place in its shuffled row, from 0."""
    place = np.empty(len(histories.items), np.int64)
    place[shuffled(histories, by_time, rng)] = np.arange(len(place)) - histories.starts[histories.users]
    return place
