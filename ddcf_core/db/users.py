"""Users: their revisions, histories and saved mixes, and forgetting them."""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from ddcf_core.db.database import MICROSECONDS, Database, Queries, as_json, new_revision, now
from ddcf_core.db.tables import forgotten, ratings, users
from ddcf_core.ratings import History, Ratings

# Ratings travel as one JSON value for each user: a driver's row costs more than all the rest.
REVISIONS = """
    SELECT active_model, catalogue, names,
        (SELECT CAST({object_of}(id, revision) AS text) FROM users WHERE id {in_ids})
    FROM state"""


def _users_with(*columns: str, order: str = "") -> str:
    arrays = ", ".join(f"{{array_of}}({column} {order})" for column in columns)
    return f"""
        SELECT id, revision, CAST(mix AS text), (
            SELECT CAST({{list_of}}({arrays}) AS text)
            FROM ratings WHERE user_id = users.id AND rating IS NOT NULL)
        FROM users """


SOME_USERS = _users_with("item_id", "rating", "rated_at") + "WHERE id {in_ids}"
SOME_USERS_UNTIMED = _users_with("item_id", "rating") + "WHERE id {in_ids}"
ALL_USERS = _users_with("item_id", "rating", "rated_at", order="{by_item}") + "ORDER BY id"


class State(NamedTuple):
    active_model: str | None
    catalogue: int  # Grows with every change to the items.
    names: int  # Differs after every renaming of an intent.


class User(NamedTuple):
    revision: int  # Differs after every change to this user's ratings or mix. Two users may share one.
    history: History
    mix: Any


class UserQueries(Queries):
    def revisions(self, user_ids: Collection[str]) -> tuple[State, dict[str, int]]:
        """All that tells whether cached data is fresh, in one statement. Unknown users are left out."""
        [(model, catalogue, names, revisions)] = self._db.fetch(REVISIONS, ids=as_json([*user_ids]))
        return State(model, catalogue, names), orjson.loads(revisions or "{}")

    def users(self, user_ids: Collection[str], timed: bool = True) -> dict[str, User]:
        """Their ratings come in any order, and much sooner without times."""
        rows = self._db.fetch(SOME_USERS if timed else SOME_USERS_UNTIMED, ids=as_json([*user_ids]))
        return {row[0]: _user(*row) for row in rows}

    def all_users(self) -> Iterator[tuple[str, User]]:
        """Every user as of one moment, streamed in the order of their ids."""
        return ((row[0], _user(*row)) for row in self._stream_users())

    def load_ratings(self) -> Ratings:
        """Every rating as of one moment. The same ratings give the same arrays, in either database."""
        user_ids, counts = [], []
        item_index: defaultdict[str, int] = defaultdict(count().__next__)
        items, values, times = array("i"), array("f"), array("q")
        for user_id, _, _, history in self._stream_users():
            their_items, their_values, their_times = orjson.loads(history)
            if their_items:
                user_ids.append(user_id)
                counts.append(len(their_items))
                items.fromlist([item_index[item] for item in their_items])
                values.fromlist(their_values)
                times.fromlist(their_times)
        rows = np.repeat(np.arange(len(user_ids), dtype=np.int32), counts)
        seconds = np.asarray(times) / MICROSECONDS
        return Ratings(user_ids, list(item_index), rows, np.asarray(items), np.asarray(values), seconds)

    def _stream_users(self) -> Iterator[Any]:
        with self._db.reading(patient=True) as connection:
            streaming = {"yield_per": 200}
            with connection.execute(self._db.sql(ALL_USERS), execution_options=streaming) as rows:
                yield from rows

    def list_users(self, limit: int, offset: int = 0, prefix: str = "") -> list[tuple[str, int]]:
        """A page of user ids, each with its number of ratings."""
        matching = select(users.c.id).where(users.c.id >= prefix, users.c.id < prefix + "\U0010ffff" * 2)
        page = matching.order_by(users.c.id).limit(limit).offset(offset).subquery()
        rated = select(func.count(ratings.c.rating)).where(ratings.c.user_id == page.c.id).scalar_subquery()
        with self._db.reading() as connection:
            rows = connection.execute(select(page.c.id, rated).order_by(page.c.id))
            return [(user_id, total) for user_id, total in rows]

    def save_mix(self, user_id: str, mix: Any) -> bool:
        """Store any JSON value as the user's mix, or delete it with None. Says whether that changed it."""
        with self._db.writing() as connection:
            stored = connection.execute(select(users.c.mix).where(users.c.id == user_id)).first()
            if (stored.mix if stored else None) == mix:
                return False
            change = update(users).where(users.c.id == user_id) if stored else insert(users)
            connection.execute(change.values(id=user_id, revision=new_revision(), mix=mix))
        return True

    def forget(self, user_id: str) -> bool:
        """Remove the user but for a hash of the id, which keeps old ratings out. False if unknown."""
        digest = _digest(self.deployment, user_id)
        theirs = ratings.c.user_id == user_id
        with self._db.writing() as connection:
            # Ratings dated in the future must not come back either.
            latest = connection.scalar(select(func.max(ratings.c.rated_at)).where(theirs))
            earlier = forgotten_times(self._db, connection, self.deployment, [user_id]).get(user_id, 0)
            connection.execute(delete(forgotten).where(forgotten.c.digest == digest))
            connection.execute(insert(forgotten).values((digest, max(now(), latest or 0, earlier))))
            connection.execute(delete(ratings).where(theirs))
            known = connection.execute(delete(users).where(users.c.id == user_id)).rowcount > 0
        if known:
            self._db.after_forgetting()
        return known


def forgotten_times(
    database: Database, connection: Connection, deployment: str, user_ids: Iterable[str]
) -> dict[str, int]:
    """When each of these users was forgotten, if ever."""
    ids = {_digest(deployment, user_id): user_id for user_id in user_ids}
    if not ids:
        return {}
    query = database.sql("SELECT digest, forgotten_at FROM forgotten WHERE digest {in_ids}")
    return {ids[digest]: when for digest, when in connection.execute(query, {"ids": as_json([*ids])})}


def _digest(deployment: str, user_id: str) -> str:
    return hashlib.sha256(f"{deployment}:{user_id}".encode()).hexdigest()


def _user(user_id: str, revision: int, mix: str | None, history: str) -> User:
    item_ids, values, *times = (column or [] for column in orjson.loads(history))
    seconds = [time / MICROSECONDS for time in times[0]] if times else None
    return User(revision, History(item_ids, values, seconds, user_id), mix and orjson.loads(mix))
