"""Imports: staged on the side for as long as reading takes, then stored in one short transaction."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, insert, select, text

from ddcf_core.arrays import Floats
from ddcf_core.db.database import MICROSECONDS, UNDATED, Columns, Queries, now
from ddcf_core.db.items import put_items, stored_items
from ddcf_core.db.merge import FILE, merge
from ddcf_core.db.tables import forgotten, imports, ratings
from ddcf_core.db.users import forgotten_times
from ddcf_core.errors import InputError
from ddcf_core.items import Item, ItemEdit
from ddcf_core.ratings import Ratings
from ddcf_core.scale import Scale

CHUNK = 10_000
SAMPLE = 50_000
ENOUGH_TO_JUDGE = 50  # Fewer ratings than this do not show their scale.
CLASHING_SHARE = 0.2

KEEP_NEWEST = """
    INSERT INTO incoming SELECT {first_of_pair} user_id, item_id, rating, rated_at FROM arriving
    ORDER BY user_id, item_id, rated_at DESC, number DESC"""
# The bulk of a repeated import goes here, before any live write has to wait.
DROP_KNOWN = """
    DELETE FROM incoming AS excluded WHERE EXISTS (
        SELECT 1 FROM ratings
        WHERE ratings.user_id = excluded.user_id AND ratings.item_id = excluded.item_id AND NOT ({}))"""
DROP_FORGOTTEN = f"""
    DELETE FROM incoming WHERE user_id = :user_id AND (rated_at = {UNDATED} OR rated_at <= :cutoff)"""


class Imported(NamedTuple):
    ratings: int = 0  # New or changed.
    known: int = 0  # Imported before, or older than the standing rating.
    forgotten: int = 0  # Skipped, as their users were forgotten.
    items: int = 0  # New or changed by the item file.


class ImportQueries(Queries):
    def import_data(
        self, batches: Iterable[Ratings] = (), items: Sequence[ItemEdit] = (), any_scale: bool = False
    ) -> Imported:
        """Store everything or nothing. In the batches, NaN stands for "no time", and pairs may repeat."""
        received, digest = now(), hashlib.sha256()
        with self._db.reading(patient=True) as connection:
            try:
                self._db.stage(connection, _columns(batches, digest))
                pairs = connection.execute(self._db.sql(KEEP_NEWEST)).rowcount
                if not self._db.embedded:
                    connection.exec_driver_sql("ANALYZE incoming")
                # The very same file again is no news, even if another file has come in between.
                seen = select(imports).where(imports.c.digest == digest.hexdigest())
                is_replay = bool(connection.scalar(seen))
                if not (any_scale or is_replay):
                    _check_scale(connection)
                if connection.scalar(select(ratings.c.user_id).limit(1)) is not None:
                    connection.execute(text(DROP_KNOWN.format("FALSE" if is_replay else FILE.is_news())))
                with self._db.transaction(connection, patient=True):
                    changed_items = self._import_items(connection, items)
                    skipped = self._drop_forgotten(connection)
                    stored = merge(self._db, connection, FILE, "incoming", now=received)
                    if pairs and not connection.scalar(seen):
                        connection.execute(insert(imports).values(digest=digest.hexdigest()))
                    if stored or changed_items:
                        self._db.after_import(connection)
            finally:
                connection.invalidate()  # Closing it discards the temporary table.
        return Imported(stored, pairs - stored - skipped, skipped, changed_items)

    def _import_items(self, connection: Connection, rows: Sequence[ItemEdit]) -> int:
        """A row that a file has brought before is passed over, so that live edits and deletions stay."""
        edits = list({row.id: row for row in rows}.values())
        changed = 0
        for start in range(0, len(edits), CHUNK):
            chunk = edits[start : start + CHUNK]
            stored = stored_items(self._db, connection, [edit.id for edit in chunk])
            news = []
            for edit in chunk:
                digest = int.from_bytes(hashlib.sha256(orjson.dumps([*edit])).digest()[:7])
                old, old_digest = stored.get(edit.id, (None, None))
                if digest != old_digest:
                    new = (old or Item(edit.id)).edited(edit)
                    news.append((new, digest))
                    changed += new != old
            if news:
                put_items(self._db, connection, news)
        return changed

    def _drop_forgotten(self, connection: Connection) -> int:
        if not connection.scalar(select(forgotten.c.digest).limit(1)):
            return 0
        cutoffs: dict[str, int] = {}
        everyone = text("SELECT DISTINCT user_id FROM incoming").execution_options(yield_per=CHUNK)
        for user_ids in connection.scalars(everyone).partitions(CHUNK):
            cutoffs |= forgotten_times(self._db, connection, self.deployment, user_ids)
        given = [{"user_id": user_id, "cutoff": cutoff} for user_id, cutoff in cutoffs.items()]
        return connection.execute(text(DROP_FORGOTTEN), given).rowcount if given else 0


def _columns(batches: Iterable[Ratings], digest: Any) -> Iterator[Columns]:
    """Each batch as Python columns, which also go into the digest that recognises the file."""
    for batch in batches:
        times = np.where(np.isnan(batch.times), UNDATED, np.round(batch.times * MICROSECONDS))
        columns = [
            np.array(batch.user_ids, dtype=object)[batch.users].tolist(),
            np.array(batch.item_ids, dtype=object)[batch.items].tolist(),
            _as_written(batch.values).tolist(),
            times.astype(np.int64).tolist(),
        ]
        digest.update(orjson.dumps(columns))
        yield columns


def _as_written(values: Floats) -> Floats:
    """Widen float32 by way of its shortest decimal, so that 4.1 does not become 4.099999904632568."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[inverse]


def _check_scale(connection: Connection) -> None:
    """Refuse a file on another scale than the stored ratings, where 4 of 10 would pass for a like."""
    sample = f"SELECT rating FROM {{}} WHERE rating IS NOT NULL LIMIT {SAMPLE}"
    stored = np.array(connection.scalars(text(sample.format("ratings"))).all(), dtype=float)
    if len(stored) < ENOUGH_TO_JUDGE:
        return
    new = np.array(connection.scalars(text(sample.format("incoming"))).all(), dtype=float)
    if len(new) and (_clashes(new, stored) or (len(new) >= ENOUGH_TO_JUDGE and _clashes(stored, new))):
        ours, theirs = Scale.of(stored), Scale.of(new)
        raise InputError(
            f"The file's ratings run from {theirs.low:g} to {theirs.high:g}, but the stored ones from "
            f"{ours.low:g} to {ours.high:g}, so nothing was imported. Convert the file to that scale, or "
            "give it another DDCF_HOME. To import it as it is, run `ddcf import --any-scale`."
        )


def _clashes(values: Floats, others: Floats) -> bool:
    low, high = Scale.of(others).accepted
    return bool(np.mean((values < low) | (values > high)) > CLASHING_SHARE)
