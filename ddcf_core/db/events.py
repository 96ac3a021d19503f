"""Events: which are the same one, how they are added, and reading them back."""

from collections.abc import Iterator, Sequence
from typing import Any

from ddcf_core.db.arrivals import forgotten_times, register
from ddcf_core.db.database import MICROSECONDS, Queries, Session, packed, unpacked
from ddcf_core.db.news import EVENT_KEY, LATEST_INTEREST, Mark, same_event, tell
from ddcf_core.db.results import credit
from ddcf_core.records.events import NO_INTEREST, Event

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
NEW = f"{{}} AS arriving WHERE NOT ({IS_KNOWN} OR {IS_DELETED})"
LIVE_SHAPE = EVENT_SHAPE | {"list_id": "text"}
EVENTS = "SELECT user_id, item_id, kind, happened_at, quantity, order_id, event_id, list_id FROM events"


def store_events(session: Session, source: str, live: bool = False) -> int:
    """Add a table of events, and count those that were new. Only live ones have a list's id."""
    register(session, source, live)
    list_id = "list_id" if live else "''"
    return session.change(
        f"""{{insert}} INTO events ({EVENT_KEY}, quantity, list_id, import_number)
        SELECT {EVENT_KEY}, quantity, {list_id}, :import_number FROM {source} AS source WHERE TRUE
        ON CONFLICT DO NOTHING"""
    )


def add_events(session: Session, writes: Sequence[Sequence[Event]]) -> list[int]:
    """Store live events. Gives the number of its write for each one that was new."""
    if not (rows := _distinct_rows(session, writes)):
        return []
    source = session.load("live_events", LIVE_SHAPE, rows)
    numbers, latest = unpacked(
        session.value(f"SELECT {packed(f'number, {LATEST_INTEREST}', NEW.format(source))}")
    )
    if not numbers:
        return []
    if len(numbers) < len(rows):
        source = session.load("live_events", LIVE_SHAPE, [rows[number] for number in numbers])
    store_events(session, source, live=True)
    # `moving` would look every pair up twice more, which takes a third of a bulk write's time.
    marks: list[Mark] = []
    pair, held = ("", ""), None
    for number, stored in sorted(zip(numbers, latest, strict=True)):
        user_id, item_id, interest, time = rows[number][:4]
        if pair != (user_id, item_id):
            pair, held = (user_id, item_id), stored
        if interest and (not user_id or held is None or held < time):
            if user_id and held is not None:
                marks.append((item_id, held, None, -1))
            marks.append((item_id, held := time, None, +1))
    tell(session, marks)
    credit(session, [(rows[number][8], rows[number][4]) for number in numbers if rows[number][8]])
    return [rows[number][-1] for number in numbers]


def _distinct_rows(session: Session, writes: Sequence[Sequence[Event]]) -> list[tuple[Any, ...]]:
    """Each event once, as a row of LIVE_SHAPE and then the number of its write."""
    dated = (event.user_id for write in writes for event in write if event.time is not None and event.user_id)
    cutoffs = forgotten_times(session, dated)
    stamp = session.given["now"]
    ids, alike, without_id = set[str | None](), set[Any](), set[Any]()
    rows = []
    for number, write in enumerate(writes):
        for user_id, item_id, kind, seconds, quantity, order_id, event_id, list_id in write:
            stamp += 1  # Storing one takes longer than this microsecond, so no two are stamped alike.
            time = stamp if seconds is None else round(seconds * MICROSECONDS)
            key = user_id or "", item_id, 0 if kind in NO_INTEREST else 1, time, kind, order_id or ""
            is_repeat = (event_id in ids or key in without_id) if event_id else key in alike
            if is_repeat or (seconds is not None and time <= cutoffs.get(key[0], -1)):
                continue
            alike.add(key)
            if event_id:
                ids.add(event_id)
            else:
                without_id.add(key)
            rows.append((*key, event_id or "", quantity, list_id or "", number))
    return sorted(rows)  # In key order, each page is visited once.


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
