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
    def __init__(self) -> None:
        self.for_lists = Pool(LANES)
        self.for_writes = Pool(1)  # The database takes one writer at a time.
        self.for_reads = Pool(4)
        self.for_long_lists = Pool(1)

    def close(self) -> None:
        for pool in vars(self).values():
            pool.shutdown(cancel_futures=True)
