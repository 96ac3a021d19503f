"""Add the lists' results, experiments, the record of training runs, and the pin."""

import sqlalchemy as sa

from alembic import op

revision = "0003"
down_revision = "0002"


def key(name: str, kind: type[sa.types.TypeEngine] = sa.Text) -> sa.Column:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.add_column("state", sa.Column("experiment", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("state", sa.Column("pinned", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "results",
        key("day", sa.BigInteger),
        *map(key, ("scenario", "strategy", "model", "arm")),
        key("experiment", sa.BigInteger),
        key("kind"),
        sa.Column("total", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "traffic", key("day", sa.BigInteger), key("what"), sa.Column("total", sa.BigInteger, nullable=False)
    )
    op.create_table(
        "experiments",
        key("id", sa.BigInteger),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("control", sa.Text, nullable=False),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("goal", sa.Text),
        sa.Column("ended_at", sa.BigInteger),
        sa.Column("outcome", sa.JSON),
    )
    op.create_table(
        "participants",
        key("token", sa.BigInteger),
        sa.Column("listed", sa.SmallInteger, nullable=False),
        sa.Column("events", sa.BigInteger),
        sa.Column("heir", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    merged = sa.text("heir IS NOT NULL")
    op.create_index(
        "ix_participants_heir", "participants", ["heir"], sqlite_where=merged, postgresql_where=merged
    )
    op.create_table(
        "runs",
        key("outcome"),
        sa.Column("ended_at", sa.Double, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("inputs", sa.Text, nullable=False),
        sa.Column("every", sa.Double),
    )
