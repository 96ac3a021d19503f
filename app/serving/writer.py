"""One worker's writes, in the order of their arrival. Rows that arrive during one commit share the next."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

from app import metrics
from app.limits import WRITE_SECONDS
from app.serving.batcher import gathered, settle
from app.serving.follower import Follower
from app.serving.threads import Result, Threads
from ddcf_core.db import BusyError, Store
from ddcf_core.errors import InputError
from ddcf_core.ratings import Rating
from ddcf_core.records.events import Event

WRITES_PER_COMMIT = 256
WAIT_SLICE = 0.5  # Seconds. The writers' turn is awaited in slices, so that deadlines and SIGTERM are seen.


class Write(NamedTuple):
    work: Any  # Rows, or a function that makes one transaction.
    deadline: float
    done: asyncio.Future[Any]
    of_events: bool


class Writer:
    def __init__(
        self, store: Store, follower: Follower, threads: Threads, stopping: Callable[[], bool]
    ) -> None:
        self._store, self._follower, self._threads, self._stopping = store, follower, threads, stopping
        self._queue: deque[Write] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def rate(self, ratings: Sequence[Rating]) -> int:
        """Store all of the ratings or none. Returns how many changed something."""
        changed: int = await self._enqueue(ratings)
        metrics.RATINGS_WRITTEN.inc(len(ratings))
        return changed

    async def record(self, events: Sequence[Event]) -> int:
        """Store all of the events or none. Returns how many were new."""
        changed: int = await self._enqueue(events, of_events=True)
        metrics.EVENTS_WRITTEN.inc(len(events))
        return changed

    def run(self, transaction: Callable[[], Result]) -> asyncio.Future[Result]:
        """Call a function that writes once. It is called again if it did not get its turn."""
        return self._enqueue(transaction)

    def _enqueue(self, work: Any, of_events: bool = False) -> asyncio.Future[Any]:
        write = Write(work, time.monotonic() + WRITE_SECONDS, asyncio.Future(), of_events)
        self._queue.append(write)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return write.done

    async def _drain(self) -> None:
        while self._queue:
            works = []
            await gathered(self._queue)
            try:
                if not all(write.of_events for write in self._queue):  # Those need no scale and no model.
                    await self._follower.catch_up(trends=False)
                rows = takewhile(lambda write: not callable(write.work), self._queue)
                works = [write.work for write in islice(rows, WRITES_PER_COMMIT)] or [self._queue[0].work]
                results = await self._threads.for_writes(self._commit, works)
            except BusyError as error:
                results = [
                    error for write in self._queue if self._stopping() or write.deadline < time.monotonic()
                ]
            except Exception as error:  # If not even a read works, none of them needs to find that out again.
                results = [error] * len(works or self._queue)
            for result in results:
                settle(self._queue.popleft().done, result)

    def _commit(self, works: list[Any]) -> list[Any]:
        with self._store.within(WAIT_SLICE):
            if callable(works[0]):
                return [works[0]()]
            scale = self._follower.scale
            refusals = [
                off_scale(scale, (row.value for row in rows))
                if rows and isinstance(rows[0], Rating)
                else None
                for rows in works
            ]
            accepted = [rows for rows, refusal in zip(works, refusals, strict=True) if not refusal]
            changes = iter(self._store.write(accepted) if accepted else ())
        return [refusal or next(changes) for refusal in refusals]


def off_scale(scale: tuple[float, float] | None, values: Iterable[float]) -> InputError | None:
    """The refusal of the first value that lies off the stored ratings' scale, if they have one."""
    if scale:
        low, high = scale
        for value in values:
            if not low <= value <= high:
                return InputError(
                    f"The rating {value:g} is off the scale, which runs from {low:g} to {high:g}. "
                    "To change the scale, import ratings on the new one with --any-scale."
                )
    return None
