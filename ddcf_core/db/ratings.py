"""Ratings. The rule that the newest of a pair stands is written once, for live writes and imports.

In its conditions, `excluded` is an arriving row and `ratings` the standing one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from ddcf_core.db.arrivals import forgotten_times, register
from ddcf_core.db.database import MICROSECONDS, STORED_DAY, UNDATED, Queries, Session
from ddcf_core.db.news import moving, rating_marks
from ddcf_core.db.tables import ratings
from ddcf_core.ratings import Rating, standing

RATING_SHAPE = {"user_id": "text", "item_id": "text", "rating": "float8", "rated_at": "int8"}
FAR_AHEAD = f"ratings.rated_at > :now + {STORED_DAY}"  # An earlier release let such times in.

Round = dict[tuple[str, str], tuple[float, int, int]]  # A pair's value and time, and the write's number.


class Origin(NamedTuple):
    """How rows from one kind of sender meet the standing ones."""

    undated_is_news: str
    tie_is_news: str  # For another value with the standing rating's own time.
    older_is_news: str
    imported: str  # What goes into the column of that name.
    outranked: str  # When news is only noted there, and the standing rating stays.

    def is_news(self, dated: str = f"excluded.rated_at < {UNDATED}") -> str:
        return f"""CASE WHEN NOT {dated} THEN {self.undated_is_news}
            WHEN excluded.rated_at = ratings.rated_at
                THEN ratings.dated AND ratings.rating <> excluded.rating AND {self.tie_is_news}
            ELSE excluded.rated_at > ratings.rated_at OR {self.older_is_news} END"""


# An undated live rating always wins, unless it only repeats itself. A time in the future blocks nothing
# once its rating has been deleted or replaced.
LIVE = Origin(
    undated_is_news="ratings.dated OR coalesce(ratings.rating <> excluded.rating, TRUE)",
    tie_is_news="TRUE",
    older_is_news=f"{FAR_AHEAD} OR (NOT ratings.dated AND ratings.rated_at > :now)",
    imported="CAST(NULL AS double precision)",
    outranked="FALSE",
)

# A file that says what the last file said brings no news, whatever has happened since, unless it now has
# the time that was missing. If it says something else, that is noted, but a rating made since the import
# began stays. So does a deletion, against any row that is not provably newer.
NOT_SAID_BEFORE = "coalesce(ratings.imported <> excluded.rating, TRUE)"
LACKED_ITS_TIME = (
    f"NOT ratings.dated AND coalesce(ratings.rating = excluded.rating, FALSE) AND NOT {NOT_SAID_BEFORE}"
)
FILE = Origin(
    undated_is_news=f"ratings.rating IS NOT NULL AND {NOT_SAID_BEFORE}",
    tie_is_news=NOT_SAID_BEFORE,
    older_is_news=f"({LACKED_ITS_TIME}) OR ({FAR_AHEAD} AND (ratings.dated OR {NOT_SAID_BEFORE}))",
    imported="rating",
    outranked=f"NOT excluded.dated AND ratings.rated_at > :now AND NOT {FAR_AHEAD}",
)
NO_NEWS = f"""
    SELECT number FROM {{}} AS excluded CROSS JOIN ratings
    WHERE ratings.user_id = excluded.user_id AND ratings.item_id = excluded.item_id
        AND NOT ({LIVE.is_news()})"""


def store_ratings(session: Session, origin: Origin, source: str, live: bool = False) -> int:
    """Store a table of ratings, with each pair at most once. Returns how many were news."""

    def arriving(column: str) -> str:
        return f"{column} = CASE WHEN {origin.outranked} THEN ratings.{column} ELSE excluded.{column} END"

    register(session, source, live)
    with moving(session, rating_marks(source), many=not live):
        return session.change(
            f"""INSERT INTO ratings (user_id, item_id, rating, rated_at, dated, imported, import_number)
            SELECT user_id, item_id, rating,
                CASE WHEN rated_at < {UNDATED} THEN rated_at ELSE :now END, rated_at < {UNDATED},
                {origin.imported}, :import_number
            FROM {source} AS source WHERE TRUE
            ON CONFLICT (user_id, item_id) DO UPDATE SET
                {arriving("rating")}, {arriving("dated")}, {arriving("import_number")},
                rated_at = CASE WHEN excluded.dated OR {FAR_AHEAD} THEN excluded.rated_at
                    ELSE {{greatest}}(ratings.rated_at, excluded.rated_at) END,
                imported = coalesce(excluded.imported, ratings.imported)
            WHERE {origin.is_news(dated="excluded.dated")}"""
        )


def add_ratings(session: Session, writes: Sequence[Sequence[Rating]]) -> Iterator[int]:
    """Store live ratings. Gives the number of its write for each one that changed something."""
    for pairs in _rounds(writes):
        cutoffs = forgotten_times(session, (pair[0] for pair, said in pairs.items() if said[1] != UNDATED))
        # In key order, each page is visited once.
        rows = [(*pair, *said) for pair, said in sorted(pairs.items()) if said[1] > cutoffs.get(pair[0], -1)]
        if not rows:
            continue
        source = session.load("live_ratings", RATING_SHAPE, rows)
        if no_news := {number for (number,) in session.rows(NO_NEWS.format(source))}:
            if not (rows := [row for number, row in enumerate(rows) if number not in no_news]):
                continue
            source = session.load("live_ratings", RATING_SHAPE, rows)
        store_ratings(session, LIVE, source, live=True)
        yield from (row[-1] for row in rows)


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


class RatingQueries(Queries):
    def user_ratings(self, user_id: str, limit: int, offset: int = 0) -> tuple[list[Rating], int]:
        """A page of the user's ratings, newest first, and how many there are in all."""
        theirs = (ratings.c.user_id == user_id) & ratings.c.rating.is_not(None)
        page = select(ratings.c.item_id, ratings.c.rating, ratings.c.rated_at).where(theirs)
        page = page.order_by(ratings.c.rated_at.desc(), ratings.c.item_id).limit(limit).offset(offset)
        with self._db.reading() as session:
            rows, total = session.run(page).all(), session.value(select(func.count()).where(theirs))
        return [Rating(user_id, item, float(value), time / MICROSECONDS) for item, value, time in rows], total
