"""Add events, news, the items' new fields, and what undoes an import."""

import time

import sqlalchemy as sa

from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Number = sa.Double().with_variant(sa.Numeric(asdecimal=False), "sqlite")


def zero(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def upgrade() -> None:
    added = {
        "state": [zero("news"), zero("latest"), sa.Column("low", sa.Double), sa.Column("high", sa.Double)],
        "users": [zero("size")],
        "items": [
            sa.Column("description", sa.Text, nullable=False, server_default=""),
            sa.Column("attributes", sa.JSON, nullable=False, server_default="{}"),
            sa.Column("created_at", sa.Double),
            zero("import_number"),
        ],
        "ratings": [zero("import_number")],
        "imports": [zero("number")],
        "models": [zero("news")],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.create_table(
        "events",
        sa.Column("user_id", Id, primary_key=True),
        sa.Column("item_id", Id, primary_key=True),
        sa.Column("interest", sa.SmallInteger, primary_key=True),
        sa.Column("happened_at", sa.BigInteger, primary_key=True),
        sa.Column("kind", Id, primary_key=True),
        sa.Column("order_id", Id, primary_key=True),
        sa.Column("event_id", Id, primary_key=True),
        sa.Column("quantity", Number, nullable=False),
        sa.Column("list_id", sa.Text, nullable=False),
        sa.Column("import_number", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    has_id = sa.text("event_id <> ''")
    op.create_index(
        "ix_events_id", "events", ["event_id"], unique=True, sqlite_where=has_id, postgresql_where=has_id
    )
    op.create_table(
        "deletions",
        sa.Column("user_id", Id, primary_key=True),
        sa.Column("item_id", Id, primary_key=True),
        sa.Column("deleted_at", sa.BigInteger, nullable=False),
        sa.Column("latest", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "news",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("marks", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "undoable",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("files", sa.JSON, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("ratings", sa.BigInteger, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("items", sa.BigInteger, nullable=False),
        sa.Column("undated", sa.Boolean, nullable=False),
    )
    op.create_table(
        "replaced_ratings",
        sa.Column("user_id", Id, primary_key=True),
        sa.Column("item_id", Id, primary_key=True),
        sa.Column("replaced_by", sa.BigInteger, primary_key=True),
        sa.Column("rating", Number),
        sa.Column("rated_at", sa.BigInteger, nullable=False),
        sa.Column("dated", sa.Boolean, nullable=False),
        sa.Column("imported", Number),
        sa.Column("import_number", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "replaced_items",
        sa.Column("replaced_by", sa.BigInteger, primary_key=True),
        sa.Column("id", Id, primary_key=True),
        sa.Column("stored", sa.Text, nullable=False),
    )
    op.execute("UPDATE users SET size = (SELECT count(*) FROM ratings WHERE user_id = users.id)")
    # An item's revision follows the clock, so that of a deleted one is the time of its deletion.
    op.execute("INSERT INTO deletions SELECT '', id, revision, -1 FROM items WHERE deleted")
    # A rating dated in the far future kept its forgotten user out until then.
    now = time.time_ns() // 1000
    op.execute(f"UPDATE forgotten SET forgotten_at = {now} WHERE forgotten_at > {now}")
