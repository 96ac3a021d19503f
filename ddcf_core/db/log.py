"""All that training reads, as of one moment."""

import math
from array import array
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from ddcf_core.db.database import MICROSECONDS, STORED_DAY, Queries, Session, packed, unpacked
from ddcf_core.db.news import LAST_IMPORT, RATED_AT, listen
from ddcf_core.db.users import SUMS, THEIR_RATINGS
from ddcf_core.records.events import GUEST, RATING, Log, order_keys

RECENT_EVENTS = 2_000_000  # Older ones are summed up, so that memory does not follow the log's length.

# Each query gives the rows of one user, or the guests' rows of one item, as one value.
RATINGS = (
    f"SELECT id, {packed(f'item_id, rating, {RATED_AT}', THEIR_RATINGS, '{by_item}')} FROM users ORDER BY id"
)
OF_USER, OF_GUESTS = "user_id = users.id", "user_id = '' AND item_id = items.id"
RECENT = "item_id, quantity, happened_at, kind, order_id"
OLD = "item_id, quantity, last, kind, days, first"
OLD_OF_USER = f"""(
    SELECT item_id, kind, count(DISTINCT happened_at / {STORED_DAY}) AS days, {SUMS} FROM events
    WHERE {OF_USER} AND happened_at < :since GROUP BY item_id, kind) AS old"""
OLD_OF_GUESTS = f"""(
    SELECT item_id, kind, count(*) AS days, {SUMS} FROM events
    WHERE {OF_GUESTS} AND happened_at < :since GROUP BY item_id, kind, happened_at / {STORED_DAY}) AS old"""
RECENT_QUERIES = [
    f"SELECT id, {packed(RECENT, f'events WHERE {OF_USER} AND happened_at >= :since')} FROM users",
    f"SELECT '', {packed(RECENT, f'events WHERE {OF_GUESTS} AND happened_at >= :since')} FROM items",
]
OLD_QUERIES = [
    f"SELECT id, {packed(OLD, OLD_OF_USER)} FROM users",
    f"SELECT '', {packed(OLD, OLD_OF_GUESTS)} FROM items",
]


class Rows:
    """The columns of a log, growing user by user."""

    def __init__(self) -> None:
        self.user_ids, self.item_ids, self.kinds = (defaultdict[str, int](count().__next__) for _ in range(3))
        self.users, self.items, self.kind, self.days = (array("i") for _ in range(4))
        self.amounts, self.firsts, self.lasts = array("f"), array("q"), array("q")
        self.orders = array("I")

    def read(self, session: Session, query: str, **given: int) -> None:
        for part in session.stream(query, 200, **given):
            for user_id, rows in part:
                self._add(user_id, *unpacked(rows))

    def _add(
        self, user_id: str, items: list[str], amounts: list[float], lasts: list[int], *rest: list[Any]
    ) -> None:
        """Events go on with their kinds, and then their orders or, if summed, their days and first times."""
        if not items:
            return
        self.users += array("i", [self.user_ids[user_id] if user_id else GUEST]) * len(items)
        self.items.fromlist([self.item_ids[item] for item in items])
        self.kind += (
            array("i", [self.kinds[kind] for kind in rest[0]])
            if rest
            else array("i", [self.kinds[RATING]]) * len(items)
        )
        self.amounts.fromlist(amounts)
        self.lasts.fromlist(lasts)
        self.days += array("i", rest[1]) if rest[2:] else array("i", [1]) * len(items)
        self.firsts.fromlist(rest[2] if rest[2:] else lasts)
        ordered = len(rest) == 2 and any(rest[1])
        self.orders.frombytes(order_keys(rest[1]).tobytes() if ordered else bytes(4 * len(items)))

    def log(self, since: float = -math.inf, news: int = 0) -> Log:
        users, items, kind, amounts, days = map(
            np.asarray, (self.users, self.items, self.kind, self.amounts, self.days)
        )
        firsts, lasts = (np.asarray(times) / MICROSECONDS for times in (self.firsts, self.lasts))
        ids = [*self.user_ids], [*self.item_ids], [*self.kinds]
        return Log(
            *ids, users, items, kind, amounts, days, firsts, lasts, since, news, np.asarray(self.orders)
        )


class LogQueries(Queries):
    def load_log(self, recent: int = RECENT_EVENTS) -> Log:
        """The same stored data gives the same arrays, in either database. News is written from now on."""
        if not self._db.fetch("SELECT news FROM state")[0][0]:
            with self._db.writing(patient=True) as session:
                listen(session, session.value(f"SELECT {LAST_IMPORT}"))  # So that it does not pass for news.
        rows = Rows()
        with self._db.snapshot() as session:
            news = session.value("SELECT news FROM state")
            rows.read(session, RATINGS)
            total, since = session.value("SELECT count(*) FROM events"), 0
            if total > recent:
                newest_old = "SELECT happened_at FROM events ORDER BY happened_at DESC LIMIT 1 OFFSET :recent"
                since = session.value(newest_old, recent=recent) + 1
            for query in RECENT_QUERIES * bool(total) + OLD_QUERIES * bool(since):
                rows.read(session, query, since=since)
        log = rows.log(since / MICROSECONDS if since else -math.inf, news)
        del rows
        return log.in_order()
