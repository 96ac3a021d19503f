"""Imports: staged on the side for as long as reading takes, then stored in one short transaction."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import orjson
from more_itertools import chunked

from ddcf_core.db.arrivals import register
from ddcf_core.db.database import Queries, Session
from ddcf_core.db.events import store_events
from ddcf_core.db.items import StoredItem, absent, put_items, stored_items
from ddcf_core.db.news import EVENT_KEY, event_marks, moving
from ddcf_core.db.ratings import FILE, store_ratings
from ddcf_core.db.scales import judge_anew, range_of, set_range, stored_range
from ddcf_core.db.staging import Staged
from ddcf_core.db.undoing import ImportRecord, keep_items, keep_ratings, last_import, record_import, undo
from ddcf_core.errors import InputError
from ddcf_core.ratings import Ratings
from ddcf_core.records.events import Events
from ddcf_core.records.items import Item, ItemEdit

CHUNK = 10_000
NOTE_RATINGS = "INSERT INTO imports VALUES (:digest, :import_number) ON CONFLICT DO NOTHING"


class Imported(NamedTuple):
    ratings: int = 0  # New or changed.
    known: int = 0  # Ratings and events that were there, or are older than the standing rating.
    forgotten: int = 0  # Skipped, as their users were forgotten or merged into others.
    items: int = 0  # New or changed by their descriptions.
    events: int = 0  # New.
    deleted: int = 0  # Skipped, as they are not provably newer than a deletion.
    pairs: int = 0  # The distinct pairs among the ratings read.
    retimed: int = 0  # Stored events without times, in whose place the same with times came.
    replaced: ImportRecord | None = None


class ImportQueries(Queries):
    def import_data(
        self,
        batches: Iterable[Ratings | Events] = (),
        items: Iterable[ItemEdit] = (),
        any_scale: bool = False,
        *,
        titles: Mapping[str, str] | None = None,
        files: Sequence[str] = (),
        replace: bool = False,
        dry_run: bool = False,
    ) -> Imported:
        """Store everything or nothing. In the batches, NaN stands for "no time", and rows may repeat.

        `items` and `titles` are read after the batches; the latter are for items that have none.
        `replace` first undoes the last import, which must share a name with `files`.
        """
        with self._db.reading(patient=True) as session:
            try:
                staged = Staged(session, batches)
                edits = defaultdict(list)
                for edit in items:
                    edits[edit.id].append(edit)
                if not replace:
                    staged.sift(any_scale)
                with self._db.transaction(session, patient=True):
                    replaced = None
                    if replace:
                        replaced = _undo_earlier(session, files)
                        staged.sift(any_scale)
                    imported = _store(session, staged, edits, titles or {}, files)
                    if dry_run:
                        session.driver.rollback()
            finally:
                session.connection.invalidate()  # Closing it discards the temporary tables.
        return imported._replace(replaced=replaced)


def _undo_earlier(session: Session, files: Sequence[str]) -> ImportRecord:
    _, last = last_import(session)
    if set(files).isdisjoint(last.files):
        raise InputError(
            f"The last import was of other files, {last}, so nothing was replaced. "
            "To undo it all the same, run `ddcf undo-import` first."
        )
    return undo(session)


def _store(
    session: Session,
    staged: Staged,
    edits: Mapping[str, list[ItemEdit]],
    titles: Mapping[str, str],
    files: Sequence[str],
) -> Imported:
    last = session.value("SELECT max(number) FROM undoable") or 0
    session.given["import_number"] = max(session.given["now"], last + 1)
    staged.drop_erased()
    items = _store_items(session, edits)
    ratings = events = retimed = 0
    if staged.pairs:
        keep_ratings(session, "new_ratings")
        ratings = store_ratings(session, FILE, "new_ratings")
        session.run(NOTE_RATINGS, digest=staged.digest)
        if known := stored_range(session):
            set_range(session, range_of(session, "new_ratings", known))
        else:
            judge_anew(session)
    if staged.events:
        retimed = _drop_undated(session)
        with moving(session, event_marks("new_events")):
            events = store_events(session, "new_events")
    items += _fill_titles(session, titles)
    if ratings or events or items:
        record_import(session, files, ratings, events, items, undated=bool(events) and staged.is_undated)
        session.database.analyse(session, "ratings", "events", "users", "items")
    known_rows = staged.pairs + staged.events - ratings - events - staged.forgotten - staged.deleted
    return Imported(
        ratings, known_rows, staged.forgotten, items, events, staged.deleted, staged.pairs, retimed
    )


def _drop_undated(session: Session) -> int:
    """Make way for the same events with their times."""
    if not session.has_any("undated_events"):
        return 0
    register(session, "undated_events")
    with moving(session, event_marks("undated_events")):
        return session.change(
            f"DELETE FROM events WHERE ({EVENT_KEY}) IN (SELECT {EVENT_KEY} FROM undated_events)"
        )


def _store_items(session: Session, edits: Mapping[str, list[ItemEdit]]) -> int:
    """What files have said of an item before is passed over, so that live edits and deletions stay."""
    changed = 0
    for chunk in chunked(edits, CHUNK):
        stored, news = stored_items(session, chunk), []
        for item_id in chunk:
            old, said = stored.get(item_id) or absent(item_id), edits[item_id]
            if (digest := _digest(said)) == old.imported:
                continue
            new = reduce(Item.edited, _unsaid(said, old), old.item)
            is_changed = new.differs_from(old.item)
            number = session.given["import_number"] if is_changed else old.import_number
            news.append(StoredItem(new, digest, number))
            changed += is_changed
        _put(session, stored, news)
    return changed


def _unsaid(edits: Sequence[ItemEdit], old: StoredItem) -> Sequence[ItemEdit]:
    """A row that has only gained attributes, which the first release passed over, says just those."""
    if old.imported != _digest([ItemEdit(*edit[:4]) for edit in edits]):
        return edits
    return [] if old.item.deleted else [ItemEdit(edit.id, None, None, None, *edit[4:]) for edit in edits]


def _fill_titles(session: Session, titles: Mapping[str, str]) -> int:
    changed = 0
    for chunk in chunked(titles, CHUNK):
        stored = stored_items(session, chunk)
        news = [
            StoredItem(item._replace(title=titles[item.id]), digest, session.given["import_number"])
            for item, digest, _ in stored.values()
            if titles[item.id] and not (item.title or item.deleted)
        ]
        _put(session, stored, news)
        changed += len(news)
    return changed


def _put(session: Session, stored: Mapping[str, StoredItem], news: Sequence[StoredItem]) -> None:
    ours = (new.item.id for new in news if new.import_number == session.given["import_number"])
    keep_items(session, [stored[item_id] for item_id in ours if item_id in stored])
    put_items(session, news)


def _digest(edits: Sequence[ItemEdit]) -> int:
    """Without the later fields, an edit has the digest that the first release stored."""
    fields = [field for edit in edits for field in (edit if any(edit[4:]) else edit[:4])]
    return int.from_bytes(hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).digest()[:7])
