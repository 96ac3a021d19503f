"""PostgreSQL, through psycopg 3."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import DiskFull, InsufficientPrivilege, LockNotAvailable, ReadOnlySqlTransaction
from sqlalchemy import Connection, create_engine

from ddcf_core.db.database import LOCK_WAIT, Columns, Database, DiskFullError, StorageError
from ddcf_core.errors import InputError

ANSWER_WAIT = 3  # Seconds before a silent server counts as down.
WRITERS_LOCK = 0x44444346  # "DDCF"


class Impatient(psycopg.Connection[Any]):
    """Gives up on a server that hangs with its socket open, which no libpq setting does."""

    patience: float = ANSWER_WAIT

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._until(gen, time.monotonic() + self.patience), *args, **kwargs)

    def _until(self, steps: Generator[Any, Any, Any], deadline: float) -> Generator[Any, Any, Any]:
        try:
            waiting_for = next(steps)
            while (ready := (yield waiting_for)) or time.monotonic() < deadline:
                waiting_for = steps.send(ready)
        except StopIteration as end:
            return end.value
        self.pgconn.finish()
        raise psycopg.OperationalError(f"no answer within {self.patience} s")

    @classmethod
    def of(cls, connection: Connection) -> Self:
        driver = connection.connection.driver_connection
        assert isinstance(driver, cls)
        return driver


class PostgreSQL(Database):
    embedded = False
    phrases: ClassVar[dict[str, str]] = {
        "in_ids": "= ANY(ARRAY(SELECT json_array_elements_text(CAST(:ids AS json))))",
        "elements": "json_array_elements_text",
        "object_of": "json_object_agg",
        "array_of": "json_agg",
        "greatest": "greatest",
        "list_of": "json_build_array",
        "by_item": "ORDER BY item_id",
        "first_of_pair": "DISTINCT ON (user_id, item_id)",
        "rows": """(
            SELECT number - 1 AS number,
                (cells ->> 0) COLLATE "C" AS user_id, (cells ->> 1) COLLATE "C" AS item_id,
                CAST(cells ->> 2 AS float8) AS rating, CAST(cells ->> 3 AS bigint) AS rated_at
            FROM jsonb_array_elements(CAST(:rows AS jsonb)) WITH ORDINALITY AS listed (cells, number))""",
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
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: Impatient.connect(**self._options),
            pool_pre_ping=True,
            max_overflow=-1,
        )
        outages = (psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError)
        super().__init__(engine, (*outages, InsufficientPrivilege, ReadOnlySqlTransaction))

    def _connect(self) -> Impatient:
        return Impatient.connect(**self._options, autocommit=True)

    @contextmanager
    def _reading(self, patient: bool) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            driver = Impatient.of(connection)
            driver.patience = float("inf") if patient else ANSWER_WAIT
            try:
                yield connection
            finally:
                driver.patience = ANSWER_WAIT

    @contextmanager
    def _lock(self, connection: Connection, patient: bool) -> Iterator[None]:
        limits = ""
        if not patient:
            Impatient.of(connection).patience = LOCK_WAIT + ANSWER_WAIT
            # The second limit frees the others when a replica freezes during its turn.
            limits = f"""SET LOCAL lock_timeout = '{LOCK_WAIT}s';
                SET LOCAL idle_in_transaction_session_timeout = '10s';"""
        connection.exec_driver_sql(f"{limits} SELECT pg_advisory_xact_lock({WRITERS_LOCK})")
        yield

    def _explain(self, error: BaseException) -> StorageError:
        if isinstance(error, DiskFull):
            return DiskFullError("PostgreSQL's disk is full, so nothing was written. Free some space there.")
        if isinstance(error, LockNotAvailable):
            return StorageError("Another process, such as an import, is writing. Try again when it is done.")
        cause = " ".join(str(error).partition("\n")[0].split())
        return StorageError(
            f"The database is unavailable ({cause}). "
            "Check that PostgreSQL is running and that DDCF_DATABASE_URL is right."
        )

    def stage(self, connection: Connection, batches: Iterable[Columns]) -> None:
        connection.exec_driver_sql(
            """CREATE TEMPORARY TABLE arriving (user_id text COLLATE "C", item_id text COLLATE "C",
            rating float8, rated_at bigint, number bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000));
            CREATE TEMPORARY TABLE incoming AS SELECT user_id, item_id, rating, rated_at FROM arriving;
            CREATE INDEX ON incoming (user_id);
            SET LOCAL work_mem = '64MB'"""
        )
        command = "COPY arriving (user_id, item_id, rating, rated_at) FROM STDIN (FORMAT BINARY)"
        with Impatient.of(connection).cursor().copy(command) as copy:
            copy.set_types(["text", "text", "float8", "int8"])
            for columns in batches:
                for row in zip(*columns, strict=True):
                    copy.write_row(row)

    def after_import(self, connection: Connection) -> None:
        connection.exec_driver_sql("ANALYZE ratings, users, items")

    def after_forgetting(self) -> None:
        """Nothing: autovacuum reclaims the dead rows."""
