"""Live ratings."""

from collections.abc import Iterator, Sequence

import orjson
from sqlalchemy import Connection, func, select, update

from ddcf_core.db.database import MICROSECONDS, UNDATED, Queries, as_json, new_revision, now
from ddcf_core.db.merge import LIVE, merge
from ddcf_core.db.tables import ratings, users
from ddcf_core.db.users import forgotten_times
from ddcf_core.ratings import Rating, standing

NEWS = f"""
    SELECT CAST({{array_of}}(number) AS text)
    FROM {{rows}} AS excluded LEFT JOIN ratings USING (user_id, item_id)
    WHERE ratings.rated_at IS NULL OR {LIVE.is_news()}"""
DELETE = """
    UPDATE ratings SET rating = NULL, dated = FALSE, rated_at = {greatest}(rated_at, :now)
    WHERE user_id = :user_id AND item_id = :item_id AND rating IS NOT NULL"""

Pair = tuple[str, str]
Round = dict[Pair, tuple[float, int, int]]  # The value, the time, and the number of the write.


class RatingQueries(Queries):
    def rate(self, writes: Sequence[Sequence[Rating]]) -> list[int]:
        """Apply independent writes, in order, at the cost of one commit. Counts each one's changes."""
        changes = [0] * len(writes)
        rounds = list(_rounds(writes))
        with self._db.writing() as connection:
            for pairs in rounds:
                for write in self._apply(connection, pairs):
                    changes[write] += 1
        return changes

    def _apply(self, connection: Connection, pairs: Round) -> list[int]:
        dated = {user_id for (user_id, _), (_, time, _) in pairs.items() if time != UNDATED}
        cutoffs = forgotten_times(self._db, connection, self.deployment, dated)
        rows = [
            (*pair, *said)
            for pair, said in sorted(pairs.items())  # In key order, each page is visited once.
            if pair[0] not in cutoffs or said[1] > cutoffs[pair[0]]
        ]
        numbers = connection.scalar(self._db.sql(NEWS), {"rows": as_json(rows)})
        if news := [rows[number] for number in orjson.loads(numbers or "[]")]:
            merge(self._db, connection, LIVE, "{rows}", rows=as_json(news), now=now())
        return [row[-1] for row in news]

    def delete_rating(self, user_id: str, item_id: str) -> bool:
        with self._db.writing() as connection:
            pair = {"user_id": user_id, "item_id": item_id, "now": now()}
            if not connection.execute(self._db.sql(DELETE), pair).rowcount:
                return False
            connection.execute(update(users).where(users.c.id == user_id).values(revision=new_revision()))
        return True

    def user_ratings(self, user_id: str, limit: int, offset: int = 0) -> tuple[list[Rating], int]:
        """A page of the user's ratings, newest first, and how many there are in all."""
        theirs = (ratings.c.user_id == user_id) & ratings.c.rating.is_not(None)
        page = select(ratings.c.item_id, ratings.c.rating, ratings.c.rated_at).where(theirs)
        page = page.order_by(ratings.c.rated_at.desc(), ratings.c.item_id).limit(limit).offset(offset)
        with self._db.reading() as connection:
            rows = connection.execute(page).all()
            total = connection.execute(select(func.count()).where(theirs)).scalar_one()
        return [Rating(user_id, item, float(value), time / MICROSECONDS) for item, value, time in rows], total


def _rounds(writes: Sequence[Sequence[Rating]]) -> Iterator[Round]:
    """Join consecutive writes until a pair comes again, since a statement may touch a row only once."""
    joined: Round = {}
    for number, write in enumerate(writes):
        newest: Round = {
            (user_id, item_id): (value, UNDATED if time is None else round(time * MICROSECONDS), number)
            for user_id, item_id, value, time in standing(write)
        }
        if not joined.keys().isdisjoint(newest):
            yield joined
            joined = {}
        joined |= newest
    yield joined
