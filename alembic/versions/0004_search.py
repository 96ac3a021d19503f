"""Note when an item is added, and fold the titles anew, now without punctuation."""

import sqlalchemy as sa

from alembic import op
from ddcf_core.text.folding import fold

revision = "0004"
down_revision = "0003"

PART = sa.text("SELECT position, title FROM items WHERE position > :last ORDER BY position LIMIT 10000")
REFOLD = sa.text("UPDATE items SET folded_title = :folded WHERE position = :position")


def upgrade() -> None:
    op.add_column("items", sa.Column("added_at", sa.Double))
    connection, last = op.get_bind(), -1
    while rows := connection.execute(PART, {"last": last}).all():
        connection.execute(REFOLD, [{"position": at, "folded": fold(title)} for at, title in rows])
        last = rows[-1].position
