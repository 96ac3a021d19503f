"""Ids and titles by position, and positions by id: a list and a dict, or for many a sixth of their memory."""

from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, TypeVar

import numpy as np

from ddcf_core.arrays import TEXT

Text = TypeVar("Text", bound=str | None)

MANY = 100_000
PART = 16_384  # So many texts are packed together at least, and unpacked at a time.
BUCKETS = 2**20


class Texts(Sequence[Text]):
    """Parts end to end, most of them packed in arrays. Whatever is joined from it shares those."""

    def __init__(self, sequences: Iterable[Sequence[Text]]) -> None:
        self._parts: list[Any] = []
        for part in chain.from_iterable(
            each._parts if isinstance(each, Texts) else [each] for each in sequences
        ):
            if not isinstance(part, np.ndarray):
                open_ended = self._parts and isinstance(self._parts[-1], list)
                part = [*self._parts.pop(), *part] if open_ended else [*part]
                part = np.array(part, TEXT) if len(part) >= PART else part
            self._parts.append(part)
        *self._starts, self._size = accumulate(map(len, self._parts), initial=0)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [*map(self.__getitem__, range(self._size)[at])]
        if at < 0:
            at = range(self._size)[at]
        part = bisect(self._starts, at) - 1
        return self._parts[part][at - self._starts[part]]

    def __setitem__(self, at: int, text: Text) -> None:
        part = bisect(self._starts, at) - 1
        self._parts[part][at - self._starts[part]] = text

    def __iter__(self) -> Iterator[Text]:
        return self.after(0)

    def after(self, count: int) -> Iterator[Text]:
        """All but the first so many."""
        for start, part in zip(self._starts, self._parts, strict=True):
            for first in range(max(count - start, 0), len(part), PART):
                some = part[first : first + PART]
                yield from some if isinstance(some, list) else some.tolist()


class Positions(Mapping[str, int]):
    """A hash table of positions alone, in which each links to the one before it in its bucket."""

    def __init__(self, ids: Texts[str], earlier: Mapping[str, int]) -> None:
        if isinstance(earlier, Positions):
            lasts, links = earlier._lasts[:], earlier._links[:]
        else:
            lasts, links = array("i", [-1]) * max(BUCKETS, len(ids)), array("i")
        buckets = len(lasts)
        for at, code in enumerate(map(hash, ids.after(len(links))), len(links)):
            links.append(lasts[code % buckets])
            lasts[code % buckets] = at
        self._ids, self._buckets = ids, buckets
        self._lasts: array[int] = lasts
        self._links: array[int] = links

    def get(self, key: str, default: Any = None) -> Any:
        at = self._lasts[hash(key) % self._buckets]
        while at >= 0 and self._ids[at] != key:
            at = self._links[at]
        return default if at < 0 else at

    def __getitem__(self, key: str) -> int:
        at: int | None = self.get(key)
        if at is None:
            raise KeyError(key)
        return at

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


def joined(*sequences: Sequence[Text]) -> list[Text] | Texts[Text]:
    """The sequences end to end."""
    return Texts(sequences) if sum(map(len, sequences)) >= MANY else [*chain.from_iterable(sequences)]


def positions_of(ids: Sequence[str], earlier: Mapping[str, int] = {}) -> Mapping[str, int]:
    """Each id's position. `earlier` has those of the first ids, and is left as it is."""
    if len(ids) == len(earlier):
        return earlier
    if isinstance(ids, Texts):
        return Positions(ids, earlier)
    return {**earlier, **{each: at for at, each in enumerate(ids[len(earlier) :], len(earlier))}}
