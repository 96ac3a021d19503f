"""An import's rows in temporary tables, where they block no one: each once, and only those that are new."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import orjson

from ddcf_core.arrays import Floats, Ints
from ddcf_core.db.arrivals import forgotten_times
from ddcf_core.db.database import MICROSECONDS, UNDATED, Columns, Session
from ddcf_core.db.events import EVENT_SHAPE, IS_KNOWN
from ddcf_core.db.news import EVENT_KEY, same_event
from ddcf_core.db.ratings import FILE, RATING_SHAPE
from ddcf_core.db.scales import check_scale
from ddcf_core.ratings import Ratings
from ddcf_core.records.events import NO_INTEREST, Events

CHUNK = 10_000
READ_RATINGS, READ_EVENTS = RATING_SHAPE | {"number": "int8"}, EVENT_SHAPE | {"file": "int8"}
# Each table's time, for which an undated row is older than any.
TIMES = {
    "new_ratings": f"CASE WHEN rated_at < {UNDATED} THEN rated_at ELSE 0 END",
    "new_events": "happened_at",
}

KEEP_NEWEST = """
    INSERT INTO new_ratings SELECT {first_of_pair} user_id, item_id, rating, rated_at FROM read_ratings
    ORDER BY user_id, item_id, rated_at DESC, number DESC"""
# The same event adds up within a file, and the first file that has it stands. SQLite takes twice as long
# over the plain form, and PostgreSQL cannot touch a row twice.
ADD_UP = f"""
    INSERT INTO new_events SELECT DISTINCT ON ({EVENT_KEY}) {EVENT_KEY}, sum(quantity), file FROM read_events
    GROUP BY {EVENT_KEY}, file ORDER BY {EVENT_KEY}, file"""
ADD_UP_EMBEDDED = f"""
    INSERT INTO new_events SELECT * FROM read_events ORDER BY user_id, item_id, file
    ON CONFLICT ({EVENT_KEY}) DO UPDATE SET quantity = quantity + excluded.quantity
    WHERE file = excluded.file"""
DROP_NO_NEWS = """
    DELETE FROM new_ratings AS excluded WHERE EXISTS (
        SELECT 1 FROM ratings
        WHERE ratings.user_id = excluded.user_id AND ratings.item_id = excluded.item_id AND {})"""
UNDATED_EVENTS = "events WHERE happened_at = 0 AND import_number = :earlier"
SAME_BUT_FOR_TIME = same_event("dated", "user_id, item_id, interest, kind, order_id, event_id")
ANY_STAYS_UNDATED = f"""
    SELECT 1 FROM {UNDATED_EVENTS} AND quantity * 0.999999 > (
        SELECT coalesce(sum(quantity), 0) FROM new_events AS dated
        WHERE {SAME_BUT_FOR_TIME} AND happened_at > 0) LIMIT 1"""
NOTE_UNDATED = f"INSERT INTO undated_events SELECT {EVENT_KEY}, quantity FROM {UNDATED_EVENTS}"
EVERYONE = "SELECT DISTINCT user_id FROM new_ratings UNION SELECT DISTINCT user_id FROM new_events"
DROP_DELETED = """
    DELETE FROM {table} AS arriving WHERE EXISTS (
        SELECT 1 FROM deletions
        WHERE user_id = {user} AND item_id = arriving.item_id AND deleted_at >= {time})"""
DROP_FORGOTTEN = """
    DELETE FROM {table} AS arriving WHERE EXISTS (
        SELECT 1 FROM cutoffs WHERE user_id = arriving.user_id AND cutoff >= {time})"""


class Staged:
    """Fills the tables `new_ratings` and `new_events`, and counts the rows that it drops from them."""

    def __init__(self, session: Session, batches: Iterable[Ratings | Events]) -> None:
        self._session, database = session, session.database
        database.begin_staging(session)
        database.create_temporary(session, "read_ratings", READ_RATINGS)
        database.create_temporary(session, "read_events", READ_EVENTS)
        database.create_temporary(session, "new_ratings", RATING_SHAPE, key="user_id, item_id")
        database.create_temporary(session, "new_events", READ_EVENTS, key=EVENT_KEY)
        database.create_temporary(session, "undated_events", EVENT_SHAPE)
        self.is_undated = True  # Whether no event has a time.
        digest, rows = hashlib.sha256(), 0
        for batch in batches:
            if isinstance(batch, Events):
                database.append(session, "read_events", READ_EVENTS, _event_columns(batch))
                self.is_undated &= bool(np.isnan(batch.times).all())
            else:
                columns = _rating_columns(batch)
                digest.update(orjson.dumps(columns))
                numbers = range(rows, rows := rows + len(batch))
                database.append(session, "read_ratings", READ_RATINGS, [*columns, numbers])
        self.digest = digest.hexdigest()
        session.run(ADD_UP_EMBEDDED if database.embedded else ADD_UP)
        self.events: int = session.value("SELECT count(*) FROM new_events")
        self.pairs = session.change(KEEP_NEWEST)
        self.deleted = self.forgotten = 0
        database.analyse(session, *TIMES)

    def sift(self, any_scale: bool) -> None:
        """Drop what is known: the bulk of a repeated import, for which no live write should wait."""
        session = self._session
        if self.pairs and session.has_any("ratings"):
            # The very same ratings again are no news, even if another file has come in between.
            is_replay = session.value("SELECT 1 FROM imports WHERE digest = :digest", digest=self.digest)
            if not (any_scale or is_replay):
                check_scale(session, "new_ratings")
            no_news = "TRUE" if is_replay else f"NOT ({FILE.is_news()})"
            self.deleted += session.change(DROP_NO_NEWS.format(f"ratings.rating IS NULL AND {no_news}"))
            session.run(DROP_NO_NEWS.format(no_news))
        if self.events and session.has_any("events"):
            self._find_undated()
            has_time_now = "event_id <> '' AND event_id IN (SELECT event_id FROM undated_events)"
            session.run(f"DELETE FROM new_events AS arriving WHERE {IS_KNOWN} AND NOT ({has_time_now})")

    def _find_undated(self) -> None:
        """Fill `undated_events` with those of each earlier import that this one has all of, with times."""
        session = self._session
        if self.is_undated:
            return
        for earlier in session.run("SELECT number FROM undoable WHERE undated").scalars().all():
            if not session.value(ANY_STAYS_UNDATED, earlier=earlier):
                session.run(NOTE_UNDATED, earlier=earlier)

    def drop_erased(self) -> None:
        """Drop the rows that are not provably newer than a deletion, or than their user's forgetting."""
        session = self._session
        if session.has_any("deletions"):
            for table, user in (
                ("new_ratings", "''"),
                ("new_events", "''"),
                ("new_events", "arriving.user_id"),
            ):
                self.deleted += session.change(DROP_DELETED.format(table=table, user=user, time=TIMES[table]))
        if session.has_any("forgotten"):
            shape = {"user_id": "text", "cutoff": "int8"}
            session.database.create_temporary(session, "cutoffs", shape, key="user_id")
            for part in session.stream(EVERYONE, CHUNK):
                cutoffs = forgotten_times(session, [user_id for (user_id,) in part])
                session.database.append(session, "cutoffs", shape, [[*cutoffs], [*cutoffs.values()]])
            if session.has_any("cutoffs"):
                for table, time in TIMES.items():
                    self.forgotten += session.change(DROP_FORGOTTEN.format(table=table, time=time))


