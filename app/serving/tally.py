"""Gives each list its id, counts in memory, and stores the counts now and then."""

import asyncio
import secrets
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial
from itertools import count

from app.limits import MAX_SCENARIOS
from app.serving.follower import Follower
from app.serving.threads import Threads
from app.serving.writer import Writer
from ddcf_core.db import StorageError, Store
from ddcf_core.db.results import Counts, Traffic, today
from ddcf_core.lists.replies import ItemList
from ddcf_core.recommender import Ask
from ddcf_core.results.list_ids import ListIds

FLUSH_SECONDS = 2
SCENARIO_DAYS = 7  # A scenario that has been idle for longer gives up its place.
OVERFLOW = "other"
MOST_WAITING = 500_000  # Participants, while the database takes no writes.


class Tally:
    def __init__(self, store: Store, follower: Follower, writer: Writer, threads: Threads) -> None:
        self._store, self._follower, self._writer, self._threads = store, follower, writer, threads
        self._ids, self._serials = ListIds(store.deployment), count(secrets.randbits(48))
        self._counts, self._day = Counts(), today()
        self._scenarios = store.scenarios(SCENARIO_DAYS) | {""}
        self._stale = False  # Whether other workers' scenarios are worth a look.

    def stamp(
        self, ask: Ask, reply: ItemList, arm: str = "", experiment: int = 0, token: int = 0
    ) -> ItemList:
        """Count the list, and give it its id and arm."""
        scenario = ask.scenario or ""
        if scenario not in self._scenarios:
            scenario = self._admit(scenario)
        label = self._day, scenario, reply["strategy"], reply["model"], arm, experiment
        self._counts.lists[label] += 1
        reply["list_id"], reply["arm"] = self._ids.write(label, next(self._serials), token), arm or None
        return reply

    def enter(self, experiment: int, token: int) -> bool:
        """Count a user of an experiment, if there is room."""
        if room := len(waiting := self._counts.participants[experiment]) < MOST_WAITING:
            waiting.add(token)
        return room

    def note_items(self, item_ids: Sequence[str]) -> None:
        """Count the items that a request names, and those that the model has not learned."""
        if recommender := self._follower.recommender:
            self._note(Traffic.ITEMS, Traffic.UNKNOWN_ITEMS, item_ids, recommender.model.item_index)

    def note_users(self, user_ids: Sequence[str], known: Container[str]) -> None:
        self._note(Traffic.USERS, Traffic.UNKNOWN_USERS, user_ids, known)

    def _note(self, named: Traffic, unknown: Traffic, ids: Sequence[str], known: Container[str]) -> None:
        if ids:
            self._counts.traffic[named] += len(ids)
            self._counts.traffic[unknown] += len(ids) - sum(map(known.__contains__, ids))

    async def keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """Counts that cannot be stored wait for the next time."""
        counts, self._counts = self._counts, Counts()
        if self._day != today():
            self._day, self._stale = today(), True
        try:
            if counts.lists or counts.traffic:
                await self._writer.run(partial(self._store.add_counts, counts))
        except StorageError:
            self._counts = counts.plus(self._counts)
            return
        if self._stale:
            with suppress(StorageError):
                stored = await self._threads.for_reads(self._store.scenarios, SCENARIO_DAYS)
                self._scenarios = stored | {""} | {scenario for _, scenario, *_ in self._counts.lists}
                self._stale = False

    def _admit(self, scenario: str) -> str:
        if len(self._scenarios) > MAX_SCENARIOS:
            return OVERFLOW
        self._scenarios.add(scenario)
        self._stale = True
        return scenario
