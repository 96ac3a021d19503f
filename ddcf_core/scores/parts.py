"""The few shapes that the terms of a score take. Signals give these, and never see which items are scored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.scores import kernels
from ddcf_core.scores.kernels import scratch
from ddcf_core.sparse import starts_of

NO_ITEMS = np.zeros(0, np.int32)
SAMPLE = 500  # items
BY_SUM = np.array([1, 0], np.float32)  # The gains of links whose peak counts for nothing.


class Table:
    """A vector for each item: the rows for those at `places`, or for the first, and `rest` for all others."""

    def __init__(self, rows: Floats, places: Ints = NO_ITEMS, typical_rest: bool = False) -> None:
        self.rows, self.places, self.typical_rest = rows, places.astype(np.int32), typical_rest
        first, end = (int(places[0]), int(places[-1]) + 1) if len(places) else (0, len(rows))
        self.columns = slice(first, end) if end - first == len(rows) else places  # A slice is quicker.

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.rows.mean(axis=0, dtype=float), np.float32)

    @cached_property
    def rest(self) -> Floats:
        return self.mean if self.typical_rest else np.zeros(self.rows.shape[1], np.float32)


class LinkRows(NamedTuple):
    """For each of the first items, sparse links to others."""

    rows: kernels.Links
    first: int  # All targets lie from here
    end: int  # to before here.

    @classmethod
    def of(cls, starts: Ints, targets: Ints, strengths: Floats) -> Self:
        end = int(targets.max(initial=-1)) + 1
        return cls((starts, targets, strengths), int(targets.min(initial=end)), end)


class Part(ABC):
    """A summand of the scores of a batch of users."""

    @abstractmethod
    def add_to_all(self, scores: Floats) -> None:
        """To the scores [users, catalogue]."""

    @abstractmethod
    def add_to(self, scores: Floats, user: int, items: Ints, zeros: Floats) -> None:
        """To one user's scores of some items. `zeros` is scratch for the whole catalogue."""

    def total(self, user: int, size: int) -> float:
        """Over a catalogue of this size. Only parts that may be `Shrunk` need it."""
        raise NotImplementedError


@dataclass
class Product(Part):
    """Each user's vector times each item's."""

    users: Floats
    table: Table

    def add_to_all(self, scores: Floats) -> None:
        users, table = self._distinct(), self.table
        scores[:, table.columns] += users @ table.rows.T
        if scores.shape[1] > len(table.rows) and table.typical_rest:
            scores[:, len(table.rows) :] += (users @ table.rest)[:, None]

    def add_to(self, scores: Floats, user: int, items: Ints, zeros: Floats) -> None:
        table = self.table
        kernels.add_products(scores, items, self.users[user], table.rows, table.places, table.rest)

    def total(self, user: int, size: int) -> float:
        table = self.table
        return float(self.users[user] @ table.mean) * (size if table.typical_rest else len(table.rows))

    def _distinct(self) -> Floats:
        return self.users


class Common(Product):
    """A product whose users' vectors are only weights of a blend, so that it is much the same for all."""

    def __init__(self, weights: Floats, table: Table) -> None:
        super().__init__(np.ascontiguousarray(weights), table)

    def _distinct(self) -> Floats:
        return self.users if len(self.users) > 1 and (self.users != self.users[0]).any() else self.users[:1]


@dataclass
class Step(Part):
    """A gain for each item whose level is above the user's bar."""

    gains: Floats
    bars: Floats
    levels: Floats

    def add_to_all(self, scores: Floats) -> None:
        kernels.add_steps(scores, self.levels, self.bars, self.gains)

    def add_to(self, scores: Floats, user: int, items: Ints, zeros: Floats) -> None:
        kernels.add_steps(scores[None], self.levels.take(items), self.bars[user:], self.gains[user:])


