"""Checks and upgrades the schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from ddcf_core.db.database import Database
from ddcf_core.db.tables import REVISION, metadata
from ddcf_core.errors import InputError

# A wheel carries the checkout's alembic/ folder beside this module.
PACKAGED = Path(__file__).with_name("alembic")
SCRIPTS = PACKAGED if PACKAGED.is_dir() else Path(__file__).parents[2] / "alembic"


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("ddcf_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM ddcf_version"))
    return revision


def is_current(database: Database) -> bool:
    """Revisions are numbered in order, which spares every start the import of Alembic."""
    with database.reading() as session:
        revision = stored_revision(session.connection)
    if revision and revision > REVISION:
        raise InputError(f"The database has schema {revision}, from a newer release. Upgrade ddcf to use it.")
    return revision == REVISION


def upgrade(database: Database, revision: str = REVISION) -> None:
    """All or nothing, and safe when several processes start at once."""
    from alembic.config import Config

    from alembic import command

    with database.writing(patient=True) as session:
        connection = session.connection
        taken = sorted(metadata.tables.keys() & inspect(connection).get_table_names())
        if taken and not stored_revision(connection):
            raise InputError(
                f"The database already has tables of another program ({', '.join(taken)}). "
                "Point DDCF_DATABASE_URL at an empty database."
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
        command.upgrade(config, revision)
