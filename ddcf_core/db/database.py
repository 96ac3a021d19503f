"""Connections, transactions and failures: what the two databases have in common."""

import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from itertools import islice
from typing import Any, ClassVar

import orjson
from sqlalchemy import Connection, Engine, Executable, text
from sqlalchemy.exc import DBAPIError

from ddcf_core.errors import DDCFError
from ddcf_core.records.clock import MICROSECONDS as MICROSECONDS
from ddcf_core.records.times import DAY

LOCK_WAIT = 60  # Seconds that a live write waits for its turn; the last step of an import may take long.
BUSY = "Another process, such as an import, is writing. Try again when it is done."
STORED_DAY = DAY * MICROSECONDS
UNDATED = 2**62  # Stands for "no time" until a rating is stored, and outranks every real time.

Columns = Sequence[Sequence[Any]]
Shape = Mapping[str, str]  # The columns of some rows, each with its type: text, int8 or float8.


class StorageError(DDCFError):
    """The database cannot be used at present. The same call may succeed later."""


class BusyError(StorageError):
    """A write did not get its turn in time, and changed nothing."""


class DiskFullError(StorageError):
    """The database has no room for a write."""


def now() -> int:
    return time.time_ns() // 1000


def new_revision() -> int:
    """Random, since a counter would repeat after a user is forgotten or a backup is restored."""
    return secrets.randbits(63)


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def packed(columns: str, rows: str, order: str = "") -> str:
    """SQL for rows as one JSON value of columns, since a driver's row costs more than all the rest."""
    arrays = ", ".join(f"{{array_of}}({column} {order})" for column in columns.split(", "))
    return f"(SELECT CAST({{list_of}}({arrays}) AS text) FROM {rows})"


def unpacked(value: str | None) -> list[list[Any]]:
    return [column or [] for column in orjson.loads(value or "[]")]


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
        self._thread = threading.local()
        self.sql = cache(lambda template: text(template.format_map(self.phrases)))
        self.compiled = cache(lambda template: str(self.sql(template).compile(engine)))

    @abstractmethod
    def _session(self, patient: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _lock(self, session: "Session", wait: float | None) -> AbstractContextManager[None]:
        """Begin the only write transaction within `wait` seconds, and keep that turn to the block's end."""

    @abstractmethod
    def _connect(self) -> Any:
        """A driver's connection that commits each statement by itself."""

    @abstractmethod
    def _explain(self, error: BaseException) -> StorageError: ...

    @abstractmethod
    def load(self, session: "Session", name: str, shape: Shape, columns: Columns) -> str:
        """Hand a write's rows over, in place of the last of that name. Returns SQL for their table."""

    @abstractmethod
    def begin_staging(self, session: "Session") -> None:
        """Get ready for large temporary tables, which block no one. They last until the next commit."""

    @abstractmethod
    def create_temporary(self, session: "Session", name: str, shape: Shape, key: str = "") -> None:
        """With a key, it keeps the first row of each when filled by `SELECT {first_of_pair}`."""

    @abstractmethod
    def append(self, session: "Session", table: str, shape: Shape, columns: Columns) -> None:
        """Add rows to a table in the quickest way."""

    @abstractmethod
    def analyse(self, session: "Session", *tables: str) -> None:
        """Tell the planner that these tables have changed much."""

    @abstractmethod
    def after_forgetting(self) -> None: ...

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """This thread's live writes give up waiting for their turn once these seconds have passed."""
        self._thread.deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            del self._thread.deadline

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
    def reading(self, patient: bool = False) -> Iterator["Session"]:
        """For reads, each statement of which sees one moment."""
        with self.explained(), self._session(patient) as connection:
            yield Session(self, connection)

    @contextmanager
    def snapshot(self) -> Iterator["Session"]:
        """For long reads that all see the same moment."""
        with self.reading(patient=True) as session:
            session.run("{begin_snapshot}")
            yield session

    @contextmanager
    def writing(self, patient: bool = False) -> Iterator["Session"]:
        """A transaction that is on disk when the block ends, or has changed nothing."""
        with self.reading(patient) as session, self.transaction(session, patient):
            session.given["now"] = now()  # The turn may have been long in coming.
            yield session

    @contextmanager
    def transaction(self, session: "Session", patient: bool) -> Iterator[None]:
        """Take the writers' turn in a session that has only read or staged so far."""
        deadline = getattr(self._thread, "deadline", time.monotonic() + LOCK_WAIT)
        wait = None if patient else max(deadline - time.monotonic(), 0.001)
        with self._lock(session, wait):
            try:
                yield
                session.driver.commit()
            except BaseException:
                with suppress(*self._failures):
                    session.driver.rollback()
                raise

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
            rows: list[tuple[Any, ...]] = connection.execute(self.compiled(template), parameters).fetchall()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return rows

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self.engine.dispose()


class Session:
    """A connection that runs templates: SQL with {phrases} and :parameters."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self.database, self.connection = database, connection
        self.driver: Any = connection.connection.driver_connection
        self.given: dict[str, Any] = {"now": now(), "import_number": 0}  # Parameters for every template.

    def run(self, statement: str | Executable, /, **given: Any) -> Any:
        """SQLAlchemy's result, which costs several times as much as a small statement. The others skip it."""
        if isinstance(statement, str):
            return self.connection.execute(self.database.sql(statement), self.given | given)
        return self.connection.execute(statement, given)

    def rows(self, template: str, /, **given: Any) -> list[tuple[Any, ...]]:
        return self._cursor(template, given).fetchall()  # type: ignore[no-any-return]

    def value(self, statement: str | Executable, /, **given: Any) -> Any:
        """The first cell, or None."""
        if isinstance(statement, str):
            return next((row[0] for row in self.rows(statement, **given)), None)
        return self.run(statement, **given).scalar()

    def change(self, template: str, /, **given: Any) -> int:
        """How many rows the statement changed."""
        return int(self._cursor(template, given).rowcount)

    def _cursor(self, template: str, given: dict[str, Any]) -> Any:
        return self.driver.execute(self.database.compiled(template), self.given | given)

    def has_any(self, table: str) -> bool:
        return bool(self.value(f"SELECT 1 FROM {table} LIMIT 1"))

    def stream(self, template: str, size: int, /, **given: Any) -> Iterator[Sequence[Any]]:
        """The rows in parts of that size, with no more than one part in memory."""
        statement, options = self.database.sql(template), {"yield_per": size}
        with self.connection.execute(statement, self.given | given, execution_options=options) as rows:
            yield from rows.partitions(size)

    def load(self, name: str, shape: Shape, rows: Sequence[Sequence[Any]]) -> str:
        """SQL for a table of these rows' first columns, and a column `number` that counts them from 0."""
        columns = [*islice(zip(*rows, strict=True), len(shape)), range(len(rows))]
        return self.database.load(self, name, {**shape, "number": "int8"}, columns)


class Queries:
    """A part of the Store."""

    _db: Database