def _rating_columns(batch: Ratings) -> Columns:
    users, items = _spelt(batch.user_ids, batch.users), _spelt(batch.item_ids, batch.items)
    return [users, items, _as_written(batch.values).tolist(), _microseconds(batch.times, UNDATED)]


def _event_columns(batch: Events) -> Columns:
    def texts(cells: Sequence[str | None] | None) -> list[str]:
        return [""] * len(batch) if cells is None else [cell or "" for cell in cells]

    return [
        _spelt([*batch.user_ids, ""], batch.users),  # A guest's index, −1, picks the last.
        _spelt(batch.item_ids, batch.items),
        _spelt([int(kind not in NO_INTEREST) for kind in batch.kinds], batch.kind),
        _microseconds(batch.times, 0),
        _spelt(batch.kinds, batch.kind),
        texts(batch.order_ids),
        texts(batch.event_ids),
        batch.quantities.tolist(),
        [batch.file] * len(batch),
    ]


def _spelt(vocabulary: Sequence[Any], indices: Ints) -> Any:
    return np.array(vocabulary, dtype=object)[indices].tolist()


def _microseconds(times: Floats, undated: int) -> Any:
    return np.where(np.isnan(times), undated, np.round(times * MICROSECONDS)).astype(np.int64).tolist()


def _as_written(values: Floats) -> Floats:
    """Widen float32 by way of its shortest decimal, so that 4.1 does not become 4.099999904632568."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[inverse]
