"""The schema. A change here needs a migration in alembic/versions, and its id in REVISION."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, MetaData, Numeric, Table, Text
from sqlalchemy.types import JSON

REVISION = "0001"

Id = Text().with_variant(Text(collation="C"), "postgresql")  # Sorts by bytes in both databases.
Serial = BigInteger().with_variant(Integer(), "sqlite")
Number = Double[float]().with_variant(Numeric(asdecimal=False), "sqlite")  # Packs whole numbers.
Microseconds = BigInteger

metadata = MetaData()

# One row: what every request must know to be fresh.
state = Table(
    "state",
    metadata,
    Column("deployment", Text, primary_key=True),
    Column("active_model", Text),
    Column("catalogue", BigInteger, nullable=False),
    Column("names", BigInteger, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("id", Id, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("mix", JSON(none_as_null=True)),
    sqlite_with_rowid=False,
)

# A deleted item keeps its row, so that workers learn of the deletion and no other item moves.
items = Table(
    "items",
    metadata,
    Column("position", Serial, primary_key=True),
    Column("id", Id, nullable=False, unique=True),
    Column("title", Text, nullable=False),
    Column("folded_title", Text, nullable=False),
    Column("categories", JSON, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("imported", BigInteger),  # A digest of what a file last said of it.
    Column("revision", BigInteger, nullable=False, index=True),
)

ratings = Table(
    "ratings",
    metadata,
    Column("user_id", Id, primary_key=True),
    Column("item_id", Id, primary_key=True),
    Column("rating", Number),  # NULL once deleted: the row stays, to outrank older ratings.
    Column("rated_at", Microseconds, nullable=False),
    Column("dated", Boolean, nullable=False),  # False where rated_at is the time of receipt.
    Column("imported", Number),  # What a file last said, even if a live write has replaced it.
    sqlite_with_rowid=False,
)

imports = Table("imports", metadata, Column("digest", Text, primary_key=True))

forgotten = Table(
    "forgotten",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("forgotten_at", Microseconds, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created_at", Microseconds, nullable=False),
    Column("users", Integer, nullable=False),
    Column("items", Integer, nullable=False),
    Column("metrics", JSON, nullable=False),
    Column("rejected", Text),
)

intent_names = Table(
    "intent_names",
    metadata,
    Column("intent_key", Text, primary_key=True),
    Column("name", Text, nullable=False),
)
