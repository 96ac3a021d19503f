"""Runs the migrations on the connection that `ddcf migrate` hands over, inside its transaction."""

from alembic import context
from ddcf_core.db.tables import metadata

connection = context.config.attributes["connection"]
context.configure(connection=connection, target_metadata=metadata, version_table="ddcf_version")
context.run_migrations()
