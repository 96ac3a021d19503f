"""Events: which are the same one, how they are added, and reading them back."""

from collections.abc import Iterator, Sequence
from typing import Any

from ddcf_core.db.arrivals import forgotten_times, register
from ddcf_core.db.database import MICROSECONDS, Queries, Session
from ddcf_core.db.news import EVENT_KEY, event_marks, moving, same_event
from ddcf_core.events import NO_INTEREST, Event

EVENT_SHAPE = {
    "user_id": "text",
    "item_id": "text",
    "interest": "int8",
    "happened_at": "int8",
    "kind": "text",
    "order_id": "text",
    "event_id": "text",
    "quantity": "float8",
}
ALIKE = same_event("arriving", EVENT_KEY.removesuffix(", event_id"))
# Two ids tell two events apart. Where either has none, the user, item, kind, time and order do.
IS_KNOWN = f"""
    CASE WHEN arriving.event_id = '' THEN EXISTS (SELECT 1 FROM events WHERE {ALIKE})
    ELSE EXISTS (SELECT 1 FROM events WHERE {ALIKE} AND events.event_id = '')
        OR EXISTS (SELECT 1 FROM events WHERE event_id = arriving.event_id AND event_id <> '') END"""
IS_DELETED = """EXISTS (
    SELECT 1 FROM deletions
    WHERE user_id = arriving.user_id AND item_id = arriving.item_id AND latest >= arriving.happened_at)"""
EVENTS = "SELECT user_id, item_id, kind, happened_at, quantity, order_id, event_id, list_id FROM events"


def store_events(session: Session, source: str, list_id: str = "''") -> int:
    """Add a table of events, and count those that were new."""
    register(session, source)
    with moving(session, event_marks(source)):
        return session.change(
            f"""INSERT INTO events ({EVENT_KEY}, quantity, list_id, import_number)
            SELECT {EVENT_KEY}, quantity, {list_id}, :import_number FROM {source} AS source WHERE TRUE
            ON CONFLICT DO NOTHING"""
        )


def add_events(session: Session, writes: Sequence[Sequence[Event]]) -> Iterator[int]:
    """Store live events. Gives the number of its write for each one that was new."""
    dated = (event.user_id for write in writes for event in write if event.time is not None and event.user_id)
    cutoffs = forgotten_times(session, dated)
    stamp = session.given["now"]
    ids, alike, without_id = set[str](), set[Any](), set[Any]()
    numbered = []
    for number, write in enumerate(writes):
        for user_id, item_id, kind, seconds, quantity, order_id, event_id, list_id in write:
            stamp += 1  # Storing one takes longer than this microsecond, so no two are stamped alike.
            time = stamp if seconds is None else round(seconds * MICROSECONDS)
            key = user_id or "", item_id, int(kind not in NO_INTEREST), time, kind, order_id or ""
            is_repeat = event_id in ids or key in without_id if event_id else key in alike
            if not is_repeat and (seconds is None or time > cutoffs.get(key[0], -1)):
                alike.add(key)
                ids.add(event_id) if event_id else without_id.add(key)
                numbered.append((*key, event_id or "", quantity, list_id or "", number))
    numbered.sort()  # In key order, each page is visited once.
    no_news = f"SELECT number FROM {{}} AS arriving WHERE {IS_KNOWN} OR {IS_DELETED}"
    shape = EVENT_SHAPE | {"list_id": "text", "write": "int8"}
    source, new = session.load_without("live_events", shape, numbered, no_news)
    if new:
        store_events(session, source, "list_id")
    return (numbered[row][-1] for row in new)


class EventQueries(Queries):
    def user_events(self, user_id: str, limit: int, offset: int = 0) -> tuple[list[Event], int]:
        """A page of the user's events, newest first, and how many there are in all."""
        page = f"""{EVENTS} WHERE user_id = :user_id
            ORDER BY happened_at DESC, {EVENT_KEY} LIMIT :limit OFFSET :offset"""
        with self._db.reading() as session:
            rows = session.run(page, user_id=user_id, limit=limit, offset=offset).all()
            total = session.value("SELECT count(*) FROM events WHERE user_id = :user_id", user_id=user_id)
        return [_event(*row) for row in rows], total

    def all_events(self) -> Iterator[list[Event]]:
        """Every event as of one moment, streamed in parts, by user and item."""
        with self._db.reading(patient=True) as session:
            for part in session.stream(f"{EVENTS} ORDER BY {EVENT_KEY}", 10_000):
                yield [_event(*row) for row in part]


def _event(
    user: str, item: str, kind: str, time: int, quantity: float, order: str, event: str, listed: str
) -> Event:
    seconds = time / MICROSECONDS or None
    return Event(user or None, item, kind, seconds, quantity, order or None, event or None, listed or None)
