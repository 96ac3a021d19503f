"""Undoing the last import. Each row knows the import that wrote it, and what an import overwrites is kept."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
from more_itertools import chunked
from sqlalchemy import insert, select

from ddcf_core.db.database import MICROSECONDS, Queries, Session, as_json, new_revision
from ddcf_core.db.erasing import DROP_EMPTY_USERS
from ddcf_core.db.events import EVENT_SHAPE
from ddcf_core.db.items import StoredItem, absent, put_items
from ddcf_core.db.news import EVENT_KEY, event_marks, moving, rating_marks
from ddcf_core.db.scales import judge_anew
from ddcf_core.db.tables import undoable
from ddcf_core.errors import InputError
from ddcf_core.records.items import Item

KEPT = 10  # How many imports can be undone, one after the other.
CHUNK = 10_000
STATE = "rating, rated_at, dated, imported, import_number"
KEEP_RATINGS = f"""
    INSERT INTO replaced_ratings (user_id, item_id, replaced_by, {STATE})
    SELECT ratings.user_id, ratings.item_id, :import_number, {STATE}
    FROM (SELECT user_id, item_id FROM {{}}) AS pair CROSS JOIN ratings
    WHERE ratings.user_id = pair.user_id AND ratings.item_id = pair.item_id"""
RESTORE_RATINGS = f"""
    INSERT INTO ratings (user_id, item_id, {STATE})
    SELECT old.user_id, old.item_id, {STATE} FROM undone_ratings AS pair CROSS JOIN replaced_ratings AS old
    WHERE old.user_id = pair.user_id AND old.item_id = pair.item_id AND replaced_by = :undone"""
ITEMS_TO_RESTORE = """
    SELECT items.id, stored
    FROM items LEFT JOIN replaced_items AS old ON old.id = items.id AND replaced_by = :undone
    WHERE import_number = :undone"""
SAMPLE = """
    SELECT user_id, item_id FROM (
        SELECT user_id, item_id FROM ratings WHERE import_number = :number
        UNION ALL
        SELECT user_id, item_id FROM events WHERE import_number = :number AND user_id <> '') AS pairs
    ORDER BY random() LIMIT 20000"""
IN_USE = (
    "SELECT DISTINCT item_id FROM ratings WHERE rating IS NOT NULL UNION SELECT DISTINCT item_id FROM events"
)


class ImportRecord(NamedTuple):
    """An import, and how many rows it added or changed."""

    files: list[str]
    created_at: datetime
    ratings: int
    events: int
    items: int

    def __str__(self) -> str:
        counts = f"{self.ratings:,} ratings, {self.events:,} events, {self.items:,} items"
        names = ", ".join(self.files[:3]) + f" and {len(self.files) - 3} more" * (len(self.files) > 3)
        return f"{names} of {self.created_at:%Y-%m-%d %H:%M} UTC ({counts})"


class UndoingQueries(Queries):
    def undo_import(self, dry_run: bool = False) -> ImportRecord:
        """Undo the last import that changed something. What has been written live since stays."""
        with self._db.reading(patient=True) as session:
            if dry_run:
                return last_import(session)[1]
            try:
                self._db.begin_staging(session)
                with self._db.transaction(session, patient=True):
                    return undo(session)
            finally:
                session.connection.invalidate()  # Closing it discards the temporary tables.

    def import_samples(self, since: int, least: float) -> list[tuple[ImportRecord, list[tuple[str, str]]]]:
        """Each import after that revision with at least so many rows, and some of its users and items."""
        large = select(undoable).where(
            undoable.c.number > since, undoable.c.ratings + undoable.c.events >= least
        )
        with self._db.reading(patient=True) as session:
            return [
                (_record(row), [*map(tuple, session.run(SAMPLE, number=row.number))])
                for row in session.run(large.order_by(undoable.c.number.desc())).all()
            ]


def last_import(session: Session) -> tuple[int, ImportRecord]:
    row = session.run(select(undoable).order_by(undoable.c.number.desc())).first()
    if row is None:
        raise InputError(
            f"There is no import to undo. Only the last {KEPT} can be, and none from before the upgrade."
        )
    return row.number, _record(row)


def _record(row: Any) -> ImportRecord:
    _, files, created_at, *counts, _ = row
    return ImportRecord(files, datetime.fromtimestamp(created_at / MICROSECONDS, UTC), *counts)


def record_import(
    session: Session, files: Sequence[str], ratings: int, events: int, items: int, undated: bool
) -> None:
    number, received = session.given["import_number"], session.given["now"]
    session.run(insert(undoable).values((number, [*files], received, ratings, events, items, undated)))
    if oldest := session.value(f"SELECT number FROM undoable ORDER BY number DESC LIMIT 1 OFFSET {KEPT}"):
        _drop_record(session, oldest)


def keep_ratings(session: Session, source: str) -> None:
    """Keep the standing ratings of the pairs in this table, which the import is about to overwrite."""
    if session.has_any("ratings"):
        session.run(KEEP_RATINGS.format(source))


def keep_items(session: Session, old: Iterable[StoredItem]) -> None:
    number = session.given["import_number"]
    rows = [
        (number, stored.item.id, as_json([[*stored.item], *stored[1:]]))
        for stored in old
        if stored.import_number != number
    ]
    if rows:
        shape = {"replaced_by": "int8", "id": "text", "stored": "text"}
        session.database.append(session, "replaced_items", shape, [*zip(*rows, strict=True)])


def undo(session: Session) -> ImportRecord:
    session.given["undone"], record = last_import(session)
    for table, key in (("ratings", "user_id, item_id"), ("events", EVENT_KEY)):
        session.database.create_temporary(
            session, f"undone_{table}", {c: EVENT_SHAPE[c] for c in key.split(", ")}
        )
        session.run(f"INSERT INTO undone_{table} SELECT {key} FROM {table} WHERE import_number = :undone")
    session.database.analyse(session, "undone_ratings", "undone_events")
    with moving(session, rating_marks("undone_ratings"), event_marks("undone_events")):
        session.run("DELETE FROM ratings WHERE import_number = :undone")
        session.run("DELETE FROM events WHERE import_number = :undone")
        session.run(RESTORE_RATINGS)
    theirs = "id IN (SELECT user_id FROM undone_ratings UNION SELECT user_id FROM undone_events)"
    session.run(f"UPDATE users SET revision = :revision WHERE {theirs}", revision=new_revision())
    session.run(DROP_EMPTY_USERS.format(theirs))
    _restore_items(session)
    session.run("DELETE FROM imports WHERE number >= :undone")
    _drop_record(session, session.given["undone"])
    judge_anew(session)
    return record


def _restore_items(session: Session) -> None:
    """An item that the import created goes, or only its description if it has got other rows since."""
    if not (rows := session.run(ITEMS_TO_RESTORE).all()):
        return
    in_use = set(session.run(IN_USE).scalars())
    for chunk in chunked(rows, CHUNK):
        restored = []
        for item_id, kept in chunk:
            fields, *origin = orjson.loads(kept) if kept else absent(item_id)
            item = Item(*fields)
            restored.append(
                StoredItem(item._replace(deleted=item.deleted and item_id not in in_use), *origin)
            )
        put_items(session, restored)


def _drop_record(session: Session, number: int) -> None:
    for table, column in (
        ("undoable", "number"),
        ("replaced_ratings", "replaced_by"),
        ("replaced_items", "replaced_by"),
    ):
        session.run(f"DELETE FROM {table} WHERE {column} = :number", number=number)
