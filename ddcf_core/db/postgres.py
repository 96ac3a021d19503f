"""PostgreSQL, through psycopg 3."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import (
    ConnectionTimeout,
    DiskFull,
    InsufficientPrivilege,
    LockNotAvailable,
    ProgramLimitExceeded,
    ReadOnlySqlTransaction,
)
from sqlalchemy import Connection, create_engine

from ddcf_core.db.database import (
    BUSY,
    LOCK_WAIT,
    BusyError,
    Columns,
    Database,
    DiskFullError,
    Session,
    Shape,
    StorageError,
    as_json,
)
from ddcf_core.errors import InputError

ANSWER_WAIT = 3  # Seconds before a silent server counts as down.
PROBE_WAIT = 1  # Further seconds in which a new connection may show that it is only busy.
RECOVERY_WAIT = 0.25
SILENT = f"no answer within {ANSWER_WAIT} s"
PREPARE_AFTER = 5  # Runs of a statement, as by default.
WRITERS_LOCK = 0x44444346  # "DDCF"
COLLATION = {"text": 'COLLATE "C"'}


class Impatient(psycopg.Connection[Any]):
    """Gives up on a server that hangs with its socket open, which no libpq setting does."""

    patience: float = ANSWER_WAIT  # Seconds, for as long as the server shows that it is only busy.
    watch: "Watch | None" = None

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._patiently(gen), *args, **kwargs)

    def _patiently(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        began = checked = time.monotonic()
        try:
            waiting_for = next(steps)
            while True:
                ready = yield waiting_for
                if not ready and self.patience < math.inf and time.monotonic() > checked + ANSWER_WAIT:
                    checked = time.monotonic()
                    if not (self.watch and self.watch.answers(PROBE_WAIT)) or checked > began + self.patience:
                        break
                waiting_for = steps.send(ready)
        except StopIteration as end:
            return end.value
        self.pgconn.finish()
        raise ConnectionTimeout(SILENT)


class Watch:
    """Knows when the server has fallen silent, so that calls fail at once instead of queueing up."""

    def __init__(self, ping: Callable[[], None]) -> None:
        self._ping, self._starting = ping, threading.Lock()
        self._probe: threading.Thread | None = None
        self._probe_began = 0.0
        self.is_silent = False

    def answers(self, wait: float) -> bool:
        """Whether a new connection works, within `wait` seconds from the start of the attempt under way."""
        with self._starting:
            if not (self._probe and self._probe.is_alive()):
                self._probe = threading.Thread(target=self._try, daemon=True)
                self._probe_began = time.monotonic()
                self._probe.start()
            probe, deadline = self._probe, self._probe_began + wait
        probe.join(max(deadline - time.monotonic(), 0))
        self.is_silent |= probe.is_alive()
        return not self.is_silent

    def _try(self) -> None:
        try:
            self._ping()
        except psycopg.Error as error:
            self.is_silent = isinstance(error, ConnectionTimeout)  # A refusal is an answer, and a quick one.
        else:
            self.is_silent = False

    def check(self) -> None:
        if self.is_silent and not self.answers(RECOVERY_WAIT):
            raise ConnectionTimeout(SILENT)


class PostgreSQL(Database):
    embedded = False
    phrases: ClassVar[dict[str, str]] = {
        "in_ids": "= ANY(ARRAY(SELECT json_array_elements_text(CAST(:ids AS json))))",
        "insert": "INSERT",
        "wanted": "json_each(CAST(:wanted AS json)) AS wanted",
        "in_wanted": "= ANY(ARRAY(SELECT json_array_elements_text(wanted.value)))",
        "elements": "json_array_elements_text",
        "object_of": "json_object_agg",
        "array_of": "json_agg",
        "greatest": "greatest",
        "list_of": "json_build_array",
        "by_item": "ORDER BY item_id",
        "first_of_pair": "DISTINCT ON (user_id, item_id)",
        "begin_snapshot": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    }

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            given = {}
        # With a bare @ or / in the password, a part of it would pass for the host and show in messages.
        if (
            not given
            or "@" in url.partition("://")[2].partition("?")[0].replace("@", "", 1)
            or ("@" in str(given.get("dbname")))
        ):
            raise InputError(
                "DDCF_DATABASE_URL cannot be read. Write it as postgresql://user:password@host:5432/name, "
                "with any @ / % in the password as %40 %2F %25."
            )
        self._options: dict[str, Any] = {"connect_timeout": ANSWER_WAIT, "application_name": "ddcf", **given}
        self._options["client_encoding"] = "utf8"
        self._watch = Watch(lambda: self._open(autocommit=True).close())
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: self._connect(autocommit=False),
            pool_pre_ping=True,
            max_overflow=-1,
        )
        outages = (psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError)
        super().__init__(engine, (*outages, InsufficientPrivilege, ReadOnlySqlTransaction))

    def _open(self, autocommit: bool) -> Impatient:
        connection = Impatient.connect(**self._options, autocommit=True, prepare_threshold=None)
        try:
            # A pooler makes up the process id, and may run each transaction on another server connection.
            if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
                connection.prepare_threshold = PREPARE_AFTER
            connection.autocommit = autocommit
        except BaseException:
            connection.close()
            raise
        return connection

    def _connect(self, autocommit: bool = True) -> Impatient:
        self._watch.check()
        try:
            connection = self._open(autocommit)
        except ConnectionTimeout:
            self._watch.is_silent = True
            raise
        connection.watch = self._watch
        return connection

    def fetch(self, template: str, **parameters: Any) -> list[tuple[Any, ...]]:
        if self._watch.is_silent:
            with self.explained():
                self._watch.check()
        return super().fetch(template, **parameters)

    @contextmanager
    def _session(self, patient: bool) -> Iterator[Connection]:
        self._watch.check()
        with self.engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            driver.patience = math.inf if patient else ANSWER_WAIT
            try:
                yield connection
            finally:
                driver.patience = ANSWER_WAIT
                if driver.closed:  # SQLAlchemy has not seen a failure of the driver's own statements.
                    connection.invalidate()

    @contextmanager
    def _lock(self, session: Session, wait: float | None) -> Iterator[None]:
        limits = ""
        if wait is not None:
            session.driver.patience = wait + ANSWER_WAIT
            # The second limit frees the others when a replica freezes during its turn.
            limits = f"""SET LOCAL lock_timeout = {math.ceil(wait * 1000)};
                SET LOCAL idle_in_transaction_session_timeout = '10s';"""
        session.driver.execute(f"{limits} SELECT pg_advisory_xact_lock({WRITERS_LOCK})")
        if wait is not None:
            session.driver.patience = LOCK_WAIT  # However short the wait, the work may be long.
        yield

    def _explain(self, error: BaseException) -> StorageError:
        if isinstance(error, DiskFull):
            return DiskFullError("PostgreSQL's disk is full, so nothing was written. Free some space there.")
        if isinstance(error, LockNotAvailable):
            return BusyError(BUSY)
        if isinstance(error, ProgramLimitExceeded):
            return StorageError(
                "An event's ids and kind are over PostgreSQL's limit of 2,600 bytes together."
            )
        cause = " ".join(str(error).partition("\n")[0].split())
        return StorageError(
            f"The database is unavailable ({cause}). "
            "Check that PostgreSQL is running and that DDCF_DATABASE_URL is right."
        )

    def load(self, session: Session, name: str, shape: Shape, columns: Columns) -> str:
        """As a parameter: a temporary table for each write would bloat the system's catalogue."""
        session.given[name] = as_json([*zip(*columns, strict=True)])
        cells = ", ".join(
            f"CAST(cells ->> {at} AS {kind}) {COLLATION.get(kind, '')} AS {column}"
            for at, (column, kind) in enumerate(shape.items())
        )
        return f"(SELECT {cells} FROM jsonb_array_elements(CAST(:{name} AS jsonb)) AS cells)"

    def begin_staging(self, session: Session) -> None:
        session.run("SET LOCAL work_mem = '64MB'")

    def create_temporary(self, session: Session, name: str, shape: Shape, key: str = "") -> None:
        # They never outlive the transaction, so a pooler that lends connections by the transaction will do.
        columns = ", ".join(f"{column} {kind} {COLLATION.get(kind, '')}" for column, kind in shape.items())
        session.run(f"CREATE TEMPORARY TABLE {name} ({columns}) ON COMMIT DROP")
        if key:
            session.run(f"CREATE INDEX ON {name} ({','.join(key.split(',')[:2])})")

    def append(self, session: Session, table: str, shape: Shape, columns: Columns) -> None:
        command = f"COPY {table} ({', '.join(shape)}) FROM STDIN (FORMAT BINARY)"
        with session.driver.cursor().copy(command) as copy:
            copy.set_types([*shape.values()])
            for row in zip(*columns, strict=True):
                copy.write_row(row)

    def analyse(self, session: Session, *tables: str) -> None:
        session.run(f"ANALYZE {', '.join(tables)}")

    def after_forgetting(self) -> None:
        """Nothing: autovacuum reclaims the dead rows."""
