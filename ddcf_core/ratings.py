"""Ratings in memory. An "id" is the outside name of a user or item; an "index" is its row in a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ddcf_core.arrays import Floats, Ints, Mask


class History(NamedTuple):
    """One person's ratings, one per item, in any order. Times are epoch seconds."""

    item_ids: Sequence[str]
    values: Sequence[float]
    times: Sequence[float] | None = None
    user_id: str | None = None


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
