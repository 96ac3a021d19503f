"""The one object through which everything reads and writes the database."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

from ddcf_core.db import migrations
from ddcf_core.db.database import Database
from ddcf_core.db.erasing import ErasingQueries
from ddcf_core.db.events import EventQueries, add_events
from ddcf_core.db.experiments import ExperimentQueries
from ddcf_core.db.imports import ImportQueries
from ddcf_core.db.items import ItemQueries
from ddcf_core.db.log import LogQueries
from ddcf_core.db.models import ModelQueries
from ddcf_core.db.news import NewsQueries
from ddcf_core.db.ratings import RatingQueries, add_ratings
from ddcf_core.db.results import ResultQueries
from ddcf_core.db.runs import RunQueries
from ddcf_core.db.scales import judge_anew
from ddcf_core.db.undoing import UndoingQueries
from ddcf_core.db.users import UserQueries
from ddcf_core.errors import InputError
from ddcf_core.ratings import Rating
from ddcf_core.records.events import Event


def locate(home: Path, url: str | None, alone: bool = False) -> Database:
    scheme, _, rest = (url or "").partition("://")
    if re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme):
        from ddcf_core.db.postgres import PostgreSQL

        return PostgreSQL(f"postgresql://{rest}")

    from ddcf_core.db.sqlite import SQLite

    if not url:
        return SQLite(home / "ddcf.db", alone)
    if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return SQLite(Path(rest[1:]).absolute(), alone)
    raise InputError(
        "DDCF_DATABASE_URL must be postgresql://user:password@host:5432/name or sqlite:///path. "
        "Unset it to use the embedded database in DDCF_HOME."
    )


class Store(
    UserQueries,
    RatingQueries,
    EventQueries,
    ItemQueries,
    ErasingQueries,
    ImportQueries,
    UndoingQueries,
    LogQueries,
    NewsQueries,
    ModelQueries,
    RunQueries,
    ResultQueries,
    ExperimentQueries,
):
    """Thread-safe and blocking. Any call raises StorageError during an outage, and works again after it.

    Callers pass text without NUL or lone surrogates, and ids of at most 256 characters.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self.embedded = database.embedded
        [(self.deployment,)] = database.fetch("SELECT deployment FROM state")

    @classmethod
    def open(cls, home: Path, url: str | None = None, *, migrate: bool = False, alone: bool = False) -> Self:
        """The embedded database upgrades itself; PostgreSQL does so only when told to `migrate`.

        `alone` opens the embedded one for one thread, and no other process, which needs no room on disk.
        """
        database = locate(home, url, alone)
        try:
            if not migrations.is_current(database):
                if not (migrate or database.embedded):
                    raise InputError("The database's tables are missing or out of date. Run `ddcf migrate`.")
                migrations.upgrade(database)
                with database.writing(patient=True) as session:
                    judge_anew(session)
            return cls(database)
        except BaseException:
            database.close()
            raise

    def write(self, writes: Sequence[Sequence[Rating] | Sequence[Event]]) -> list[int]:
        """Apply independent live writes, in order, at the cost of one commit. Counts each one's changes."""
        changes = [0] * len(writes)
        with self._db.writing() as session:
            for sort, add in ((Rating, add_ratings), (Event, add_events)):
                theirs: list[Any] = [
                    write if write and isinstance(write[0], sort) else () for write in writes
                ]
                for number in add(session, theirs) if any(theirs) else ():
                    changes[number] += 1
        return changes

    def within(self, seconds: float) -> AbstractContextManager[None]:
        """In this block, the thread's writes wait for their turn only until these seconds have passed."""
        return self._db.within(seconds)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
