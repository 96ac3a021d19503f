"""What people do, in memory. An event is a fact: it is added, and nothing replaces it.

Times are epoch seconds. An event from a file without times is stored with the time 0.
"""

from __future__ import annotations

import time
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from ddcf_core.ratings import Ratings

DISLIKE, RETURN, IMPRESSION = "dislike", "return", "impression"
NO_INTEREST = frozenset({DISLIKE, RETURN, IMPRESSION})  # Every other kind is interest.
RATING = ""  # The kind of a rating's row in a Log.
GUEST = -1  # In a column of users.


class Event(NamedTuple):
    user_id: str | None  # None is a guest.
    item_id: str
    kind: str
    time: float | None = None  # None means now; on a stored event, that it has no time.
    quantity: float = 1
    order_id: str | None = None
    event_id: str | None = None
    list_id: str | None = None


@dataclass(frozen=True)
class Events:
    """Rows of one file, as columns. The same event may come again, in this batch or another."""

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    kinds: Sequence[str]
    users: Ints  # indices into user_ids, or GUEST
    items: Ints  # indices into item_ids
    kind: Ints  # indices into kinds
    times: Floats  # NaN where there is none
    quantities: Floats  # float64, positive
    order_ids: Sequence[str | None] | None = None  # one for each row
    event_ids: Sequence[str | None] | None = None  # one for each row
    file: int = 0  # The same event adds up within a file. In a later file, it is known.

    def __len__(self) -> int:
        return len(self.items)

    @classmethod
    def of(cls, events: Sequence[Event], file: int = 0) -> Self:
        """Some events as a batch, in which None is no time."""
        user_ids, users = numbered([event.user_id for event in events])
        item_ids, items = numbered([event.item_id for event in events])
        kinds, kind = numbered([event.kind for event in events])
        times = np.array([event.time for event in events], np.float64)
        quantities = np.array([event.quantity for event in events], np.float64)
        order_ids, event_ids = [event.order_id for event in events], [event.event_id for event in events]
        return cls(
            user_ids, item_ids, kinds, users, items, kind, times, quantities, order_ids, event_ids, file
        )


class Activity(NamedTuple):
    """One person's events, in any order. A row sums up some events of one item and kind.

    The store gives one row for each item and kind, but there may be several.
    """

    item_ids: Sequence[str] = ()
    kinds: Sequence[str] = ()
    days: Sequence[int] = ()  # On how many distinct UTC days.
    quantities: Sequence[float] = ()
    firsts: Sequence[float] = ()
    lasts: Sequence[float] = ()

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        """A row for each event."""
        now = time.time()
        timed = ((event, now if event.time is None else event.time) for event in events)
        return cls(*zip(*[(e.item_id, e.kind, 1, e.quantity, at, at) for e, at in timed], strict=True))


NO_ACTIVITY = Activity()


class News(NamedTuple):
    """The marks that one transaction moved, in any order.

    A mark is one person's standing interest in an item: a user's rating of it, a user's latest interest
    event of it, or a guest's interest event.
    """

    item_ids: Sequence[str]
    times: Floats
    ratings: Floats  # NaN for an event's mark.
    signs: Ints  # +1 for a mark that is set, −1 for one that is replaced or removed.


@dataclass(frozen=True)
class Log:
    """Every rating and event as of one moment, sorted by user, item, kind and time.

    Events from `since` on are a row each. Older ones are summed up as in Activity; those of guests by item,
    kind and day, with `days` holding their number.
    """

    user_ids: Sequence[str]  # Each vocabulary is sorted, so RATING is the first kind, if it is there.
    item_ids: Sequence[str]
    kinds: Sequence[str]
    users: Ints  # int32 indices into user_ids, or GUEST
    items: Ints  # int32 indices into item_ids
    kind: Ints  # int32 indices into kinds
    amounts: Floats  # float32: the rating, or the total quantity
    days: Ints  # int32
    firsts: Floats  # float64
    lasts: Floats  # float64
    since: float = -np.inf
    news: int = 0  # The revision of the last news that it holds.
    orders: Ints | None = None  # uint32, as `order_keys` gives them; None if no row is part of an order

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: Mask | Ints) -> Self:
        """Some of the rows, with the same vocabularies."""
        columns = ("users", "items", "kind", "amounts", "days", "firsts", "lasts")
        orders = None if self.orders is None else self.orders[rows]
        return replace(self, **{name: getattr(self, name)[rows] for name in columns}, orders=orders)

    def in_order(self) -> Self:
        """The one form of these rows, whatever their order and their vocabularies'."""
        user_ids, users = _sorted(self.user_ids, self.users)
        item_ids, items = _sorted(self.item_ids, self.items)
        kinds, kind = _sorted(self.kinds, self.kind)
        keys = ((users + np.int64(1)) * len(item_ids) + items) * len(kinds) + kind
        log = replace(
            self, user_ids=user_ids, item_ids=item_ids, kinds=kinds, users=users, items=items, kind=kind
        )
        if self.orders is None or not self.orders.any():
            return replace(log, orders=None).take(np.lexsort((self.amounts, self.lasts, keys)))
        return log.take(np.lexsort((self.orders, self.amounts, self.lasts, keys)))

    @classmethod
    def of(cls, ratings: Ratings | None = None, batches: Iterable[Events] = ()) -> Self:
        """The log of an empty store after importing these. `ratings` has each pair once."""
        parts = [*batches]
        rows = [_added_up(parts)] if parts else []
        orders = order_keys(rows[0].order_ids or () if rows else ())
        if ratings is not None:
            kind = np.zeros(len(ratings), np.int32)
            ids = ratings.user_ids, ratings.item_ids, [RATING]
            rows.append(Events(*ids, ratings.users, ratings.items, kind, ratings.times, ratings.values))
        all_ = _joined(rows or [Events.of([])])
        columns = all_.users, all_.items, all_.kind, all_.quantities.astype(np.float32)
        days, orders = np.ones(len(all_), np.int32), np.pad(orders, (0, len(all_) - len(orders)))
        log = cls(all_.user_ids, all_.item_ids, all_.kinds, *columns, days, all_.times, all_.times)
        return replace(log, orders=orders).in_order()


