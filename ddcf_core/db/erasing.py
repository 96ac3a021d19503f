"""All that takes rows away: deleting, forgetting, merging one user into another, and pruning."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from ddcf_core.db.arrivals import digest_of, register
from ddcf_core.db.database import MICROSECONDS, Queries, Session, new_revision
from ddcf_core.db.events import EVENT_SHAPE
from ddcf_core.db.experiments import bequeath, withdraw
from ddcf_core.db.items import absent, put_items, stored_item
from ddcf_core.db.news import EVENT_KEY, RATED_AT, event_marks, moving, rating_marks, same_event
from ddcf_core.db.ratings import LIVE, store_ratings

CHUNK = 5_000  # Events deleted in one turn, so that other writers never wait long.
KEY_SHAPE = {column: EVENT_SHAPE[column] for column in EVENT_KEY.split(", ")}

# Probing each user's key spares every write a second index, by item.
REVISED = "user_id IN (SELECT id FROM users WHERE revision = :revision)"
REVISE_RATERS = """
    UPDATE users SET revision = :revision WHERE EXISTS (
        SELECT 1 FROM ratings WHERE user_id = users.id AND item_id = :item_id AND rating IS NOT NULL)"""
# Queries for the keys of events, in the order of users and items, from a given pair on.
EVENTS_OF_ITEM = (
    f"SELECT {EVENT_KEY} FROM events WHERE user_id = '' AND item_id = :item_id",
    f"""SELECT {EVENT_KEY} FROM users CROSS JOIN events
    WHERE id >= :from_user AND user_id = id AND item_id = :item_id ORDER BY id""",
)
IS_OLD = "happened_at > 0 AND happened_at < :before"
OLD_EVENTS = f"""
    SELECT {EVENT_KEY} FROM events
    WHERE (user_id, item_id) >= (:from_user, :from_item) AND {IS_OLD}
    ORDER BY user_id, item_id"""
NOTE_DELETION = """
    INSERT INTO deletions VALUES (:user_id, :item_id, {greatest}(:now, :latest), :latest)
    ON CONFLICT (user_id, item_id) DO UPDATE SET
        deleted_at = {greatest}(deletions.deleted_at, excluded.deleted_at),
        latest = {greatest}(deletions.latest, excluded.latest)"""
REVISE_USER = "UPDATE users SET revision = :revision WHERE id = :user_id"
DROP_EMPTY_USERS = """
    DELETE FROM users WHERE {} AND mix IS NULL
        AND NOT EXISTS (SELECT 1 FROM ratings WHERE user_id = users.id)
        AND NOT EXISTS (SELECT 1 FROM events WHERE user_id = users.id)"""

THEIR_RATINGS = "(SELECT * FROM ratings WHERE user_id = :user_id AND rating IS NOT NULL)"
THEIR_EVENTS = "(SELECT * FROM events WHERE user_id = :user_id)"
THEIR_LATEST = f"""
    SELECT {{greatest}}(
        coalesce((SELECT max({RATED_AT}) FROM ratings WHERE user_id = :user_id), 0),
        coalesce((SELECT max(happened_at) FROM events WHERE user_id = :user_id), 0))"""
NOTE_FORGOTTEN = """
    INSERT INTO forgotten VALUES (:digest, :until) ON CONFLICT (digest) DO UPDATE SET
        forgotten_at = {greatest}(forgotten.forgotten_at, excluded.forgotten_at)"""
# The ratings and events of :user_id as if they were those of :heir.
INHERITED_RATINGS = f"""(
    SELECT CAST(:heir AS text) AS user_id, item_id, rating, {RATED_AT} AS rated_at
    FROM ratings WHERE user_id = :user_id AND rating IS NOT NULL)"""
INHERITED_EVENTS = f"""(
    SELECT CAST(:heir AS text) AS {EVENT_KEY} FROM events WHERE user_id = :user_id)"""
TWIN = same_event("moved", "item_id, interest, happened_at, kind, order_id")
MOVE_EVENTS = f"""
    UPDATE events AS moved SET user_id = :heir WHERE user_id = :user_id AND NOT EXISTS (
        SELECT 1 FROM events WHERE user_id = :heir AND {TWIN} AND '' IN (event_id, moved.event_id))"""
THEIR_INTERESTS = "SELECT DISTINCT item_id FROM events WHERE user_id = :user_id AND interest = 1"
INHERIT_MIX = """
    INSERT INTO users (id, revision, mix) SELECT :heir, :revision, mix FROM users WHERE id = :user_id
    ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, mix = coalesce(users.mix, excluded.mix)"""


class ErasingQueries(Queries):
    def delete_rating(self, user_id: str, item_id: str) -> bool:
        with self._db.writing() as session:
            session.given |= {"user_id": user_id, "item_id": item_id, "revision": new_revision()}
            if deleted := _delete_ratings(session, "user_id = :user_id"):
                session.run(REVISE_USER)
        return bool(deleted)

    def delete_events(self, user_id: str, item_id: str) -> int:
        """Delete the user's events of the item, and count them."""
        pair = "user_id = :user_id AND item_id = :item_id"
        with self._db.writing() as session:
            session.given |= {"user_id": user_id, "item_id": item_id, "revision": new_revision()}
            if (latest := session.value(f"SELECT max(happened_at) FROM events WHERE {pair}")) is None:
                return 0
            session.run(NOTE_DELETION, latest=latest)
            session.run(REVISE_USER)
            with moving(session, event_marks(f"(SELECT * FROM events WHERE {pair})")):
                return session.change(f"DELETE FROM events WHERE {pair}")

    def thin_out_item(self, item_id: str) -> None:
        """Before `delete_item`: delete the bulk of its events, in short turns that hold up no one."""
        for query in EVENTS_OF_ITEM:
            self._thin_out(query, least=CHUNK, item_id=item_id)

    def delete_item(self, item_id: str) -> bool:
        """Delete the item with its ratings and events. Only a new one, or a description, brings it back."""
        with self._db.writing() as session:
            stored = stored_item(session, item_id)
            if stored.item.deleted:
                return False
            put_items(session, [absent(item_id)._replace(imported=stored.imported)])
            session.given |= {"item_id": item_id, "revision": new_revision()}
            session.run(NOTE_DELETION, user_id="", latest=-1)
            session.run(REVISE_RATERS)
            _delete_ratings(session, REVISED)
            for query in EVENTS_OF_ITEM:
                _delete_events(session, session.run(query, from_user="").all())
        return True

    def prune_events(self, before: float, dry_run: bool = False) -> int:
        """Drop the dated events before that time, and the users who had nothing else. Counts the events."""
        given = {"before": round(before * MICROSECONDS)}
        if dry_run:
            with self._db.reading(patient=True) as session:
                return int(session.value(f"SELECT count(*) FROM events WHERE {IS_OLD}", **given))
        return self._thin_out(OLD_EVENTS, least=1, pruning=True, **given)

    def _thin_out(self, query: str, least: int, pruning: bool = False, **given: Any) -> int:
        """Delete what the query finds, a chunk in each turn, while it finds at least so many."""
        deleted, start = 0, ("", "")
        while True:
            with self._db.reading(patient=True) as session:
                keys = session.run(
                    f"{query} LIMIT {CHUNK}", from_user=start[0], from_item=start[1], **given
                ).all()
            if len(keys) < least:
                return deleted
            with self._db.writing(patient=pruning) as session:
                deleted += _delete_events(session, keys, pruning)
            start = keys[-1][0], keys[-1][1]

    def forget(self, user_id: str) -> bool:
        """Remove the user but for a hash of the id, which keeps their old rows out. False if unknown."""
        with self._db.writing() as session:
            session.given["user_id"] = user_id
            until = max(session.given["now"], session.value(THEIR_LATEST))
            with moving(session, rating_marks(THEIR_RATINGS), event_marks(THEIR_EVENTS)):
                known = _remove_user(session, until)
            withdraw(session, user_id)
        if known:
            self._db.after_forgetting()
        return known

    def merge_users(self, user_id: str, from_id: str) -> int:
        """Move the history of `from_id` to the user, and count the ratings and events that were new there.

        The newer rating of an item stands, and the user's own saved mix. What was moved cannot be sent again.
        """
        with self._db.writing() as session:
            session.given |= {"heir": user_id, "user_id": from_id}
            if user_id == from_id:
                return 0
            bequeath(session, from_id, user_id)
            if not session.value("SELECT 1 FROM users WHERE id = :user_id"):
                return 0
            until = session.value(THEIR_LATEST)
            moved = store_ratings(session, LIVE, INHERITED_RATINGS)
            register(session, INHERITED_EVENTS)
            session.run(INHERIT_MIX, revision=new_revision())
            # Only the pairs that move are looked at, however long the heir's history.
            keys = [
                (who, item, 1, 0, "", "", "")
                for item in session.run(THEIR_INTERESTS).scalars()
                for who in (user_id, from_id)
            ]
            of_events = [event_marks(session.load("event_keys", KEY_SHAPE, keys))] if keys else []
            with moving(session, rating_marks(THEIR_RATINGS), *of_events):
                moved += session.change(MOVE_EVENTS)
                _remove_user(session, until)
        return moved


