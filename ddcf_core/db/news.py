"""News: what each write does to the marks that trends count, for the models that were trained before it.

A mark is defined in `ddcf_core.records.events.News`. In SQL, it is a row of (item_id, time, rating or NULL).
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import orjson

from ddcf_core.db.database import MICROSECONDS, STORED_DAY, Queries, Session, now
from ddcf_core.records.events import News

MARKS_PER_ROW = 20_000
ROWS_PER_READ = 64
EVENT_KEY = "user_id, item_id, interest, happened_at, kind, order_id, event_id"
# A time in the far future, which an earlier release let in, counts as none.
RATED_AT = f"CASE WHEN rated_at > :now + {STORED_DAY} THEN 0 ELSE rated_at END"
LATEST_INTEREST = """(
    SELECT max(happened_at) FROM events
    WHERE user_id = arriving.user_id AND item_id = arriving.item_id AND interest = 1)"""
LAST_IMPORT = "(SELECT coalesce(max(number), 1) FROM undoable)"  # Its number is a time, as revisions are.

Mark = tuple[str, int, float | None, int]  # And how many such were set or, if negative, removed.


def rating_marks(source: str) -> str:
    """The stored marks of the pairs in a table of ratings."""
    return f"""
        SELECT ratings.item_id, {RATED_AT}, rating
        FROM (SELECT user_id, item_id FROM {source} AS source) AS pair CROSS JOIN ratings
        WHERE ratings.user_id = pair.user_id AND ratings.item_id = pair.item_id AND rating IS NOT NULL"""


def event_marks(source: str) -> str:
    """The stored marks that the events in a table bear on. Each costs one seek, however long the history."""
    return f"""
        SELECT item_id, {LATEST_INTEREST}, NULL
        FROM (SELECT DISTINCT user_id, item_id FROM {source} AS source
            WHERE interest = 1 AND user_id <> '') AS arriving
        UNION ALL
        SELECT item_id, happened_at, NULL FROM {source} AS source
        WHERE user_id = '' AND interest = 1 AND EXISTS (SELECT 1 FROM events WHERE {same_event("source")})"""


def same_event(other: str, key: str = EVENT_KEY) -> str:
    return " AND ".join(f"events.{column} = {other}.{column}" for column in key.split(", "))


@contextmanager
def moving(session: Session, *queries: str, many: bool = True) -> Iterator[None]:
    """Tell how the block changes the marks that these queries give. `many` may not fit in memory."""
    if not session.value("SELECT news FROM state"):
        yield
        return
    moved: dict[tuple[str, int, float | None], int] = {}

    def count(sign: int) -> None:
        for query in queries:
            for part in session.stream(query, MARKS_PER_ROW) if many else [session.rows(query)]:
                for mark in map(tuple, part):
                    if mark[1] is not None:
                        moved[mark] = moved.get(mark, 0) + sign
                if len(moved) >= MARKS_PER_ROW:
                    flush()

    def flush() -> None:
        tell(session, [(*mark, count) for mark, count in moved.items() if count])
        moved.clear()

    count(-1)
    yield
    count(+1)
    flush()


def tell(session: Session, marks: Sequence[Mark]) -> None:
    """Store them as news, if any model listens."""
    heard = session.value("SELECT news FROM state") if marks else 0
    for start in range(0, len(marks) if heard else 0, MARKS_PER_ROW):
        columns = [*zip(*marks[start : start + MARKS_PER_ROW], strict=True)]
        heard = max(now(), heard + 1)
        latest = max(
            (time for time, count in zip(columns[1], columns[3], strict=True) if count > 0), default=0
        )
        session.change(
            "INSERT INTO news VALUES (:revision, :marks)", revision=heard, marks=orjson.dumps(columns)
        )
        session.change(
            "UPDATE state SET news = :news, latest = {greatest}(latest, :latest)", news=heard, latest=latest
        )


def listen(session: Session, heard: int) -> None:
    """Have news written from now on, under revisions above the one that has been heard."""
    session.run("UPDATE state SET news = {greatest}(news, :heard)", heard=max(heard, 1))


class NewsQueries(Queries):
    def news(self, since: int) -> Iterator[tuple[int, News]]:
        """Each row of news after that revision, in order."""
        query = "SELECT revision, marks FROM news WHERE revision > :since ORDER BY revision LIMIT :rows"
        while True:
            rows = self._db.fetch(query, since=since, rows=ROWS_PER_READ)
            for since, marks in rows:
                item_ids, times, ratings, counts = orjson.loads(marks)
                each = np.repeat(np.arange(len(counts)), np.abs(counts))
                if len(each) > len(counts):
                    item_ids = [item_ids[at] for at in each.tolist()]
                seconds, signs = np.array(times) / MICROSECONDS, np.sign(counts).astype(np.int8)
                yield since, News(item_ids, seconds[each], np.array(ratings, np.float32)[each], signs[each])
            if len(rows) < ROWS_PER_READ:
                return

    def prune_news(self) -> None:
        """Drop the news that every recorded model holds."""
        with self._db.writing(patient=True) as session:
            session.run("DELETE FROM news WHERE revision <= (SELECT min(news) FROM models)")
