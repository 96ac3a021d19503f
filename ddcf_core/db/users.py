"""Users: their revisions, histories and saved mixes."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import orjson
from sqlalchemy import func, insert, select, update

from ddcf_core.db.arrivals import LONG_HISTORY, items_between
from ddcf_core.db.database import MICROSECONDS, STORED_DAY, Queries, as_json, new_revision, packed
from ddcf_core.db.tables import events, ratings, users
from ddcf_core.ratings import History, Packed

REVISIONS = """
    SELECT active_model, catalogue, names, news, latest, low, high, experiment,
        (SELECT CAST({object_of}(id, revision) AS text) FROM users WHERE id {in_ids})
    FROM state"""
SUMS = "sum(quantity) AS quantity, min(happened_at) AS first, max(happened_at) AS last"


THEIR_RATINGS = "ratings WHERE user_id = users.id AND rating IS NOT NULL"
SUMMED_ABOVE = 5_000  # Rows. The database sums events slowly, but then memory does not follow their number.


def _users(only: str = "", order: str = "") -> str:
    """The columns of a User, with the rows that meet a further condition."""
    events = f"events WHERE user_id = users.id {only}"
    summed = f"""(SELECT item_id, kind, count(DISTINCT happened_at / {STORED_DAY}) AS days, {SUMS}
        FROM {events} GROUP BY item_id, kind) AS summed"""
    return f"""SELECT users.id, revision, CAST(mix AS text), size,
        {packed("item_id, rating, rated_at", f"{THEIR_RATINGS} {only}", order)},
        CASE WHEN size > :summed_above THEN {packed("item_id, quantity, last, kind, first, days", summed)}
        ELSE {packed("item_id, quantity, happened_at, kind", events)} END"""


SOME_USERS = _users() + " FROM users WHERE id {in_ids} AND size <= :most"
ALL_USERS = _users(order="{by_item}") + " FROM users ORDER BY id"
TRAILS = "SELECT id, revision, trail FROM users WHERE id {in_ids} AND size <= :most AND trail IS NOT NULL"
SOME_PAIRS = _users("AND item_id {in_wanted}") + " FROM {wanted} CROSS JOIN users WHERE users.id = wanted.key"


class State(NamedTuple):
    active_model: str | None
    catalogue: int  # Grows with every change to the items.
    names: int  # Differs after every renaming of an intent.
    news: int = 0  # The revision of the last news.
    latest: float = 0  # The newest time among all marks told.
    scale: tuple[float, float] | None = None  # The range for new ratings; None while any will do.
    experiment: int = 0  # The id of the one that is running.


class User(NamedTuple):
    revision: int  # Differs after every change to this user's history or mix. Two users may share one.
    packed: Packed
    mix: Any
    lasting: bool  # Their live writes leave a trail, so that the next changes can be read alone.
    partial: bool = False  # It has only the rows of the items that changed since some revision.

    @property
    def history(self) -> History:
        return self.packed.unpacked()


class UserQueries(Queries):
    def revisions(self, user_ids: Collection[str]) -> tuple[State, dict[str, int]]:
        """All that tells whether cached data is fresh, in one statement. Unknown users are left out."""
        [(model, catalogue, names, news, latest, low, high, experiment, revisions)] = self._db.fetch(
            REVISIONS, ids=as_json([*user_ids])
        )
        scale = None if low is None else (low, high)
        state = State(model, catalogue, names, news, latest / MICROSECONDS, scale, experiment)
        return state, orjson.loads(revisions or "{}")

    def users(
        self, user_ids: Collection[str], most: int = 2**62, since: Mapping[str, int] | None = None
    ) -> dict[str, User]:
        """Rows come in any order. Users with over `most` ratings and events are left out, at no cost.

        A user that has a revision in `since` may be `partial`.
        """
        found = self._changes(since, most) if since else {}
        if rest := [user_id for user_id in user_ids if user_id not in found]:
            rows = self._db.fetch(SOME_USERS, ids=as_json(rest), most=most, summed_above=SUMMED_ABOVE)
            found |= {row[0]: _user(*row) for row in rows}
        return found

    def _changes(self, since: Mapping[str, int], most: int) -> dict[str, User]:
        wanted, revisions = {}, {}
        for user_id, revision, trail in self._db.fetch(TRAILS, ids=as_json([*since]), most=most):
            if items := items_between(trail, since[user_id], revision):
                wanted[user_id], revisions[user_id] = items, revision
        rows = self._db.fetch(SOME_PAIRS, wanted=as_json(wanted), summed_above=SUMMED_ABOVE) if wanted else ()
        # Another write may have come between the two statements.
        return {row[0]: _user(*row)._replace(partial=True) for row in rows if row[1] == revisions[row[0]]}

    def all_users(self) -> Iterator[tuple[str, User]]:
        """Every user as of one moment, streamed in the order of their ids."""
        with self._db.reading(patient=True) as session:
            for part in session.stream(ALL_USERS, 200, summed_above=0):
                yield from ((row[0], _user(*row)) for row in part)

    def list_users(self, limit: int, offset: int = 0, prefix: str = "") -> list[tuple[str, int, int]]:
        """A page of user ids, each with its numbers of ratings and of events."""
        matching = select(users.c.id).where(users.c.id >= prefix, users.c.id < prefix + "\U0010ffff" * 2)
        page = matching.order_by(users.c.id).limit(limit).offset(offset).subquery()
        rated = select(func.count(ratings.c.rating)).where(ratings.c.user_id == page.c.id).scalar_subquery()
        did = select(func.count()).where(events.c.user_id == page.c.id).scalar_subquery()
        with self._db.reading() as session:
            return [tuple(row) for row in session.run(select(page.c.id, rated, did).order_by(page.c.id))]

    def save_mix(self, user_id: str, mix: Any) -> bool:
        """Store any JSON value as the user's mix, or delete it with None. Says whether that changed it."""
        with self._db.writing() as session:
            stored = session.run(select(users.c.mix).where(users.c.id == user_id)).first()
            if (stored.mix if stored else None) == mix:
                return False
            change = update(users).where(users.c.id == user_id) if stored else insert(users)
            session.run(change.values(id=user_id, revision=new_revision(), mix=mix))
        return True


def _user(user_id: str, revision: int, mix: str | None, size: int, ratings: str, events: str) -> User:
    return User(revision, Packed(user_id, ratings, events), mix and orjson.loads(mix), size >= LONG_HISTORY)
