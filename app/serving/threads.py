"""Blocking work, in pools of its own kind, so that waiting writes or slow reads never starve the lists."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
Result = TypeVar("Result")

LANES = 4  # Batches of lists under way at a time.


class Pool(ThreadPoolExecutor):
    def __call__(
        self, work: Callable[P, Result], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self, partial(work, *args, **kwargs))


class Threads:
    def __init__(self, embedded: bool) -> None:
        self._embedded = embedded
        self.for_lists = Pool(LANES)
        self.for_writes = Pool(1)  # The database takes one writer at a time.
        self.for_reads = Pool(4)
        self.for_long_lists = Pool(1)
        self.for_large_users = Pool(2)
        self.for_bodies = Pool(1)  # One at a time, for the memory that parsing takes.

    async def look_up(self, work: Callable[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result:
        """A list's read by key. SQLite never waits for it, and is done sooner than a switch of threads."""
        return work(*args, **kwargs) if self._embedded else await self.for_lists(work, *args, **kwargs)

    def close(self) -> None:
        for pool in (pool for pool in vars(self).values() if isinstance(pool, Pool)):
            pool.shutdown(cancel_futures=True)
