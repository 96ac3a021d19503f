"""Many users' ratings as sparse rows, in the form that both training and inference read.

From here on, a "rating" is any interest of a user in an item, with its strength: see `interests`.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.scale import liking

Number = TypeVar("Number", bound=np.number[Any])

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


def starts_of(lengths: Ints | list[int]) -> Ints:
    """Where each of consecutive rows starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def row_sums(values: NDArray[Number], starts: Ints) -> NDArray[Number]:
    """The sum of each sparse row; zero for an empty one."""
    sums = np.add.reduceat(np.append(values, values.dtype.type(0)), starts[:-1])
    return np.where(starts[1:] > starts[:-1], sums, 0)


def row_norms(values: Floats, starts: Ints) -> Floats:
    """The L2 norm of each sparse row, never zero."""
    return np.maximum(np.sqrt(row_sums(values * values, starts)), 1e-12)


def entries_of(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Some sparse rows, put end to end: where each starts, and where each of their entries was."""
    lengths = starts[rows + 1] - starts[rows]
    joined = starts_of(lengths)
    return joined, np.arange(joined[-1]) + np.repeat(starts[rows] - joined[:-1], lengths)


def split_rows(values: NDArray[Number], starts: Ints) -> list[NDArray[Number]]:
    return [values[first:last] for first, last in pairwise(starts.tolist())]


def recency(ago: Ints, half_life: float | None) -> Floats:
    """How much a rating counts once `ago` later ones have been made."""
    if half_life is None:
        return np.ones(len(ago), np.float32)
    return OLD_WEIGHT + (1 - OLD_WEIGHT) * np.exp2(-np.minimum(ago / half_life, 30), dtype=np.float32)


@dataclass(frozen=True)
class Histories:
    """One row per user, newest rating first."""

    starts: Ints  # [users + 1]
    items: Ints  # [ratings] item indices
    strengths: Floats  # [ratings] in (0, 1], see Scale.strength
    ago: Ints  # [ratings] how many of the user's ratings are strictly later
    verdicts: Ints  # [ratings]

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
        # Sorts of single numbers, which are several times quicker than one by three keys.
        lateness = np.unique(-times, return_inverse=True)[1]
        _, moments, sizes = np.unique(
            users.astype(np.int64) << 32 | lateness, return_inverse=True, return_counts=True
        )
        order = np.argsort(moments << 32 | items)
        starts = starts_of(np.bincount(users, minlength=count))
        ago = np.repeat(starts_of(sizes)[:-1], sizes) - starts[users[order]]
        return cls(
            starts,
            items[order].astype(np.int32),
            strengths[order],
            ago.astype(np.int32),
            verdicts[order].astype(np.int32),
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
        return np.diff(self.starts)

    @property
    def users(self) -> Ints:
        """The row of each rating."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def items_of(self, user: int) -> Ints:
        return self.items[self.starts[user] : self.starts[user + 1]]

    def rows(self, users: Ints) -> Self:
        starts, entries = entries_of(self.starts, users)
        return type(self)(
            starts, self.items[entries], self.strengths[entries], self.ago[entries], self.verdicts[entries]
        )

    def where(self, kept: Mask) -> Self:
        """Only some ratings of each user, with time counted from the latest of them."""
        entries = np.flatnonzero(kept)
        starts, ago = np.searchsorted(entries, self.starts), self.ago[entries]
        ago -= np.repeat(np.append(ago, 0)[starts[:-1]], np.diff(starts))
        return type(self)(starts, self.items[entries], self.strengths[entries], ago, self.verdicts[entries])

    def newest(self, count: int) -> Self:
        return self.where(np.arange(len(self.items)) - np.repeat(self.starts[:-1], self.lengths) < count)

    def latest(self, half_life: float) -> tuple[Self, Floats]:
        """The newest few ratings, and how strongly each leads on to the next."""
        if half_life not in self._latests:
            latest = self.newest(LATEST)
            fading = np.exp2(-latest.ago / half_life, dtype=np.float32)
            self._latests[half_life] = (
                latest,
                liking(latest.strengths) * fading / latest.norms(fading).clip(1),
            )
        return self._latests[half_life]

    @cached_property
    def _latests(self) -> dict[float, tuple[Self, Floats]]:
        """Several signals ask for them, and working them out is a twelfth of one user's fold-in."""
        return {}

    def norms(self, values: Floats) -> Floats:
        """For each rating, the L2 norm of its user's values."""
        return np.repeat(row_norms(values, self.starts), self.lengths)

    def deviations(self, usual: float) -> Floats:
        """Each strength less its user's mean, which is drawn towards the usual one while ratings are few."""
        means = (row_sums(self.strengths, self.starts) + 3 * usual) / (self.lengths + 3)
        return self.strengths - np.repeat(means.astype(np.float32), self.lengths)

    def fingerprints(self) -> Ints:
        """A checksum per user, which changes with their ratings and their order."""
        mixed = (self.items.astype(np.uint64) << 32 | self.strengths.view(np.uint32)) * 0x9E3779B97F4A7C15
        mixed = (mixed ^ (mixed >> 29) ^ self.ago.astype(np.uint64)) * 0xBF58476D1CE4E5B9
        return row_sums(mixed ^ (mixed >> 32), self.starts)
