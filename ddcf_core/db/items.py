"""The catalogue."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, Text, and_, bindparam, cast, func, select, update
from sqlalchemy.types import NullType

from ddcf_core.db.database import Database, Queries, as_json, new_revision, now
from ddcf_core.db.tables import items, state
from ddcf_core.items import Item, ItemEdit

ITEMS = select(items.c.id, items.c.title, cast(items.c.categories, Text), items.c.hidden, items.c.deleted)
PUT = """
    INSERT INTO items (id, title, folded_title, categories, hidden, deleted, imported, revision)
    VALUES (:id, :title, :folded_title, :categories, :hidden, :deleted, :imported, :revision)
    ON CONFLICT (id) DO UPDATE SET title = excluded.title, folded_title = excluded.folded_title,
        categories = excluded.categories, hidden = excluded.hidden, deleted = excluded.deleted,
        imported = coalesce(excluded.imported, items.imported), revision = excluded.revision"""
# Probing each user's key spares every import a second index on the ratings.
REVISE_RATERS = """
    UPDATE users SET revision = :revision WHERE EXISTS (
        SELECT 1 FROM ratings WHERE user_id = users.id AND item_id = :item_id AND rating IS NOT NULL)"""
DELETE_RATINGS = """
    UPDATE ratings SET rating = NULL, dated = FALSE, rated_at = {greatest}(rated_at, :now)
    WHERE item_id = :item_id AND user_id IN (SELECT id FROM users WHERE revision = :revision)"""


class ItemQueries(Queries):
    def items(self, since: int = 0) -> tuple[int, list[Item]]:
        """The catalogue's revision, and the items changed after `since`, in the order of their creation.

        Deleted items are included. A revision below `since` means that a backup was restored: start over.
        """
        with self._db.reading(patient=not since) as connection:
            # The revision comes first: a change between the two reads is then read again, not missed.
            revision = connection.execute(select(state.c.catalogue)).scalar_one()
            # The "+ 0" keeps SQLite on the index of revisions instead of scanning in position order.
            changed = ITEMS.where(items.c.revision > since).order_by(items.c.position + 0)
            rows = connection.execute(changed if since else ITEMS.order_by(items.c.position))
            return revision, [_item(*row) for row in rows]

    def item(self, item_id: str) -> Item | None:
        with self._db.reading() as connection:
            return _find(connection, item_id)

    def titles(self, item_ids: Sequence[str]) -> dict[str, str]:
        return dict(self._db.fetch("SELECT id, title FROM items WHERE id {in_ids}", ids=as_json(item_ids)))

    def undescribed(self) -> tuple[int, str | None]:
        """How many items are known from their ratings alone, and the id of one."""
        bare = items.c.imported.is_(None) & (items.c.title == "") & ~items.c.deleted
        with self._db.reading() as connection:
            count, example = connection.execute(select(func.count(), func.min(items.c.id)).where(bare)).one()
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
        """Items whose title holds all the words, in any case or accent, closest first; or with that id.

        They are in any of the `categories`, if some are given. Hidden ones come only with `hidden`.
        """
        words = fold(query).split()
        title = items.c.folded_title
        found = ITEMS.where(~items.c.deleted, items.c.id.not_in(exclude))
        if not hidden:
            found = found.where(~items.c.hidden)
        if categories:
            in_any = self._db.sql("EXISTS (SELECT 1 FROM {elements}(categories) WHERE value {in_ids})")
            found = found.where(in_any.bindparams(bindparam("ids", as_json(categories), NullType())))
        if words:
            # The longest words say most, and a database takes only so many conditions.
            held = [title.contains(word, autoescape=True) for word in sorted({*words}, key=len)[-20:]]
            found = found.where(and_(*held) | (items.c.id == query))
            leads = title.startswith(" ".join(words), autoescape=True)
            found = found.order_by(leads.desc(), func.length(title))
        with self._db.reading() as connection:
            rows = connection.execute(found.order_by(items.c.position).limit(limit).offset(offset))
            return [_item(*row) for row in rows]

    def edit_item(
        self,
        item_id: str,
        title: str | None = None,
        categories: Sequence[str] | None = None,
        hidden: bool | None = None,
        create: bool = True,
    ) -> tuple[Item, bool] | None:
        """Set the given fields. Returns the item and whether it is new, or None if unknown and not made."""
        with self._db.writing() as connection:
            old = _find(connection, item_id)
            if not (old or create):
                return None
            new = (old or Item(item_id)).edited(ItemEdit(item_id, title, categories, hidden))
            if new != old:
                put_items(self._db, connection, [(new, None)])
        return new, old is None

    def delete_item(self, item_id: str) -> bool:
        """Delete the item and its ratings. Only a new rating or description brings it back."""
        with self._db.writing() as connection:
            if not _find(connection, item_id):
                return False
            put_items(self._db, connection, [(Item(item_id, deleted=True), None)])
            given = {"item_id": item_id, "revision": new_revision(), "now": now()}
            for template in (REVISE_RATERS, DELETE_RATINGS):
                connection.execute(self._db.sql(template), given)
        return True


def put_items(database: Database, connection: Connection, rows: Sequence[tuple[Item, int | None]]) -> None:
    """Store whole items, each with the digest of its row if it comes from a file."""
    revision = next_catalogue_revision(connection)
    values = [
        item._asdict()
        | {"folded_title": fold(item.title), "categories": as_json(item.categories)}
        | {"imported": digest, "revision": revision}
        for item, digest in rows
    ]
    connection.execute(database.sql(PUT), values)
    publish_catalogue_revision(connection, revision)


def stored_items(database: Database, connection: Connection, ids: list[str]) -> dict[str, tuple[Item, Any]]:
    """These items, deleted or not, each with the digest that put_items was last given."""
    query = ITEMS.add_columns(items.c.imported).where(database.sql("id {in_ids}"))
    return {row[0]: (_item(*row[:-1]), row[-1]) for row in connection.execute(query, {"ids": as_json(ids)})}


def next_catalogue_revision(connection: Connection) -> int:
    """Follows the clock, so that the revisions lost by restoring a backup are not used again."""
    return max(now(), int(connection.exec_driver_sql("SELECT catalogue FROM state").scalar_one()) + 1)


def publish_catalogue_revision(connection: Connection, revision: int) -> None:
    connection.execute(update(state).values(catalogue=revision))


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(c))


def _find(connection: Connection, item_id: str) -> Item | None:
    row = connection.execute(ITEMS.where(items.c.id == item_id, ~items.c.deleted)).first()
    return _item(*row) if row else None


def _item(item_id: str, title: str, categories: str, hidden: bool, deleted: bool) -> Item:
    return Item(item_id, title, tuple(orjson.loads(categories)), hidden, deleted)
