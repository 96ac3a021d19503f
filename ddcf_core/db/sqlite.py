"""The embedded database."""

import errno
import fcntl
import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import Connection, QueuePool, create_engine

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
)

SETTINGS = """
    PRAGMA synchronous = FULL;  -- In WAL mode, nothing less survives a power cut.
    PRAGMA secure_delete = ON;  -- A forgotten user leaves nothing in free pages.
    PRAGMA wal_autocheckpoint = 8000;  -- Pages. Bulk writes then copy a busy page back once, not often.
    PRAGMA journal_size_limit = 64000000;
    PRAGMA temp_store = MEMORY;
"""
STAGING = """
    PRAGMA temp_store = FILE;
    PRAGMA temp.secure_delete = OFF;
    PRAGMA cache_size = -8000;
    PRAGMA threads = 2;
    BEGIN;  -- Only the temporary file gets locked.
"""
WRITER_CACHE = 20_000  # KiB. Holds the pages of a bulk write from its first look at them to its commit.
ROWS_PER_INSERT = 50  # Three times as quick as one statement for each row.


class SQLite(Database):
    embedded = True
    phrases: ClassVar[dict[str, str]] = {
        "in_ids": "IN (SELECT value FROM json_each(:ids))",
        # Or the statement would copy each page that it changes, to undo itself. Its transaction does that.
        "insert": "INSERT OR FAIL",
        "wanted": "json_each(:wanted) AS wanted",
        "in_wanted": "IN (SELECT value FROM json_each(wanted.value))",
        "elements": "json_each",
        "object_of": "json_group_object",
        "array_of": "json_group_array",
        "greatest": "max",
        "list_of": "json_array",
        "by_item": "",  # A user's rows are stored in that order.
        "first_of_pair": "",  # The table's key sees to it.
        "begin_snapshot": "BEGIN",
    }

    def __init__(self, path: Path, alone: bool = False) -> None:
        self._path, self._alone = path, alone
        self._only: sqlite3.Connection | None = None
        engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            max_overflow=-1,
            pool_use_lifo=True,
            paramstyle="named",
        )
        super().__init__(engine, (sqlite3.DatabaseError,))
        path.parent.mkdir(parents=True, exist_ok=True)

    def _connect(self) -> sqlite3.Connection:
        if self._only:
            return self._only
        connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        try:
            if self._alone:  # The log's index then lives in memory, not in a file.
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                self._only = connection
            connection.executescript(SETTINGS)
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                with self._taking_turn(LOCK_WAIT):
                    connection.execute("PRAGMA journal_mode = WAL")
        except BaseException:
            connection.close()
            raise
        return connection

    def _session(self, patient: bool) -> Connection:
        return self.engine.connect()

    @contextmanager
    def _lock(self, session: Session, wait: float | None) -> Iterator[None]:
        session.driver.commit()  # Ends the staging, if any.
        with self._taking_turn(math.inf if wait is None else wait):
            session.driver.executescript(f"PRAGMA cache_size = -{WRITER_CACHE}; BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _taking_turn(self, wait: float) -> Iterator[None]:
        """Before 3.51.3, SQLite is reported to corrupt a file that two connections write and checkpoint
        at once. Checkpoints run inside COMMIT, so one lock around each transaction rules that out.
        """
        deadline = time.monotonic() + wait
        try:
            file = os.open(f"{self._path}.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise self._explain(error) from None
        try:
            while not self._locks(file):
                if time.monotonic() > deadline:
                    raise BusyError(BUSY)
                time.sleep(0.001)
            yield
        finally:
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if a process was forked meanwhile.
            os.close(file)

    def _locks(self, file: int) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError as error:
            raise self._explain(error) from None
        return True

    def _explain(self, error: BaseException) -> StorageError:
        name = getattr(error, "sqlite_errorname", "")
        if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_SHMSIZE") or (
            getattr(error, "errno", None) == errno.ENOSPC
        ):
            return DiskFullError(
                f"The disk is full, or failing, so nothing was written to {self._path}. Free some space "
                "there (an import also needs room in TMPDIR) and try again."
            )
        if name == "SQLITE_BUSY":
            return BusyError(BUSY)
        if name in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            return StorageError(f"The database {self._path} is damaged ({error}). Restore it from a backup.")
        return StorageError(f"Cannot use the database {self._path} ({error}). Check it and its permissions.")

    def load(self, session: Session, name: str, shape: Shape, columns: Columns) -> str:
        self.create_temporary(session, name, shape)
        session.driver.execute(f"DELETE FROM {name}")
        self.append(session, name, shape, columns)
        return name

    def begin_staging(self, session: Session) -> None:
        session.driver.executescript(STAGING)

    def create_temporary(self, session: Session, name: str, shape: Shape, key: str = "") -> None:
        columns = ", ".join(f"{column} {kind}" for column, kind in shape.items())
        end = f", PRIMARY KEY ({key}) ON CONFLICT IGNORE) WITHOUT ROWID" if key else ")"
        session.driver.execute(f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} ({columns}{end}")

    def append(self, session: Session, table: str, shape: Shape, columns: Columns) -> None:
        width, driver = len(shape), session.driver
        cells: list[Any] = [None] * (width * len(columns[0]))
        for offset, column in enumerate(columns):
            cells[offset::width] = column
        row = f"({','.join('?' * width)})"
        whole = len(cells) - len(cells) % (width * ROWS_PER_INSERT)
        for count, start, end in ((ROWS_PER_INSERT, 0, whole), (1, whole, len(cells))):
            parts = (cells[at : at + count * width] for at in range(start, end, count * width))
            if start < end:
                driver.executemany(
                    f"INSERT INTO {table} ({','.join(shape)}) VALUES {','.join([row] * count)}", parts
                )

    def copy_to(self, path: Path) -> None:
        """Unlike SQLite's backup, which starts over at every write, this ends beside a busy server."""
        with self.explained(), closing(self._connect()) as connection:
            connection.execute("VACUUM INTO ?", [str(path)])

    def analyse(self, session: Session, *tables: str) -> None:
        """Nothing: every query follows a key, so the planner needs no statistics."""

    def after_forgetting(self) -> None:
        """Empty the log, which still holds the old pages. Beside a long read, later writes replace them."""
        with suppress(sqlite3.Error, StorageError), closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout = 50")
            with self._taking_turn(1):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
