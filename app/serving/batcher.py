"""Lets requests that arrive together share their work."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence, Sized
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# Busy clients fall into groups a turn or two apart, which would each pay for a batch of their own.
QUIET_TURNS = 3


class Batcher(Generic[Job, Result]):
    """No timer waits for a batch to fill: it starts once a lane is free and the event loop brings no more.

    `work` gives one result per job. An exception among them fails that job alone.
    """

    def __init__(
        self, work: Callable[[list[Job]], Awaitable[Sequence[Result | Exception]]], size: int, lanes: int
    ) -> None:
        self._work, self._size, self._lanes = work, size, asyncio.Semaphore(lanes)
        self._open: dict[asyncio.Future[Result], Job] | None = None
        self._running: set[asyncio.Task[None]] = set()

    def submit(self, job: Job) -> asyncio.Future[Result]:
        if self._open is None or len(self._open) >= self._size:
            self._open = {}
            # The task starts in the next turn, when this turn's requests have all joined.
            task = asyncio.create_task(self._run(self._open))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        future: asyncio.Future[Result] = asyncio.Future()
        self._open[future] = job
        return future

    async def _run(self, batch: dict[asyncio.Future[Result], Job]) -> None:
        async with self._lanes:
            await gathered(batch)
            if batch is self._open:
                self._open = None
            try:
                results = await self._work(list(batch.values()))
            except Exception as error:
                results = [error] * len(batch)
        for future, result in zip(batch, results, strict=True):
            settle(future, result)


async def gathered(jobs: Sized) -> None:
    """Wait while the event loop brings more of them. A lone job goes at once."""
    joined = 1
    while len(jobs) > joined:
        joined = len(jobs)
        for _ in range(QUIET_TURNS):
            await asyncio.sleep(0)


def settle(future: asyncio.Future[Result], result: Result | Exception) -> None:
    """Hand over a result or an exception, unless nobody waits any more."""
    if future.cancelled():
        return
    if isinstance(result, Exception):
        future.set_exception(result)
    else:
        future.set_result(result)
