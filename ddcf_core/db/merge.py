"""The rule that the newest rating of a pair stands, written once for live writes and imports.

A source is SQL for rows of (user_id, item_id, rating, rated_at), with each pair at most once. In the
conditions, `excluded` is an arriving row and `ratings` the standing one.
"""

from typing import Any, NamedTuple

from sqlalchemy import Connection

from ddcf_core.db.database import UNDATED, Database, new_revision
from ddcf_core.db.items import next_catalogue_revision, publish_catalogue_revision


class Origin(NamedTuple):
    """How rows from one kind of sender meet the standing ones."""

    undated_is_news: str
    tie_is_news: str  # For another value with the standing rating's own time.
    imported: str  # What goes into the column of that name.
    outranked: str  # When news is only noted there, and the standing rating stays.

    def is_news(self, dated: str = f"excluded.rated_at < {UNDATED}") -> str:
        return f"""CASE WHEN NOT {dated} THEN {self.undated_is_news}
            WHEN excluded.rated_at = ratings.rated_at
                THEN ratings.dated AND ratings.rating <> excluded.rating AND {self.tie_is_news}
            ELSE excluded.rated_at > ratings.rated_at END"""


# An undated live rating always wins, even over one dated in the future, unless it only repeats itself.
LIVE = Origin(
    undated_is_news="ratings.dated OR coalesce(ratings.rating <> excluded.rating, TRUE)",
    tie_is_news="TRUE",
    imported="CAST(NULL AS double precision)",
    outranked="FALSE",
)

# A file that says what the last file said brings no news, whatever has happened since. If it says
# something else, that is noted, but a rating made since the import began stays.
NOT_SAID_BEFORE = "coalesce(ratings.imported <> excluded.rating, TRUE)"
FILE = Origin(
    undated_is_news=NOT_SAID_BEFORE,
    tie_is_news=NOT_SAID_BEFORE,
    imported="rating",
    outranked="ratings.rated_at > excluded.rated_at",
)


def merge(database: Database, connection: Connection, origin: Origin, source: str, **given: Any) -> int:
    """Store rows received at `now`, creating their users and items. Returns how many were news."""

    def run(template: str, **more: int) -> int:
        return connection.execute(database.sql(template), given | more).rowcount

    catalogue = next_catalogue_revision(connection)
    if run(
        f"""INSERT INTO items (id, title, folded_title, categories, hidden, deleted, revision)
        SELECT item_id, '', '', '[]', FALSE, FALSE, :revision
        FROM (SELECT DISTINCT item_id FROM {source} AS source) AS rated
        WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = item_id AND NOT deleted) ORDER BY item_id
        ON CONFLICT (id) DO UPDATE SET deleted = FALSE, revision = excluded.revision""",
        revision=catalogue,
    ):
        publish_catalogue_revision(connection, catalogue)
    run(
        f"""INSERT INTO users (id, revision)
        SELECT user_id, :revision FROM {source} AS source WHERE TRUE GROUP BY user_id
        ON CONFLICT (id) DO UPDATE SET revision = excluded.revision""",
        revision=new_revision(),
    )
    return run(
        f"""INSERT INTO ratings (user_id, item_id, rating, rated_at, dated, imported)
        SELECT user_id, item_id, rating,
            CASE WHEN rated_at < {UNDATED} THEN rated_at ELSE :now END, rated_at < {UNDATED},
            {origin.imported}
        FROM {source} AS source WHERE TRUE
        ON CONFLICT (user_id, item_id) DO UPDATE SET
            rating = CASE WHEN {origin.outranked} THEN ratings.rating ELSE excluded.rating END,
            dated = CASE WHEN {origin.outranked} THEN ratings.dated ELSE excluded.dated END,
            rated_at = {{greatest}}(ratings.rated_at, excluded.rated_at),
            imported = coalesce(excluded.imported, ratings.imported)
        WHERE {origin.is_news(dated="excluded.dated")}"""
    )
