"""Counts of lists, of the events that answer them, and of what the service did not know."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, Self

from ddcf_core.db.database import STORED_DAY, Queries, Session, now
from ddcf_core.db.experiments import enter, running
from ddcf_core.db.news import RATED_AT
from ddcf_core.records.events import RATING
from ddcf_core.results.list_ids import Fields, ListIds

LISTS = ""  # In place of a kind of event.
Dimension = Literal["scenario", "strategy", "model", "arm", "day"]

KEY = "day, scenario, strategy, model, arm, experiment, kind"
SHAPE = dict.fromkeys(KEY.split(", "), "text") | {"day": "int8", "experiment": "int8", "total": "int8"}
ADD_RESULTS = f"""
    INSERT INTO results ({KEY}, total) SELECT {KEY}, total FROM {{}} AS source WHERE TRUE
    ON CONFLICT ({KEY}) DO UPDATE SET total = results.total + excluded.total"""
ADD_TRAFFIC = """
    INSERT INTO traffic VALUES (:day, :what, :total)
    ON CONFLICT (day, what) DO UPDATE SET total = traffic.total + excluded.total"""
RATINGS_BY_DAY = f"""
    SELECT ({RATED_AT}) / {STORED_DAY}, '{RATING}', count(*)
    FROM ratings WHERE rating IS NOT NULL {{}} GROUP BY 1"""
EVENTS_BY_DAY = f"SELECT happened_at / {STORED_DAY}, kind, count(*) FROM events WHERE TRUE {{}} GROUP BY 1, 2"
SORTED_AT_A_TIME = 20_000  # rows
TOTAL = "CAST(sum(total) AS bigint)"


class Traffic(StrEnum):
    USERS = "users"  # Named by a request for a list,
    UNKNOWN_USERS = "unknown users"  # and with nothing stored.
    ITEMS = "items"  # Named by a rating, an event or a list about an item,
    UNKNOWN_ITEMS = "unknown items"  # and not in the model.
    BAD_LIST_IDS = "bad list ids"


@dataclass
class Counts:
    """What a worker has counted since it last stored its counts."""

    lists: Counter[Fields] = field(default_factory=Counter)
    traffic: Counter[str] = field(default_factory=Counter)
    participants: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # tokens

    def plus(self, later: Self) -> Self:
        self.lists.update(later.lists)
        self.traffic.update(later.traffic)
        for experiment, tokens in later.participants.items():
            self.participants[experiment] |= tokens
        return self


class Stock(NamedTuple):
    users: int
    items: int
    ratings: int
    events: int


def today() -> int:
    return now() // STORED_DAY


def credit(session: Session, events: Collection[tuple[str, str]]) -> None:
    """Count new events, each as its list id and kind, in the transaction that stores them."""
    if not events:
        return
    ids, experiment = ListIds(session.value("SELECT deployment FROM state")), running(session)
    totals, successes, day = Counter[tuple[Fields, str]](), Counter[int](), today()
    for list_id, kind in events:
        if origin := ids.read(list_id, day):
            totals[origin.label, kind] += 1
            if experiment and origin.label.experiment == experiment.id and experiment.counts(kind):
                successes[origin.token] += 1
    _add_results(session, totals)
    _add_traffic(session, {Traffic.BAD_LIST_IDS: len(events) - totals.total()})
    enter(session, successes)


def _add_results(session: Session, totals: Mapping[tuple[Fields, str], int]) -> None:
    if rows := [(*label, kind, total) for (label, kind), total in totals.items()]:
        session.run(ADD_RESULTS.format(session.load("counted", SHAPE, rows)))


def _add_traffic(session: Session, totals: Mapping[str, int]) -> None:
    for what, total in totals.items():
        if total:
            session.run(ADD_TRAFFIC, day=today(), what=str(what), total=total)


def _parts(session: Session, table: str, item_id: str | None) -> Iterator[tuple[str, dict[str, str]]]:
    """Conditions that share out the rows. SQLite sorts in memory to group, so it gets a few at a time."""
    if item_id is not None:
        yield "AND item_id = :item", {"item": item_id}
        return
    first = ""
    later = f"SELECT user_id FROM {table} WHERE user_id > :first ORDER BY 1 LIMIT 1 OFFSET {SORTED_AT_A_TIME}"
    while session.database.embedded and (end := session.value(later, first=first)):
        yield "AND user_id >= :first AND user_id < :end", {"first": first, "end": end}
        first = end
    yield ("AND user_id >= :first" if first else ""), {"first": first}


class ResultQueries(Queries):
    def add_counts(self, counts: Counts) -> None:
        with self._db.writing() as session:
            _add_results(session, {(label, LISTS): total for label, total in counts.lists.items()})
            _add_traffic(session, counts.traffic)
            if counts.participants and (experiment := running(session)):
                enter(session, dict.fromkeys(counts.participants.get(experiment.id, ()), 0))

    def results(
        self, by: Iterable[Dimension], days: int | None = None
    ) -> dict[tuple[str, ...], Counter[str]]:
        """For each combination of keys, the LISTS and the events of each kind in the last days."""
        keys, found = ", ".join(by), dict[tuple[str, ...], Counter[str]]()
        query = f"SELECT {keys}, kind, {TOTAL} FROM results WHERE day > :day GROUP BY {keys}, kind"
        with self._db.reading() as session:
            for *key, kind, total in session.run(query, day=today() - days if days else 0):
                found.setdefault(tuple(key), Counter())[kind] = total
        return found

    def scenarios(self, days: int) -> set[str]:
        query = "SELECT DISTINCT scenario FROM results WHERE day > :day"
        return {scenario for (scenario,) in self._db.fetch(query, day=today() - days)}

    def traffic(self, days: int) -> Counter[str]:
        query = f"SELECT what, {TOTAL} FROM traffic WHERE day > :day GROUP BY what"
        return Counter(dict(self._db.fetch(query, day=today() - days)))

    def activity(self, item_id: str | None = None) -> dict[int, Counter[str]]:
        """How many ratings, and events of each kind, are stored for each day. It reads them all."""
        days: dict[int, Counter[str]] = {}
        with self._db.snapshot() as session:
            for table, query in ("ratings", RATINGS_BY_DAY), ("events", EVENTS_BY_DAY):
                for part, given in _parts(session, table, item_id):
                    for day, kind, total in session.rows(query.format(part), **given):
                        days.setdefault(day, Counter())[kind] += total
        return {day: kinds for day, kinds in days.items() if day > 0}  # The others have no time.

    def stock(self) -> Stock:
        tables = "users", "items WHERE NOT deleted", "ratings WHERE rating IS NOT NULL", "events"
        with self._db.reading(patient=True) as session:
            return Stock(*(session.value(f"SELECT count(*) FROM {table}") for table in tables))
