"""What any arriving row brings about, live or from a file: its user and item exist.

A source is SQL for a table of arriving rows.
"""

import hashlib
from collections.abc import Iterable

import orjson

from ddcf_core.db.database import Session, as_json, new_revision
from ddcf_core.db.items import ADDED_AT, next_catalogue_revision, publish_catalogue_revision

ADD_ITEMS = f"""
    INSERT INTO items
        (id, title, folded_title, categories, hidden, deleted, revision, import_number, added_at)
    SELECT item_id, '', '', '[]', FALSE, FALSE, :revision, :import_number, {ADDED_AT}
    FROM (SELECT DISTINCT item_id FROM {{}} AS source) AS named
    WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = item_id AND NOT deleted) ORDER BY item_id
    ON CONFLICT (id) DO UPDATE SET
        deleted = FALSE, revision = excluded.revision, import_number = excluded.import_number"""
# A line of a trail is [the revision before a write, the one after it, its items], and the newest comes first.
# Any other change of a user breaks the chain, and so does cutting the last line short.
LONG_HISTORY = 500  # Rows. A shorter one is read again as quickly as it is updated.
TRAIL_LENGTH = 500  # Characters.
WRITTEN = """CASE WHEN (SELECT size FROM users WHERE id = user_id) >= :long
    THEN CAST({array_of}(item_id) AS text) END"""
REVISE_USERS = f"""
    INSERT INTO users (id, revision, size, trail)
    SELECT user_id, :revision, count(*), {{}} FROM {{}} AS source WHERE user_id <> '' GROUP BY user_id
    ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, size = users.size + excluded.size,
        trail = substr('[' || users.revision || ',' || excluded.revision || ',' || excluded.trail || ']\n'
            || coalesce(users.trail, ''), 1, {TRAIL_LENGTH})"""


def register(session: Session, source: str, live: bool = False) -> None:
    """Create the rows' items and users, and give the users a new revision.

    A `live` write changes nothing of its users but these rows' pairs, and leaves none of those empty.
    """
    catalogue = next_catalogue_revision(session)
    if session.change(ADD_ITEMS.format(source), revision=catalogue):
        publish_catalogue_revision(session, catalogue)
    revise = REVISE_USERS.format(WRITTEN if live else "NULL", source)
    session.change(revise, revision=new_revision(), long=LONG_HISTORY)


def items_between(trail: str, earlier: int, revision: int) -> list[str] | None:
    """The items that a user's trail names between two revisions, if it leads from the one to the other."""
    items: list[str] = []
    for before, after, written in map(orjson.loads, trail.split("\n")[:-1]):
        if after != revision:
            break
        items += written
        if (revision := before) == earlier:
            return items
    return None


def forgotten_times(session: Session, user_ids: Iterable[str]) -> dict[str, int]:
    """For those of these users that were forgotten, the time up to which their rows stay out."""
    users, any_forgotten = {*user_ids}, "SELECT deployment FROM state WHERE EXISTS (SELECT 1 FROM forgotten)"
    if not (users and (deployment := session.value(any_forgotten))):
        return {}
    ids = {digest_of(deployment, user_id): user_id for user_id in users}
    rows = session.rows(
        "SELECT digest, forgotten_at FROM forgotten WHERE digest {in_ids}", ids=as_json([*ids])
    )
    return {ids[digest]: when for digest, when in rows}


def digest_of(deployment: str, user_id: str) -> str:
    return hashlib.sha256(f"{deployment}:{user_id}".encode()).hexdigest()
