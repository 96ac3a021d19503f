"""Some people's rows as a Log in a model's positions: from histories, or straight from the store's JSON.

Items without a position come after those that have one, and the log's `item_ids` names only them.
"""

import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
import orjson
from more_itertools import chunked
from numpy.typing import NDArray

from ddcf_core.arrays import Ints
from ddcf_core.ratings import History, Packed
from ddcf_core.records.clock import MICROSECONDS
from ddcf_core.records.events import RATING, Log, numbered
from ddcf_core.records.scanning import distinct, find, scan

STRING = re.compile(rb'"(?:[^"\\]|\\.)*"')
PART = 10_000  # A large vocabulary is not held as strings, so its ids are taken so many at a time.
SEED = secrets.randbits(63)  # Strings are told apart by hashes of 64 bits, which nobody can aim at.


def log_of(histories: Sequence[History], positions: Mapping[str, int], undated: float) -> Log:
    """Ratings without times get the time `undated`."""
    item_ids, values, times, user_ids, activities = zip(*histories, strict=True)
    event_ids, kinds, days, quantities, firsts, lasts = zip(*activities, strict=True)
    dates = [[undated] * len(ids) if own is None else own for ids, own in zip(item_ids, times, strict=True)]
    ids, rated = [*chain(*item_ids, *event_ids)], sum(map(len, item_ids))

    def column(of_ratings: Iterable[Any], of_events: Iterable[Any], dtype: type) -> NDArray[Any]:
        return np.fromiter(chain(*of_ratings, *of_events), dtype, len(ids))

    outside, items = _located(ids, positions)
    names, numbers = numbered([*chain(*kinds)])
    return Log(
        [user_id or "" for user_id in user_ids],
        outside,
        [RATING, *names],
        np.tile(np.arange(len(histories), dtype=np.int32), 2).repeat([*map(len, item_ids + event_ids)]),
        items,
        np.append(np.zeros(rated, np.int32), numbers + 1),
        column(values, quantities, np.float32),
        column([repeat(1, rated)], days, np.int32),
        column(dates, firsts, float),
        column(dates, lasts, float),
    )


def _located(ids: Sequence[str], positions: Mapping[str, int]) -> tuple[list[str], Ints]:
    """The distinct ids that have no position, and each id's own or one after the last."""
    items = np.fromiter(map(positions.get, ids, repeat(-1)), np.int32, len(ids))
    unknown = (items < 0).nonzero()[0]
    outside, numbers = numbered([ids[row] for row in unknown.tolist()])
    items[unknown] = len(positions) + numbers
    return outside, items


class Unpacker:
    """Reads stored rows without a Python object for each cell, which would cost as much as the query."""

    def __init__(self, positions: Mapping[str, int]) -> None:
        self._positions = positions

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """The hash of the id at each position, and a table to find them by."""
        text = b"".join(orjson.dumps([ids]) for ids in chunked(self._positions, PART))
        hashes = scan(np.frombuffer(text, np.uint8), SEED, 1)[1].view(np.int64)[0, : len(self._positions)]
        return hashes, distinct(hashes)[0]

    def log_of(self, people: Sequence[Packed]) -> Log:
        user_ids, ratings, events = zip(*people, strict=True)
        text = "".join(chain(ratings, events)).encode()
        values, cells, offsets = scan(np.frombuffer(text, np.uint8), SEED, 6)
        rows, words = len(values), cells.view(np.int64)
        amounts, lasts = cells[1, :rows].astype(np.float32), cells[2, :rows] / MICROSECONDS

        def named(column: int, some: Ints | slice) -> tuple[list[str], Ints]:
            _, firsts, numbers = distinct(words[column, some])
            found = (STRING.match(text, at) for at in offsets[column, some][firsts].tolist())
            return [orjson.loads(string[0]) for string in found if string], numbers

        items, outside = find(*self._index, words[0, :rows]), list[str]()
        if len(unknown := (items < 0).nonzero()[0]):
            ids, numbers = named(0, unknown)  # A known id may be among them, if it is escaped in another way.
            outside, found = _located(ids, self._positions)
            items[unknown] = found[numbers]

        kinds, kind, days, firsts = [RATING], np.zeros(rows, np.int32), np.ones(rows, np.int32), lasts
        if (first := int(values.searchsorted(np.int32(len(people))))) < rows:
            names, numbers = named(3, slice(first, rows))
            kinds = [RATING] * (first > 0) + names
            kind[first:] = numbers + (first > 0)
            if len(sums := cells[5, :rows].nonzero()[0]):
                firsts = lasts.copy()
                firsts[sums], days[sums] = cells[4, sums] / MICROSECONDS, cells[5, sums]
        users = values % len(people)
        return Log(user_ids, outside, kinds, users, items, kind, amounts, days, firsts, lasts)