def _delete_ratings(session: Session, users: str) -> int:
    """Each row stays, without its value, to outrank older ratings."""
    standing = f"{users} AND item_id = :item_id AND rating IS NOT NULL"
    with moving(session, rating_marks(f"(SELECT * FROM ratings WHERE {standing})")):
        return session.change(
            f"""UPDATE ratings SET rating = NULL, dated = FALSE, import_number = 0,
                rated_at = {{greatest}}(rated_at, :now)
            WHERE {standing}"""
        )


def _delete_events(session: Session, keys: Sequence[Sequence[Any]], pruning: bool = False) -> int:
    if not keys:
        return 0
    doomed = session.load("event_keys", KEY_SHAPE, keys)
    # Pruning is no news: what the events added to the trends has been, and fades by itself.
    with nullcontext() if pruning else moving(session, event_marks(doomed)):
        delete = f"DELETE FROM events WHERE ({EVENT_KEY}) IN (SELECT {EVENT_KEY} FROM {doomed} AS doomed)"
        deleted = session.change(delete)
    theirs = f"id IN (SELECT user_id FROM {doomed} AS doomed)"
    session.run(
        f"UPDATE users SET revision = :revision, trail = NULL WHERE {theirs}", revision=new_revision()
    )
    if pruning:
        session.run(DROP_EMPTY_USERS.format(theirs))
    return deleted


def _remove_user(session: Session, until: int) -> bool:
    """Remove :user_id, and keep their rows up to that time from arriving again."""
    digest = digest_of(session.value("SELECT deployment FROM state"), session.given["user_id"])
    session.run(NOTE_FORGOTTEN, digest=digest, until=until)
    for table in ("ratings", "replaced_ratings", "events", "deletions"):
        session.run(f"DELETE FROM {table} WHERE user_id = :user_id")
    return session.change("DELETE FROM users WHERE id = :user_id") > 0
