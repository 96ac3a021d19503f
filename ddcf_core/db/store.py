"""The one object through which everything reads and writes the database."""

import re
from pathlib import Path
from typing import Self

from ddcf_core.db import migrations
from ddcf_core.db.database import Database
from ddcf_core.db.imports import ImportQueries
from ddcf_core.db.items import ItemQueries
from ddcf_core.db.models import ModelQueries
from ddcf_core.db.ratings import RatingQueries
from ddcf_core.db.users import UserQueries
from ddcf_core.errors import InputError


def locate(home: Path, url: str | None) -> Database:
    scheme, _, rest = (url or "").partition("://")
    if re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme):
        from ddcf_core.db.postgres import PostgreSQL

        return PostgreSQL(f"postgresql://{rest}")

    from ddcf_core.db.sqlite import SQLite

    if not url:
        return SQLite(home / "ddcf.db")
    if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return SQLite(Path(rest[1:]).absolute())
    raise InputError(
        "DDCF_DATABASE_URL must be postgresql://user:password@host:5432/name or sqlite:///path. "
        "Unset it to use the embedded database in DDCF_HOME."
    )


class Store(UserQueries, RatingQueries, ItemQueries, ImportQueries, ModelQueries):
    """Thread-safe and blocking. Any call raises StorageError during an outage, and works again after it.

    Callers pass text without NUL or lone surrogates, and ids of at most 256 characters.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self.embedded = database.embedded
        [(self.deployment,)] = database.fetch("SELECT deployment FROM state")

    @classmethod
    def open(cls, home: Path, url: str | None = None, *, migrate: bool = False) -> Self:
        """The embedded database upgrades itself; PostgreSQL does so only when told to `migrate`."""
        database = locate(home, url)
        try:
            if not migrations.is_current(database):
                if not (migrate or database.embedded):
                    raise InputError("The database's tables are missing or out of date. Run `ddcf migrate`.")
                migrations.upgrade(database)
            return cls(database)
        except BaseException:
            database.close()
            raise

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
