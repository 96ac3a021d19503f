"""Work in the background that requests would like to see done, but do not depend on."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

PATIENCE = 0.5  # Seconds from a chore's start, after which requests go on without it.

Work = Callable[[], Coroutine[Any, Any, None]]


class Chore:
    """Each call names the work. Kept here, it would form a cycle that holds a replaced model in memory."""

    def __init__(self) -> None:
        self._began = 0.0
        self._task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self, work: Work) -> asyncio.Task[None]:
        """Unless it is running."""
        if self._task is None or self._task.done():
            self._task, self._began = asyncio.create_task(work()), time.monotonic()
            # A failure that nobody waited for shows again at the next start.
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._task

    async def join(self, work: Work, patient: bool = False) -> None:
        """Start it, and wait a while. Raises what it raises meanwhile."""
        task = self.start(work)
        left = self._began + PATIENCE - time.monotonic()
        if patient or left > 0:
            await asyncio.wait([task], timeout=None if patient else left)
        if task.done():
            task.result()
