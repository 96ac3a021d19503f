"""What a list needs of its scores: the best eligible items, and the scores of a few."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask, is_among
from ddcf_core.model.kernels import top
from ddcf_core.scores.parts import NO_ITEMS

if TYPE_CHECKING:
    from ddcf_core.model.channels import Channels

INSERTION_LIMIT = 200  # Past this many places a sort is quicker than keeping the best in order.
FEW = 5_000  # So many eligible items are all scored.
TIERS = (16, 64, 256, 1024)  # The places that each search fills.


def best(scores: Floats, eligible: Mask, count: int) -> Ints:
    """The best eligible positions, best first."""
    if count <= INSERTION_LIMIT:
        return top(scores, eligible, count)
    positions = np.flatnonzero(eligible[: len(scores)])
    if count < len(positions):
        positions = positions[scores[positions] >= np.partition(scores[positions], -count)[-count]]
    return positions[np.argsort(-scores[positions], kind="stable")[:count]]


def union(*items: Ints) -> Ints:
    """Sorted, and each once, in a fifth of the time of `np.unique`."""
    joined = np.sort(np.concatenate(items))
    return joined[np.append(True, joined[1:] != joined[:-1])] if len(joined) else joined


class Eligible:
    """The items that a list may hold. On a large catalogue, a mask would cost more than a search."""

    __slots__ = ("_mask", "allowed", "barred")

    def __init__(self, allowed: Mask, barred: Ints = NO_ITEMS) -> None:
        self.allowed, self.barred = allowed, barred
        self._mask: Mask | None = None

    @property
    def mask(self) -> Mask:
        if self._mask is None:
            self._mask = self.allowed.copy()
            self._mask.put(self.barred, False)
        return self._mask

    def within(self, mask: Mask) -> "Eligible":
        return Eligible(self.allowed & mask, self.barred)

    def without(self, items: Ints) -> "Eligible":
        return Eligible(self.allowed, np.concatenate([self.barred, items], dtype=np.int32))

    def among(self, items: Ints) -> Ints:
        """Those of the items that are eligible."""
        barred = np.sort(np.append(self.barred, -1))
        return items.compress(~is_among(items, barred) & self.allowed[items])

    def if_few(self) -> Ints | None:
        """All of them, unless that is more than FEW. The first items mostly tell."""
        if any(np.count_nonzero(self.allowed[:end]) > FEW for end in (2 * FEW, 20 * FEW, None)):
            return None
        return self.among(self.allowed.nonzero()[0])


class Scores(ABC):
    """One list's scores. No order depends on how many items are asked for, so pages always agree."""

    __slots__ = ("channels",)
    channels: "Channels"

    @abstractmethod
    def best(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        """The best eligible positions, best first; with an intent, among its own items."""

    @abstractmethod
    def at(self, items: Sequence[int] | Ints) -> Floats: ...

    @abstractmethod
    def whole(self) -> Floats:
        """[catalogue]"""


class Dense(Scores):
    """Every item has been scored."""

    __slots__ = ("_scores",)

    def __init__(self, scores: Floats, channels: "Channels") -> None:
        self._scores, self.channels = scores, channels

    def best(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        if intent is None:
            return best(self._scores, eligible.mask, count)
        own = self.channels.members[intent]
        return own.take(best(self._scores.take(own), eligible.mask.take(own), count))

    def at(self, items: Sequence[int] | Ints) -> Floats:
        return self._scores.take(items)

    def whole(self) -> Floats:
        return self._scores


class Searched(Scores):
    """Only items that a search proposes are scored.

    The order is fixed tier by tier, so an item that one search misses leads the next tier, and no page
    repeats or skips it. Past the last tier, every item is scored.
    """

    def __init__(self, channels: "Channels") -> None:
        self.channels, self._ranked = channels, dict[int, float]()

    @abstractmethod
    def proposed(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        """Eligible items, each once and in any order, among which the best so many very likely are."""

    @abstractmethod
    def scored(self, items: Ints) -> Floats:
        """The scores of some items, which are sorted."""

    def best(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        if (items := eligible.if_few()) is not None:
            return self._best_of(self.channels.own(items, intent), count)
        found = NO_ITEMS
        for depth in TIERS:
            items = np.sort(self.proposed(eligible, depth, intent))
            if len(found):
                items = np.setdiff1d(items, found, assume_unique=True)
            found = np.concatenate([found, self._best_of(items, depth - len(found))])
            if not depth <= len(found) < count:
                return found[:count]
        left = eligible.without(found)
        return np.concatenate(
            [found, Dense(self.whole(), self.channels).best(left, count - len(found), intent)]
        )

    def at(self, items: Sequence[int] | Ints) -> Floats:
        try:
            return np.array([self._ranked[item] for item in items], np.float32)
        except KeyError:
            distinct = union(np.asarray(items))
            return self.scored(distinct)[distinct.searchsorted(items)]

    def whole(self) -> Floats:
        return self.scored(np.arange(len(self.channels.intents), dtype=np.int32))

    def _best_of(self, items: Ints, count: int) -> Ints:
        scores = self.scored(items)
        order = np.argsort(-scores, kind="stable")[:count]
        self._ranked.update(zip(items[order].tolist(), scores[order].tolist(), strict=True))
        return items[order]
