"""A whole database copied to an SQLite file and back, whichever kind it is."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import JSON, MetaData
from sqlalchemy.types import BigInteger, Boolean, Float, Integer, LargeBinary, SmallInteger

from ddcf_core.db import migrations, tables
from ddcf_core.db.database import Database, Session
from ddcf_core.db.sqlite import SQLite
from ddcf_core.errors import InputError

CHUNK = 10_000
# The narrower types come first. Any other column is text, or JSON, which travels as text.
TYPES = {
    BigInteger: "int8",
    SmallInteger: "int2",
    Integer: "int4",
    Float: "float8",
    Boolean: "bool",
    LargeBinary: "bytea",
}


def is_empty(session: Session) -> bool:
    """Whether nothing has been stored, in tables of any revision."""
    if not migrations.stored_revision(session.connection):
        return True
    return not any(map(session.has_any, ("items", "users", "models", "forgotten")))


def save_copy(database: Database, path: Path) -> tuple[list[str], str | None]:
    """Copy it as of one moment, in its own revision. Returns the copy's models, and the active one."""
    migrations.is_current(database)  # Refuses the tables of a newer release.
    with database.snapshot() as source, closing(SQLite(path)) as copy:
        if is_empty(source):
            raise InputError("The database is empty, so there is nothing to back up. Check DDCF_HOME.")
        if isinstance(database, SQLite):
            database.copy_to(path)
        else:
            migrations.upgrade(copy, str(migrations.stored_revision(source.connection)))
            with copy.writing(patient=True) as target:
                _copy_tables(source, target)
        with copy.reading() as saved:
            models = [*saved.run("SELECT id FROM models").scalars()]
            return models, saved.value("SELECT active_model FROM state")


def refuse_unless_empty(session: Session) -> None:
    if not is_empty(session):
        raise InputError(
            "The database already holds data, so nothing was restored. Restore into a new DDCF_HOME, and on "
            "PostgreSQL into a new database."
        )


def load_copy(database: Database, path: Path) -> None:
    """Fill an empty database from a copy of the present revision, all or nothing."""
    with closing(SQLite(path)) as copy, copy.snapshot() as source, database.writing(patient=True) as target:
        refuse_unless_empty(target)
        if database.embedded:
            _copy_within(path, target)
        else:
            _copy_tables(source, target)
            target.run("SELECT setval(pg_get_serial_sequence('items', 'position'), max(position)) FROM items")


def _copy_within(path: Path, target: Session) -> None:
    """The same migrations made both files' tables, so SQLite moves their records without decoding them."""
    target.change("ATTACH :path AS saved", path=str(path))
    for name in tables.metadata.tables:
        target.change(f"DELETE FROM main.{name}")
        target.change(f"INSERT INTO main.{name} SELECT * FROM saved.{name}")


def _copy_tables(source: Session, target: Session) -> None:
    reflected = MetaData()
    reflected.reflect(target.connection, only=lambda name, _: name in tables.metadata.tables)
    for table in reflected.tables.values():
        shape = {
            column.name: next((name for kind, name in TYPES.items() if isinstance(column.type, kind)), "text")
            for column in table.columns
        }
        cells = (f"CAST({c.name} AS text)" if isinstance(c.type, JSON) else c.name for c in table.columns)
        target.run(table.delete())
        for rows in source.stream(f"SELECT {', '.join(cells)} FROM {table.name}", CHUNK):
            target.database.append(target, table.name, shape, [*zip(*rows, strict=True)])
    target.database.analyse(target, *reflected.tables)
