"""The schema. A change here needs a migration in alembic/versions, and its id in REVISION."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    SmallInteger,
    Table,
    Text,
    false,
    text,
)
from sqlalchemy.types import JSON

REVISION = "0005"

Id = Text().with_variant(Text(collation="C"), "postgresql")  # Sorts by bytes in both databases.
Serial = BigInteger().with_variant(Integer(), "sqlite")
Number = Double[float]().with_variant(Numeric(asdecimal=False), "sqlite")  # Packs whole numbers.
Microseconds = BigInteger
HAS_ID = text("event_id <> ''")
HAS_HEIR = text("heir IS NOT NULL")

metadata = MetaData()


def zero(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


# One row: what every request must know to be fresh.
state = Table(
    "state",
    metadata,
    Column("deployment", Text, primary_key=True),
    Column("active_model", Text),
    Column("catalogue", BigInteger, nullable=False),
    Column("names", BigInteger, nullable=False),
    zero("news"),  # The last revision. While it is 0, no model listens and no news is written.
    zero("latest"),  # The newest time among the marks told.
    Column("low", Double),  # The range for new ratings; NULL while any will do.
    Column("high", Double),
    zero("experiment"),  # The id of the one that is running.
    Column("pinned", Boolean, nullable=False, server_default=false()),  # The active model is a rollback.
)

users = Table(
    "users",
    metadata,
    Column("id", Id, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("mix", JSON(none_as_null=True)),
    zero("size"),  # How many ratings and events were ever written: a bound on the cost of reading them.
    Column("trail", Text),  # The items of their latest live writes: see `arrivals`.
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
    Column("description", Text, nullable=False, server_default=""),
    Column("attributes", JSON, nullable=False, server_default="{}"),
    Column("created_at", Double),  # Epoch seconds.
    zero("import_number"),  # The import that wrote the row last, or 0. The same in ratings and events.
    Column("added_at", Double),  # Epoch seconds; NULL for what came before the first model.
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
    zero("import_number"),
    sqlite_with_rowid=False,
)

# The key is the only index of an event without an id, since each index costs a write one more page on
# disk. It makes the latest interest of a pair one seek away. "" stands for a guest, and for no order or id.
events = Table(
    "events",
    metadata,
    Column("user_id", Id, primary_key=True),
    Column("item_id", Id, primary_key=True),
    Column("interest", SmallInteger, primary_key=True),  # 1 or 0, as follows from the kind.
    Column("happened_at", Microseconds, primary_key=True),  # 0 for a file's row without a time.
    Column("kind", Id, primary_key=True),
    Column("order_id", Id, primary_key=True),
    Column("event_id", Id, primary_key=True),
    Column("quantity", Number, nullable=False),
    Column("list_id", Text, nullable=False),
    Column("import_number", BigInteger, nullable=False),
    Index("ix_events_id", "event_id", unique=True, sqlite_where=HAS_ID, postgresql_where=HAS_ID),
    sqlite_with_rowid=False,
)

# Keeps a pair's deleted events from coming back. With the user "", all that a deleted item had.
deletions = Table(
    "deletions",
    metadata,
    Column("user_id", Id, primary_key=True),
    Column("item_id", Id, primary_key=True),
    Column("deleted_at", Microseconds, nullable=False),  # A file's row must be newer than this,
    Column("latest", Microseconds, nullable=False),  # and a live event than the newest deleted one.
    sqlite_with_rowid=False,
)

news = Table(
    "news",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("marks", LargeBinary, nullable=False),
)

# The sets of ratings that were imported.
imports = Table("imports", metadata, Column("digest", Text, primary_key=True), zero("number"))

# The latest imports that changed something, and the rows that they overwrote.
undoable = Table(
    "undoable",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("files", JSON, nullable=False),
    Column("created_at", Microseconds, nullable=False),
    Column("ratings", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("items", BigInteger, nullable=False),
    Column("undated", Boolean, nullable=False),  # It had events, and none with a time.
)

replaced_ratings = Table(
    "replaced_ratings",
    metadata,
    Column("user_id", Id, primary_key=True),
    Column("item_id", Id, primary_key=True),
    Column("replaced_by", BigInteger, primary_key=True),
    Column("rating", Number),
    Column("rated_at", Microseconds, nullable=False),
    Column("dated", Boolean, nullable=False),
    Column("imported", Number),
    Column("import_number", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

replaced_items = Table(
    "replaced_items",
    metadata,
    Column("replaced_by", BigInteger, primary_key=True),
    Column("id", Id, primary_key=True),
    Column("stored", Text, nullable=False),  # A StoredItem as JSON.
)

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
    zero("news"),  # The last revision that the model holds.
)

intent_names = Table(
    "intent_names",
    metadata,
    Column("intent_key", Text, primary_key=True),
    Column("name", Text, nullable=False),
)

# How many lists were served under each label, and how many events of each kind answered them.
results = Table(
    "results",
    metadata,
    Column("day", BigInteger, primary_key=True, autoincrement=False),
    Column("scenario", Text, primary_key=True),
    Column("strategy", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("arm", Text, primary_key=True),
    Column("experiment", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),  # "" for the lists themselves.
    Column("total", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

traffic = Table(
    "traffic",
    metadata,
    Column("day", BigInteger, primary_key=True, autoincrement=False),
    Column("what", Text, primary_key=True),
    Column("total", BigInteger, nullable=False),
)

experiments = Table(
    "experiments",
    metadata,
    Column("id", Microseconds, primary_key=True, autoincrement=False),
    Column("model", Text, nullable=False),
    Column("control", Text, nullable=False),
    Column("share", Double, nullable=False),
    Column("goal", Text),
    Column("ended_at", Microseconds),
    Column("outcome", JSON(none_as_null=True)),
)

# Of the running experiment alone.
participants = Table(
    "participants",
    metadata,
    Column("token", BigInteger, primary_key=True, autoincrement=False),
    Column("listed", SmallInteger, nullable=False),  # 1 once they have had a list.
    Column("events", BigInteger),  # NULL once they are forgotten.
    Column("heir", BigInteger),  # The token of the user that this id was merged into.
    Index("ix_participants_heir", "heir", sqlite_where=HAS_HEIR, postgresql_where=HAS_HEIR),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    metadata,
    Column("outcome", Text, primary_key=True),
    Column("ended_at", Double, nullable=False),  # Epoch seconds.
    Column("detail", Text, nullable=False),
    Column("inputs", Text, nullable=False),
    Column("every", Double),
)
