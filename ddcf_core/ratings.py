"""Ratings in memory. An "id" is the outside name of a user or item; an "index" is its row in a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import orjson

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.clock import MICROSECONDS
from ddcf_core.records.events import NO_ACTIVITY, Activity


class Rating(NamedTuple):
    user_id: str
    item_id: str
    value: float
    time: float | None = None  # Epoch seconds; None means now.


class History(NamedTuple):
    """One person's ratings, one per item, in any order, and their events. Times are epoch seconds."""

    item_ids: Sequence[str]
    values: Sequence[float]
    times: Sequence[float] | None = None
    user_id: str | None = None
    activity: Activity = NO_ACTIVITY


class Packed(NamedTuple):
    """One user's history as the store gives it: JSON arrays of columns, with times in microseconds."""

    user_id: str
    ratings: str  # items, values and times
    events: str  # items, quantities, times and kinds; where they are summed up, also first times and days

    def unpacked(self) -> History:
        item_ids, values, times = (column or [] for column in orjson.loads(self.ratings))
        items, quantities, lasts, kinds, *sums = orjson.loads(self.events)
        activity = NO_ACTIVITY
        if items:
            firsts, days = sums or (lasts, [1] * len(items))
            activity = Activity(items, kinds, days, quantities, _seconds(firsts), _seconds(lasts))
        return History(item_ids, values, _seconds(times), self.user_id, activity)


def _seconds(times: list[int]) -> list[float]:
    return [time / MICROSECONDS for time in times]


@dataclass(frozen=True)
class Ratings:
    """A table of ratings, one per pair of user and item, in any order."""

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    users: Ints  # int32 indices into user_ids
    items: Ints  # int32 indices into item_ids
    values: Floats  # float32
    times: Floats  # float64 epoch seconds; equal times carry no order

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Mask | Ints) -> Self:
        """Some of the rows, with the same vocabularies."""
        columns = ("users", "items", "values", "times")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})


def newest(pairs: Ints, times: Floats) -> Ints:
    """The rows that stand, in order: the newest of each pair. NaN is newest, and later rows win ties."""
    order = np.lexsort((times, pairs))
    return np.sort(order[np.diff(pairs[order], append=-1) != 0])


def standing(ratings: Sequence[Rating]) -> Sequence[Rating]:
    """The newest rating of each pair."""
    numbers = {rating[:2]: number for number, rating in enumerate(ratings)}
    if len(numbers) == len(ratings):
        return ratings
    pairs = np.array([numbers[rating[:2]] for rating in ratings])
    return [ratings[row] for row in newest(pairs, np.array([rating.time for rating in ratings], float))]
