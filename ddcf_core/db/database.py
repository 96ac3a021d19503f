"""Connections, transactions and failures: what the two databases have in common."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, ClassVar

import orjson
from sqlalchemy import Connection, Engine, TextClause, text
from sqlalchemy.exc import DBAPIError

from ddcf_core.errors import DDCFError

LOCK_WAIT = 60  # Seconds that a live write waits for its turn; the last step of an import may take long.
MICROSECONDS = 1_000_000
UNDATED = 2**62  # Stands for "no time" until a rating is stored, and outranks every real time.

Columns = Sequence[Sequence[Any]]


class StorageError(DDCFError):
    """The database cannot be used at present. The same call may succeed later."""


class DiskFullError(StorageError):
    """The database has no room for a write."""


def now() -> int:
    return time.time_ns() // 1000


def new_revision() -> int:
    """Random, since a counter would repeat after a user is forgotten or a backup is restored."""
    return secrets.randbits(63)


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()


class Database(ABC):
    """One database. Writers take turns in both kinds, so a transaction may read, decide and then write.

    A `patient` transaction is an offline job: it waits as long as it takes.
    """

    embedded: ClassVar[bool]
    phrases: ClassVar[dict[str, str]]  # The SQL that differs between the two, by its name in a template.

    def __init__(self, engine: Engine, failures: tuple[type[Exception], ...]) -> None:
        self.engine = engine
        self._failures = failures
        self._idle: list[Any] = []
        self._compile = cache(lambda template: str(self.sql(template).compile(engine)))

    @abstractmethod
    def _reading(self, patient: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _lock(self, connection: Connection, patient: bool) -> AbstractContextManager[None]:
        """Begin the only write transaction, and keep that turn to the end of the block."""

    @abstractmethod
    def _connect(self) -> Any:
        """A driver's connection that commits each statement by itself."""

    @abstractmethod
    def _explain(self, error: BaseException) -> StorageError: ...

    @abstractmethod
    def stage(self, connection: Connection, batches: Iterable[Columns]) -> None:
        """Fill a temporary table `arriving` (user_id, item_id, rating, rated_at, number), blocking no one.

        Also make an empty one, `incoming`, of the first four columns.
        """

    @abstractmethod
    def after_import(self, connection: Connection) -> None: ...

    @abstractmethod
    def after_forgetting(self) -> None: ...

    def sql(self, template: str) -> TextClause:
        return text(template.format_map(self.phrases))

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the driver's failures into StorageError, without the statement or its values."""
        try:
            yield
        except Exception as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if not isinstance(cause, self._failures):
                raise
            raise self._explain(cause) from None

    @contextmanager
    def reading(self, patient: bool = False) -> Iterator[Connection]:
        """A connection for reads, each statement of which sees one moment."""
        with self.explained(), self._reading(patient) as connection:
            yield connection

    @contextmanager
    def writing(self, patient: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or has changed nothing."""
        with self.reading(patient) as connection, self.transaction(connection, patient):
            yield connection

    @contextmanager
    def transaction(self, connection: Connection, patient: bool) -> Iterator[None]:
        connection.commit()
        with self._lock(connection, patient), connection.get_transaction() or connection.begin():
            yield

    def fetch(self, template: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """The read of every request: compiled once, and run on a held connection of the driver's."""
        try:
            return self._fetch(self._idle.pop(), template, parameters)
        except IndexError:
            pass  # None is idle.
        except self._failures:
            pass  # It may date from before a restart of the database.
        with self.explained():
            return self._fetch(self._connect(), template, parameters)

    def _fetch(self, connection: Any, template: str, parameters: dict[str, Any]) -> list[tuple[Any, ...]]:
        try:
            rows: list[tuple[Any, ...]] = connection.execute(self._compile(template), parameters).fetchall()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return rows

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self.engine.dispose()


class Queries:
    """A part of the Store."""

    _db: Database
    deployment: str
