"""The parts of one worker, put together, and the writes that involve several of them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated

from fastapi import Depends

from app.serving.cache import ProfileCache
from app.serving.follower import Follower
from app.serving.lists import ListQueue
from app.serving.threads import Result, Threads
from app.serving.writer import Writer
from app.settings import Settings
from ddcf_core.artifact import load
from ddcf_core.db import Store, UnknownModelError
from ddcf_core.model.mixes import pinned
from ddcf_core.strategies import check_weights


class Service:
    def __init__(self, settings: Settings, stopping: Callable[[], bool] = lambda: False) -> None:
        self.settings = settings
        self.store = Store.open(settings.home, settings.database_url)
        self.threads = Threads(self.store.embedded)
        self.follower = Follower(self.store, settings, self.threads)
        self.cache = ProfileCache(self.store, self.threads, settings.redis_url)
        self.lists = ListQueue(self.follower, self.cache, self.threads)
        self.writer = Writer(self.store, self.follower, self.threads, stopping)

    async def run(self, work: Callable[[], Result], writes: bool = False) -> Result:
        """Catch up with the database, then do blocking work in a thread of its kind."""
        if writes:
            return await self.writer.run(work)
        await self.follower.catch_up()
        return await self.threads.for_reads(work)

    async def save_mix(self, user_id: str, weights: Mapping[int, float]) -> None:
        model = (await self.follower.current()).model
        await self.writer.run(
            partial(self.store.save_mix, user_id, pinned(model, check_weights(model, weights)))
        )

    async def forget(self, user_id: str) -> None:
        await self.writer.run(partial(self.store.forget, user_id))
        await self.cache.forget(user_id)

    async def merge(self, user_id: str, from_id: str) -> int:
        """Move a history, and leave nothing cached under the id that had it."""
        moved = await self.writer.run(partial(self.store.merge_users, user_id, from_id))
        await self.cache.forget(from_id)
        return moved

    async def activate(self, model_id: str) -> None:
        """Make a model the active one if it can be loaded, and wait until this worker serves it."""
        if model_id not in (record.id for record in await self.run(self.store.models)):
            raise UnknownModelError(model_id)
        await self.threads.for_reads(load, self.settings.models / model_id)
        await self.writer.run(partial(self.store.activate_model, model_id))
        await self.follower.catch_up(patient=True)

    async def aclose(self) -> None:
        await self.cache.close()
        self.threads.close()
        self.store.close()


Served = Annotated[Service, Depends(lambda: None)]  # The dispatcher supplies it; this keeps it out of /docs.
