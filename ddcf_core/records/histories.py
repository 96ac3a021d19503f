"""Many users' ratings as sparse rows, in the form that both training and inference read.

From here on, a "rating" is any interest of a user in an item, with its strength: see `interests`.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.kernels import DOUBLES, FLOATS, INDICES, STARTS, kernel
from ddcf_core.records.scale import liking
from ddcf_core.sparse import entries_of, row_norms

OLD_WEIGHT = 0.03  # What is left of a rating however long ago it was made.
LATEST = 12  # How many of the newest ratings tell what comes next,
LATEST_HALF_LIFE = 0.7  # and how fast these fade.


class Verdict:
    """What an interest says of the item itself."""

    LIKED = 1
    NEUTRAL = 0
    RETURNED = -1
    LOW = -2  # a low rating that the model has learned from
    REJECTED = -3  # a later one, or a dislike


def recency(ago: Ints, half_life: float | None) -> Floats:
    """How much a rating counts once `ago` later ones have been made."""
    if half_life is None:
        return np.ones(len(ago), np.float32)
    return _fading(half_life).take(ago, mode="clip")


@lru_cache(16)
def _fading(half_life: float) -> Floats:
    halvings = np.minimum(np.arange(30 * half_life + 1) / half_life, 30)
    return OLD_WEIGHT + (1 - OLD_WEIGHT) * np.exp2(-halvings, dtype=np.float32)


@kernel(INDICES, INDICES, DOUBLES, STARTS, types.int64)
def _places(users: Ints, items: Ints, times: Floats, by_time: Ints, count: int) -> tuple[Ints, Ints, Ints]:
    """The starts of the users' rows; how many are later than each rating; and a key to sort it by."""
    starts, tied = np.zeros(count + 1, np.int64), np.zeros(count, np.int32)
    latest, ago = np.full(count, np.inf), np.empty_like(users)
    for row in by_time[::-1]:
        user = users[row]
        if times[row] < latest[user]:
            tied[user], latest[user] = starts[user + 1], times[row]
        ago[row] = tied[user]
        starts[user + 1] += 1
    starts, keys = starts.cumsum(), np.empty_like(by_time)
    for row, user in enumerate(users):
        keys[row] = (starts[user] + ago[row]) << 32 | items[row]
    return starts, ago, keys


@kernel(STARTS, FLOATS, INDICES, types.float64)
def _newest_few(starts: Ints, likings: Floats, ago: Ints, half_life: float) -> tuple[Ints, Ints, Floats]:
    few, entries = np.zeros_like(starts), np.empty(min(len(ago), LATEST * len(starts)), np.int64)
    weights = np.empty(len(entries), np.float32)
    for user in range(len(starts) - 1):
        first, count, squares = few[user], min(starts[user + 1] - starts[user], LATEST), 0.0
        for place in range(count):
            entry = entries[first + place] = starts[user] + place
            fading = 2.0 ** (-ago[entry] / half_life)
            weights[first + place], squares = likings[entry] * fading, squares + fading * fading
        for place in range(count):
            weights[first + place] /= max(np.sqrt(squares), 1)
        few[user + 1] = first + count
    return few, entries[: few[-1]], weights[: few[-1]]


@kernel(STARTS, FLOATS, types.float64)
def _deviations(starts: Ints, strengths: Floats, usual: float) -> Floats:
    deviations = np.empty_like(strengths)
    for user in range(len(starts) - 1):
        own = strengths[starts[user] : starts[user + 1]]
        mean = (own.sum() + 3 * usual) / (len(own) + 3)
        for place, strength in enumerate(own):
            deviations[starts[user] + place] = strength - mean
    return deviations


@kernel(STARTS, INDICES, INDICES, INDICES)
def _checksums(starts: Ints, items: Ints, bits: Ints, ago: Ints) -> Ints:
    sums, word = np.zeros(len(starts) - 1, np.uint64), np.uint64
    for row in range(len(sums)):
        for at in range(starts[row], starts[row + 1]):
            mixed = (word(items[at]) << word(32) | word(bits[at])) * word(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> word(29)) ^ word(ago[at])) * word(0xBF58476D1CE4E5B9)
            sums[row] += mixed ^ (mixed >> word(32))
    return sums


@dataclass(frozen=True)
class Histories:
    """One row per user, newest rating first."""

    starts: Ints  # [users + 1]
    items: Ints  # [ratings] item indices
    strengths: Floats  # [ratings] in (0, 1], see Scale.strength
    ago: Ints  # [ratings] how many of the user's ratings are strictly later
    verdicts: Ints  # [ratings] int8

    @classmethod
    def of(
        cls,
        count: int,
        users: Ints,
        items: Ints,
        strengths: Floats,
        times: Floats,
        verdicts: Ints | None = None,
    ) -> Self:
        verdicts = np.full(len(items), Verdict.LIKED) if verdicts is None else verdicts
        users, items = np.ascontiguousarray(users, np.int32), np.ascontiguousarray(items, np.int32)
        # Two sorts of single numbers, which are several times quicker than one by three keys.
        starts, ago, keys = _places(users, items, np.ascontiguousarray(times, float), times.argsort(), count)
        order = keys.argsort()
        return cls(
            starts, items[order], strengths[order], ago[order], verdicts[order].astype(np.int8, copy=False)
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def columns(self) -> tuple[Ints, Floats, Ints, Ints]:
        return self.items, self.strengths, self.ago, self.verdicts

    @property
    def likes(self) -> Self:
        return self.where(self.verdicts == Verdict.LIKED)

    @property
    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def users(self) -> Ints:
        """The row of each rating."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    def items_of(self, user: int) -> Ints:
        return self.items[self.starts[user] : self.starts[user + 1]]

    def rows(self, users: Ints) -> Self:
        return self._taken(*entries_of(self.starts, users))

    def _taken(self, starts: Ints, entries: Ints) -> Self:
        return type(self)(
            starts, self.items[entries], self.strengths[entries], self.ago[entries], self.verdicts[entries]
        )

    def where(self, kept: Mask) -> Self:
        """Only some ratings of each user, with time counted from the latest of them."""
        entries = np.flatnonzero(kept)
        starts, ago = np.searchsorted(entries, self.starts), self.ago[entries]
        ago -= np.repeat(np.append(ago, 0)[starts[:-1]], np.diff(starts))
        return type(self)(starts, self.items[entries], self.strengths[entries], ago, self.verdicts[entries])

    def latest(self, half_life: float) -> tuple[Self, Floats]:
        """The newest few ratings, and how strongly each leads on to the next."""
        if half_life not in self._latests:
            starts, entries, weights = _newest_few(self.starts, liking(self.strengths), self.ago, half_life)
            self._latests[half_life] = self._taken(starts, entries), weights
        return self._latests[half_life]

    @cached_property
    def _latests(self) -> dict[float, tuple[Self, Floats]]:
        """Several signals ask for them."""
        return {}

    def norms(self, values: Floats) -> Floats:
        """For each rating, the L2 norm of its user's values."""
        return row_norms(values, self.starts).repeat(self.lengths)

    def deviations(self, usual: float) -> Floats:
        """Each strength less its user's mean, which is drawn towards the usual one while ratings are few."""
        return _deviations(self.starts, self.strengths, usual)

    def fingerprints(self) -> Ints:
        """A checksum per user, which changes with their ratings and their order."""
        return _checksums(self.starts, self.items, self.strengths.view(np.int32), self.ago)
