"""Create the tables."""

import secrets

import sqlalchemy as sa

from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Number = sa.Double().with_variant(sa.Numeric(asdecimal=False), "sqlite")


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("deployment", sa.Text, primary_key=True),
        sa.Column("active_model", sa.Text),
        sa.Column("catalogue", sa.BigInteger, nullable=False),
        sa.Column("names", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(state, [{"deployment": secrets.token_hex(8), "catalogue": 0, "names": 0}])
    op.create_table(
        "users",
        sa.Column("id", Id, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("mix", sa.JSON),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "items",
        sa.Column("position", Serial, primary_key=True),
        sa.Column("id", Id, nullable=False, unique=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("folded_title", sa.Text, nullable=False),
        sa.Column("categories", sa.JSON, nullable=False),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("imported", sa.BigInteger),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "ratings",
        sa.Column("user_id", Id, primary_key=True),
        sa.Column("item_id", Id, primary_key=True),
        sa.Column("rating", Number),
        sa.Column("rated_at", sa.BigInteger, nullable=False),
        sa.Column("dated", sa.Boolean, nullable=False),
        sa.Column("imported", Number),
        sqlite_with_rowid=False,
    )
    op.create_table("imports", sa.Column("digest", sa.Text, primary_key=True))
    op.create_table(
        "forgotten",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("forgotten_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("users", sa.Integer, nullable=False),
        sa.Column("items", sa.Integer, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.Column("rejected", sa.Text),
    )
    op.create_table(
        "intent_names",
        sa.Column("intent_key", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
    )