class Linked(Part):
    """What the links from each user's items give. The gains [users, 2] are of their sum and their peak."""

    def __init__(
        self, sources: tuple[Ints, Ints], weights: tuple[Ints, Floats], links: LinkRows, gains: Floats
    ) -> None:
        """Sparse rows: each user's items, and the weights of the first so many of them."""
        self._sources, self._weights, self._links, self._gains = sources, weights, links, gains
        self._reached: dict[int, tuple[Ints, Floats]] = {}

    def add_to_all(self, scores: Floats) -> None:
        rows, first, end = self._links
        kernels.add_links(scores, self._sources, self._weights, rows, self._gains, first, end, scratch(end))

    def add_to(self, scores: Floats, user: int, items: Ints, zeros: Floats) -> None:
        kernels.add_sparse(scores, items, *self.reached(user), zeros)

    def total(self, user: int, size: int) -> float:
        return float(self.reached(user)[1].sum())

    def reached(self, user: int) -> tuple[Ints, Floats]:
        """The items that get anything, and how much."""
        if user not in self._reached:
            (item_starts, items), (starts, weights), links = self._sources, self._weights, self._links
            own = items[item_starts[user] :], weights[starts[user] : starts[user + 1]]
            self._reached[user] = kernels.linked(*own, links.rows, self._gains[user], scratch(links.end))
        return self._reached[user]


@dataclass
class Singled(Part, ABC):
    """A part that concerns a few items of each user, given as pairs in the users' order."""

    users: Ints
    items: Ints

    def items_of(self, user: int) -> Ints:
        return self._items[self._pairs(user)]

    def _pairs(self, user: int) -> slice:
        return slice(*self._starts[user : user + 2]) if user + 1 < len(self._starts) else slice(0)

    @cached_property
    def _starts(self) -> list[int]:
        starts: list[int] = starts_of(np.bincount(self.users)).tolist()
        return starts

    @cached_property
    def _items(self) -> Ints:
        return self.items.astype(np.int32)


@dataclass
class Boost(Singled):
    """A value for each pair. A pair that is given twice gets both."""

    values: Floats

    def add_to_all(self, scores: Floats) -> None:
        np.add.at(scores.reshape(-1), self.users * scores.shape[1] + self.items, self.values)

    def add_to(self, scores: Floats, user: int, items: Ints, zeros: Floats) -> None:
        kernels.add_sparse(scores, items, self.items_of(user), self.values[self._pairs(user)], zeros)


@dataclass
class Shrunk(Singled):
    """Draws what the parts before it gave each pair towards their mean over the catalogue."""

    kept: float
    before: Sequence[Part]
    size: int

    def add_to_all(self, scores: Floats) -> None:
        pairs = self.users, self.items
        scores[pairs] = self.kept * scores[pairs] + (1 - self.kept) * scores.mean(axis=1)[self.users]

    def add_to(self, scores: Floats, user: int, items: Ints, zeros: Floats) -> None:
        own, shares = self.items_of(user), np.zeros(len(scores), np.float32)
        kernels.add_sparse(shares, items, own, np.full(len(own), 1 - self.kept, np.float32), zeros)
        if np.count_nonzero(shares):
            scores += shares * (sum(part.total(user, self.size) for part in self.before) / self.size - scores)


@dataclass
class Sum:
    """The scores of a batch of users."""

    parts: Sequence[Part]
    users: int
    size: int
    lowest: Mask | None = None  # Which of the catalogue's last items rank below all others.

    def of_all(self) -> Floats:
        """[users, catalogue]"""
        scores = np.zeros((self.users, self.size), np.float32)
        for part in self.parts:
            part.add_to_all(scores)
        if self.lowest is not None:
            np.copyto(scores[:, -len(self.lowest) :], scores.min(axis=1, keepdims=True), where=self.lowest)
        return scores

    def of(self, user: int, items: Ints) -> Floats:
        """One user's scores of some items, which are sorted."""
        items, scores = items.astype(np.int32, copy=False), np.zeros(len(items), np.float32)
        zeros = scratch(self.size)
        for part in self.parts:
            part.add_to(scores, user, items, zeros)
        if self.lowest is not None and len(items) and items[-1] >= (first := self.size - len(self.lowest)):
            last = items[items.searchsorted(first) :]
            if (lowest := self.lowest[last - first]).any():  # A sample stands in for all the others.
                least = self.of(user, np.arange(0, first, first // SAMPLE + 1)).min(initial=scores.min())
                scores[-len(last) :][lowest] = least
        return scores
