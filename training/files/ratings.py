"""Read a file of ratings, streamed."""

import time
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.errors import InputError
from ddcf_core.ratings import Ratings, newest
from training.files.cells import read_id, read_rating
from training.files.counts import Tally
from training.files.names import ITEM, RATING, TIME, TITLE, USER
from training.files.options import ReadOptions
from training.files.rating_columns import ROLES, flags_of, rating_columns
from training.files.table import naming, open_table
from training.files.times import Reader, time_reader


class Vocabulary:
    """Numbers the ids of a column as they come."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._indices: dict[str, int] = {}
        self.index = cache(self._index)

    def _index(self, cell: str) -> int:
        identifier = read_id(cell)
        index = self._indices.setdefault(identifier, len(self.ids))
        if index == len(self.ids):
            self.ids.append(identifier)
        return index

    def narrow(self, indices: Ints) -> tuple[list[str], Ints]:
        """Only the ids in use, and the indices into them."""
        used, narrowed = np.unique(indices, return_inverse=True)
        return [self.ids[index] for index in used.tolist()], narrowed.astype(np.int32)


class RatingFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._options = path, options
        self._users, self._items = Vocabulary(), Vocabulary()
        self._counts: list[str] = []
        self._time_problem: str | None = None
        with naming(path):
            understand = partial(rating_columns, options=options)
            self._table, self._columns = open_table(path, (*ROLES, TITLE), flags_of(options), understand)
            self._read_time = self._time_reader()

    def _time_reader(self) -> Reader | None:
        if (at := self._columns.get(TIME)) is None:
            return None
        try:
            return time_reader(self._table.sample(at), self._table.column(at), self._options.time_format)
        except ValueError as error:
            self._columns.found[TIME] = None
            self._time_problem = (
                f"times: none, because {self._table.label(at)} cannot be read: {error}. "
                "To use it, pass --time-format, such as --time-format '%d/%m/%Y'"
            )
            return None

    def _arrays(self) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        readers: list[Callable[[str], object] | None] = [
            self._users.index,
            self._items.index,
            lru_cache(1000)(read_rating),
            self._read_time,
        ]
        user, item, rating, when = (self._columns.get(role) for role in (USER, ITEM, RATING, TIME))
        assert user is not None and item is not None
        pairs = zip((user, item, rating, when), readers, strict=True)
        wanted = {at: read for at, read in pairs if at is not None and read is not None}
        with naming(self.path), Tally() as tally:
            for block in self._table.blocks(wanted, self._options.skip_bad_rows):
                count = len(block[user])
                arrays = (
                    np.array(block[user], np.int32),
                    np.array(block[item], np.int32),
                    np.ones(count, np.float32) if rating is None else np.array(block[rating], np.float32),
                    np.full(count, np.nan) if when is None else np.array(block[when], np.float64),
                )
                tally.add(*arrays)
                yield arrays
            if not tally.rows:
                raise InputError("\n  ".join(["the file holds no ratings.", *self._table.notes()]))
            tally.finish(len(self._users.ids), len(self._items.ids))
            self._counts = self._describe(tally)

    def _ratings(self, users: Ints, items: Ints, values: Floats, times: Floats) -> Ratings:
        (user_ids, users), (item_ids, items) = self._users.narrow(users), self._items.narrow(items)
        return Ratings(user_ids, item_ids, users, items, values, times)

    def batches(self) -> Iterator[Ratings]:
        """In file order, each with its own vocabularies. Pairs may repeat; undated rows have NaN times."""
        return (self._ratings(*arrays) for arrays in self._arrays())

    def table(self) -> Ratings:
        """The newest rating of each pair. Undated ones come after all others."""
        users, items, values, times = map(np.concatenate, zip(*self._arrays(), strict=True))
        times[np.isnan(times)] = np.fmax.reduce(times, initial=-1) + 1
        rows = newest(users.astype(np.int64) << 32 | items, times)
        return self._ratings(users[rows], items[rows], values[rows], times[rows])

    def _describe(self, tally: Tally) -> list[str]:
        scale = f"scale: {tally.lowest:g} to {tally.highest:g}"
        if self._columns.get(RATING) is None:
            scale = "scale: no rating column, so every row counts as a like"
        times = self._time_problem or "times: none"
        if tally.undated < tally.rows:
            times = f"times: {day(tally.earliest)} to {day(tally.latest)}"
            if tally.undated:
                times += f"; {tally.undated:,} rows have none"
        counts = f"{tally.rows - tally.repeated:,} ratings by {tally.users:,} users of {tally.items:,} items"
        repeated = f"{tally.repeated:,} repeated pairs"
        if tally.repeated:
            repeated += f" in {tally.rows:,} rows; the newest rating of each stands"
        return [scale, times, counts, repeated]

    def summary(self) -> str:
        """What was understood. The counts are known once the file has been read."""
        lines = [self._columns.describe(ROLES), *self._counts, *self._table.notes()]
        return "\n  ".join([f"{self.path} ({self._table.source.format})", *lines])


def day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def read_ratings(path: Path, options: ReadOptions | None = None) -> RatingFile:
    return RatingFile(Path(path), options or ReadOptions())
