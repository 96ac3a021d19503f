"""What a list needs of its scores: the best eligible items, and the scores of a few."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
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


class Scores(ABC):
    """One list's scores. No order depends on how many items are asked for, so pages always agree."""

    __slots__ = ("channels",)
    channels: "Channels"

    @abstractmethod
    def best(self, eligible: Mask, count: int, intent: int | None = None) -> Ints:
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

    def best(self, eligible: Mask, count: int, intent: int | None = None) -> Ints:
        if intent is None:
            return best(self._scores, eligible, count)
        own = self.channels.members[intent]
        return own.take(best(self._scores.take(own), eligible.take(own), count))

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
    def proposed(self, eligible: Mask, count: int, intent: int | None = None) -> Ints:
        """Eligible items, each once and in any order, among which the best so many very likely are."""

    @abstractmethod
    def scored(self, items: Ints) -> Floats:
        """The scores of some items, which are sorted."""

    def best(self, eligible: Mask, count: int, intent: int | None = None) -> Ints:
        if np.count_nonzero(eligible[: 4 * FEW]) <= FEW and np.count_nonzero(eligible) <= FEW:
            items = np.flatnonzero(eligible)
            return self._best_of(
                items if intent is None else items[self.channels.intents[items] == intent], count
            )
        found = NO_ITEMS
        for depth in TIERS:
            items = np.sort(self.proposed(eligible, depth, intent))
            if len(found):
                items = np.setdiff1d(items, found, assume_unique=True)
            found = np.concatenate([found, self._best_of(items, depth - len(found))])
            if not depth <= len(found) < count:
                return found[:count]
        left = eligible.copy()
        left[found] = False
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