def order_keys(order_ids: Iterable[str | None]) -> Ints:
    """A checksum of each id, or 0 for none. With the user and the day, it tells orders apart in 4 bytes."""
    return np.array([zlib.crc32((order_id or "").encode()) for order_id in order_ids], np.uint32)


def numbered(names: Sequence[str | None]) -> tuple[list[str], Ints]:
    """The distinct names, and each one's index among them: −1 for None or an empty name."""
    distinct = [name for name in dict.fromkeys(names) if name]
    indices: dict[str | None, int] = {name: index for index, name in enumerate(distinct)}
    return distinct, np.fromiter(map(indices.get, names, repeat(-1)), np.int32, len(names))


def _sorted(names: Sequence[str], indices: Ints) -> tuple[list[str], Ints]:
    """The names in use, sorted and each once, and the indices into those. −1 stays."""
    used = np.flatnonzero(np.bincount(indices + 1)[1:]).tolist()
    distinct = sorted({names[index] for index in used})
    ranks = {name: rank for rank, name in enumerate(distinct)}
    moved = np.full(len(names) + 1, -1, np.int32)
    moved[used] = [ranks[names[index]] for index in used]
    return distinct, moved[indices]


def _joined(parts: Sequence[Events]) -> Events:
    """One batch of them all, without their orders and ids."""

    def column(vocabulary: str, name: str) -> tuple[list[str], Ints]:
        names: list[str] = []
        indices = []
        for part in parts:
            indices.append(np.where(getattr(part, name) < 0, -1, getattr(part, name) + len(names)))
            names += getattr(part, vocabulary)
        return _sorted(names, np.concatenate(indices))

    (user_ids, users), (item_ids, items) = column("user_ids", "users"), column("item_ids", "items")
    kinds, kind = column("kinds", "kind")
    times = np.nan_to_num(np.concatenate([part.times for part in parts]))
    quantities = np.concatenate([part.quantities for part in parts], dtype=np.float64)
    return Events(user_ids, item_ids, kinds, users, items, kind, times, quantities)


def _added_up(parts: Sequence[Events]) -> Events:
    """Each event once, with the quantities of its rows in the first file that has it."""
    rows = _joined(parts)
    (order_ids, orders), (_, ids) = (
        _sorted(*numbered([cell for part in parts for cell in getattr(part, name) or [None] * len(part)]))
        for name in ("order_ids", "event_ids")
    )
    files = np.repeat([part.file for part in parts], [len(part) for part in parts])
    keys = ids, orders, rows.kind, rows.times, rows.items, rows.users
    order = np.lexsort((files, *keys))
    is_new = np.any([np.diff(key[order], prepend=-2) != 0 for key in keys], axis=0)
    firsts, events = order[is_new], np.cumsum(is_new) - 1
    quantities = np.bincount(events, rows.quantities[order] * (files[order] == files[firsts][events]))
    kept = ids[firsts] < 0
    kept[np.unique(ids[firsts], return_index=True)[1]] = True
    columns = {name: getattr(rows, name)[firsts[kept]] for name in ("users", "items", "kind", "times")}
    named = [order_ids[at] if at >= 0 else None for at in orders[firsts[kept]].tolist()]
    return replace(rows, **columns, quantities=quantities[kept].astype(np.float64), order_ids=named)
