"""The stored counts, in the shapes that the API and the metrics give."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from threading import Lock
from typing import Generic, TypeVar

from app.http.schemas.replies import Training
from app.http.schemas.results import DayActivity, ExperimentResult, StatsRow
from ddcf_core.db import Store
from ddcf_core.db.results import LISTS, Dimension
from ddcf_core.db.runs import last_success, schedule
from ddcf_core.records.events import RATING
from ddcf_core.results.experiments import Experiment
from ddcf_core.results.verdicts import finding, rate

Value = TypeVar("Value")

REST = 20  # Times as long as a read took.


class Rationed(Generic[Value]):
    """A read that grows with the data is repeated only as often as takes a small share of the time."""

    def __init__(self, read: Callable[[], Value], quick: float = 0.02) -> None:
        self._read, self._quick, self._lock, self._until = read, quick, Lock(), 0.0

    def __call__(self) -> Value:
        with self._lock:
            if (start := time.monotonic()) >= self._until:
                self._value = self._read()
                took = time.monotonic() - start
                self._until = start + REST * took * (took > self._quick)
            return self._value


class Reports:
    def __init__(self, store: Store) -> None:
        self._store, self._activity = store, Rationed(store.activity)
        self.totals = Rationed(lambda: store.results(("scenario", "strategy", "arm")))
        self.scanning = asyncio.Lock()  # Scans of the whole log must not take all of the read threads.
        self.gauged = Rationed(self.experiments)

    def stats(self, by: Dimension, days: int) -> list[StatsRow]:
        """Days in order, and anything else busiest first."""
        rows: list[StatsRow] = []
        for (key,), counts in sorted(self._store.results([by], days).items()):
            lists, events = counts.pop(LISTS, 0), dict(counts.most_common())
            rates = {kind: rate(total, lists) for kind, total in events.items() if lists}
            name = _date(int(key)) if by == "day" else key or None
            rows.append({"key": name, "lists": lists, "events": events, "rates": rates})
        return rows if by == "day" else sorted(rows, key=lambda row: -row["lists"])

    def experiments(self) -> list[ExperimentResult]:
        return [*map(described, self._store.experiments())]

    def activity(self, days: int, item_id: str | None = None) -> list[DayActivity]:
        """An item's days are those of the whole log, so that its silence shows."""
        whole = self._activity()
        stored = whole if item_id is None else self._store.activity(item_id)
        if not (known := whole.keys() | stored.keys()):
            return []
        rows: list[DayActivity] = []
        for day in range(max(max(known) - days + 1, min(known)), max(known) + 1):
            events = Counter(stored.get(day))
            rows.append({"day": _date(day), "ratings": events.pop(RATING, 0), "events": dict(events)})
        return rows

    def training(self) -> Training:
        runs = self._store.runs()
        success = last_success(runs)
        reply: Training = {"last_success": None, "last_run": None, "every": schedule(runs)}
        if success:
            reply["last_success"] = datetime.fromtimestamp(success, UTC)
        if runs:
            at = datetime.fromtimestamp(runs[0].ended_at, UTC)
            reply["last_run"] = {"at": at, "outcome": runs[0].outcome, "detail": runs[0].detail}
        return reply


def described(experiment: Experiment) -> ExperimentResult:
    ended = experiment.ended_at
    return {
        "id": experiment.id,
        "model": experiment.model,
        "control": experiment.control,
        "share": experiment.share,
        "goal": experiment.goal,
        "started_at": datetime.fromtimestamp(experiment.id / 1e6, UTC),
        "ended_at": datetime.fromtimestamp(ended / 1e6, UTC) if ended else None,
        **finding(*experiment.outcome or ([], []), experiment.share, bool(ended)),
    }


def _date(day: int) -> str:
    return (date(1970, 1, 1) + timedelta(day)).isoformat()
