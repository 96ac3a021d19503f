"""A worker's start and end."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from threading import Event
from typing import Any

from app.logs import log
from app.serving.service import Service
from app.settings import Settings
from ddcf_core.db import StorageError
from ddcf_core.memory import share_one_heap

RETRY_SECONDS = 1


@asynccontextmanager
async def lifespan(settings: Settings, _: object) -> AsyncIterator[dict[str, Service]]:
    share_one_heap()
    async with aclosing(await _start(settings, _told_to_stop())) as service:
        if service.follower.recommender is None:
            log.warning("No model is loaded: lists get 503 until `ddcf train` has made one")
        # Or every full collection would walk all that was imported, in the middle of some request.
        gc.freeze()
        gc.set_threshold(20_000)  # A batch keeps more objects alive than the default allows for.
        routines = service.follower.keep_up, service.tested.keep_up, service.tally.keep_flushing
        tasks = [asyncio.create_task(routine()) for routine in routines]
        yield {"service": service}
        for task in tasks:
            task.cancel()
        await service.tally.flush()
    log.info("Stopped")


async def _start(settings: Settings, stopping: Callable[[], bool]) -> Service:
    """Waits out an outage: a worker that failed to replace a dead one would end all the others."""
    while True:
        try:
            async with AsyncExitStack() as on_failure:
                service = await on_failure.enter_async_context(aclosing(Service(settings, stopping)))
                await service.follower.catch_up()
                on_failure.pop_all()
                return service
        except StorageError as error:
            if stopping():
                raise SystemExit(0) from None
            log.warning("Waiting for the database", extra={"cause": str(error)})
            await asyncio.sleep(RETRY_SECONDS)


def _told_to_stop() -> Callable[[], bool]:
    """Uvicorn tells an application only after its last request, so listen in on the signals."""
    told = Event()

    def handle(uvicorns: Any, *arguments: object) -> None:
        told.set()
        uvicorns(*arguments)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(handle, signal.getsignal(number)))
    return told.is_set
