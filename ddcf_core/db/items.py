"""The catalogue."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Text, and_, bindparam, cast, func, or_, select, text
from sqlalchemy.types import NullType

from ddcf_core.db.database import Queries, Session, as_json, now
from ddcf_core.db.tables import items
from ddcf_core.records.items import Item, ItemEdit
from ddcf_core.text.folding import fold

COLUMNS = """id, title, CAST(categories AS text), hidden, deleted, description, CAST(attributes AS text),
    created_at, added_at"""
ALL = f"SELECT {COLUMNS} FROM items ORDER BY position"
# Only positions are sorted, and SQLite keeps to the index of revisions.
CHANGED = f"""
    SELECT {COLUMNS} FROM items
    WHERE position IN (SELECT position FROM items WHERE revision > :since) ORDER BY position"""
ITEMS_PER_READ = 2_000
PLAIN = re.compile("[A-Za-z0-9 ]*")
WRITTEN = (*Item._fields[:-1], "folded_title", "imported", "import_number", "revision")
# The stock that a deployment opens with is not new, so only later items get the time of their revision.
ADDED_AT = "(SELECT :revision / 1e6 FROM state WHERE active_model IS NOT NULL)"
PUT = f"""
    INSERT INTO items ({", ".join(WRITTEN)}, added_at)
    VALUES ({", ".join(f":{name}" for name in WRITTEN)}, {ADDED_AT})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in WRITTEN[1:])}"""


class StoredItem(NamedTuple):
    item: Item
    imported: int | None = None  # A digest of what a file last said of it.
    import_number: int = 0


class ItemQueries(Queries):
    def changed_items(self, since: int = 0) -> tuple[int, Iterator[Item]]:
        """The catalogue's revision, and the items changed after `since`, in the order of their creation.

        Deleted items are included. A revision below `since` means that a backup was restored: start over.
        """

        def read() -> Iterator[Item]:
            with self._db.reading(patient=not since) as session:
                for part in session.stream(CHANGED if since else ALL, ITEMS_PER_READ, since=since):
                    yield from _items(part)

        # The revision comes first: a change between the two reads is then read again, not missed.
        [(revision,)] = self._db.fetch("SELECT catalogue FROM state")
        return revision, read()

    def items(self, since: int = 0) -> tuple[int, list[Item]]:
        """As `changed_items`, all in memory."""
        revision, changed = self.changed_items(since)
        return revision, [*changed]

    def items_by_id(self, item_ids: Iterable[str]) -> list[Item]:
        """Those that there are."""
        with self._db.reading() as session:
            return [item for item, *_ in stored_items(session, item_ids).values() if not item.deleted]

    def item(self, item_id: str) -> Item | None:
        with self._db.reading() as session:
            item = stored_item(session, item_id).item
        return None if item.deleted else item

    def titles(self, item_ids: Sequence[str]) -> dict[str, str]:
        return dict(self._db.fetch("SELECT id, title FROM items WHERE id {in_ids}", ids=as_json(item_ids)))

    def undescribed(self) -> tuple[int, str | None]:
        """How many items are known from their ratings and events alone, and the id of one."""
        bare = items.c.imported.is_(None) & (items.c.title == "") & ~items.c.deleted
        with self._db.reading() as session:
            count, example = session.run(select(func.count(), func.min(items.c.id)).where(bare)).one()
        return count, example

    def search_items(
        self,
        query: str,
        limit: int,
        offset: int = 0,
        *,
        categories: Sequence[str] = (),
        exclude: Sequence[str] = (),
        hidden: bool = False,
    ) -> list[Item]:
        """Items whose title holds all the words, however they are typed, or with that id; closest first.

        They are in any of the `categories`, if some are given. Hidden ones come only with `hidden`.
        """
        found = select(text(COLUMNS)).where(
            ~items.c.deleted, items.c.id.not_in([other for other in exclude if "\0" not in other])
        )
        if not hidden:
            found = found.where(~items.c.hidden)
        if categories:
            in_any = self._db.sql("EXISTS (SELECT 1 FROM {elements}(categories) WHERE value {in_ids})")
            if len(categories) == 1:  # Parsing lists is slow, and JSON leaves plain letters as they are.
                letters = max(PLAIN.findall(categories[0]), key=len)
                found = found.where(cast(items.c.categories, Text).contains(letters))
            found = found.where(in_any.bindparams(bindparam("ids", as_json(categories), NullType())))
        if query:
            matches, closeness = _search(query)
            found = found.where(matches).order_by(*(close.desc() for close in closeness))
            found = found.order_by(func.length(items.c.title), func.length(items.c.id))
        with self._db.reading() as session:
            rows = session.run(found.order_by(items.c.position).limit(limit).offset(offset))
            return [*_items(rows.all())]

    def edit_item(self, edit: ItemEdit, create: bool = True) -> tuple[Item, bool] | None:
        """Returns the item and whether it is new, or None if it is unknown and not to be created."""
        with self._db.writing() as session:
            old, imported, _ = stored_item(session, edit.id)
            if old.deleted and not create:
                return None
            if (new := old.edited(edit)).differs_from(old):
                put_items(session, [StoredItem(new, imported)])
        return new, old.deleted

    def edit_items(self, edits: Sequence[ItemEdit]) -> int:
        """Apply all of the edits, in order, or none. Returns how many items are new or changed."""
        with self._db.writing() as session:
            stored = stored_items(session, {edit.id for edit in edits})
            edited: dict[str, Item] = {}
            for edit in edits:
                if edit.id not in stored:
                    stored[edit.id] = absent(edit.id)
                edited[edit.id] = edited.get(edit.id, stored[edit.id].item).edited(edit)
            olds = ((new, stored[new.id]) for new in edited.values())
            changed = [StoredItem(new, old.imported) for new, old in olds if new.differs_from(old.item)]
            put_items(session, changed)
        return len(changed)


def absent(item_id: str) -> StoredItem:
    """An item that has never been is like a deleted one."""
    return StoredItem(Item(item_id, deleted=True))


def stored_item(session: Session, item_id: str) -> StoredItem:
    return stored_items(session, [item_id]).get(item_id, absent(item_id))


def stored_items(session: Session, ids: Iterable[str]) -> dict[str, StoredItem]:
    """Those of these items that have a row, deleted or not."""
    query = f"SELECT {COLUMNS}, imported, import_number FROM items WHERE id {{in_ids}}"
    rows = session.rows(query, ids=as_json([*ids]))
    return {item.id: StoredItem(item, *row[-2:]) for item, row in zip(_items(rows), rows, strict=True)}


def put_items(session: Session, rows: Sequence[StoredItem]) -> None:
    """Store whole items."""
    if not rows:
        return
    revision = next_catalogue_revision(session)
    values = [
        {
            **dict(zip(Item._fields, item, strict=True)),
            "categories": as_json(item.categories),
            "attributes": as_json(item.attributes),
            "folded_title": fold(item.title),
            "imported": imported,
            "import_number": number,
            "revision": revision,
        }
        for item, imported, number in rows
    ]
    session.driver.cursor().executemany(session.database.compiled(PUT), values)
    publish_catalogue_revision(session, revision)


def next_catalogue_revision(session: Session) -> int:
    """Follows the clock, so that the revisions lost by restoring a backup are not used again."""
    return max(now(), int(session.value("SELECT catalogue FROM state")) + 1)


def publish_catalogue_revision(session: Session, revision: int) -> None:
    session.change("UPDATE state SET catalogue = :revision", revision=revision)


def _search(query: str) -> tuple[ColumnElement[bool], list[ColumnElement[bool]]]:
    """What a hit must meet, and the signs of a close one, strongest first."""
    typed, folded, title = query.strip(), fold(query), items.c.folded_title
    small = typed.lower()  # An id lies between its spellings in capitals and in small letters.
    nearby = (items.c.id >= small.encode().upper().decode()) & (items.c.id <= small)
    same_id = nearby & (func.lower(items.c.id) == small)
    exact = [items.c.title == typed, items.c.id == query, same_id]
    untitled = (items.c.title == "") & items.c.id.icontains(typed, autoescape=True)
    if not folded:  # Nothing but signs.
        return or_(*exact, untitled, items.c.title.contains(typed, autoescape=True)), exact
    # The longest words say most, and a database takes only so many conditions.
    held = and_(*(title.contains(word) for word in sorted({*folded.split()}, key=len)[-20:]))
    # "spiderman" finds "Spider-Man". A few letters would span two words by chance, so those must lead.
    joined, letters = func.replace(title, " ", ""), folded.replace(" ", "")
    spanned = joined.contains(letters) if len(letters) > 5 else joined.startswith(letters)
    spaced = " " + title + " "
    close = [spaced.startswith(f" {folded} "), spaced.contains(f" {folded} "), joined.startswith(letters)]
    # Few titles have the longest word's letters in their order, and that is quick to rule out.
    likely = title.like(f"%{'%'.join(max(folded.split(), key=len)[:8])}%")
    matches = or_(and_(likely, or_(held, spanned)), *exact[1:], untitled)
    return matches, [*exact, title == folded, *close, held]


def _items(rows: Sequence[Sequence[Any]]) -> Iterator[Item]:
    """From rows that start with `COLUMNS`. Each column's JSON is parsed at once."""
    if not rows:
        return iter(())
    ids, titles, categories, hidden, deleted, descriptions, attributes, created, added, *_ = zip(
        *rows, strict=True
    )
    listed, named = (orjson.loads(f"[{','.join(column)}]") for column in (categories, attributes))
    flags = map(bool, hidden), map(bool, deleted)
    return map(Item, ids, titles, map(tuple, listed), *flags, descriptions, named, created, added)
