"""The parts of one worker, put together, and the writes that involve several of them."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import Depends

from app.serving.arms import Arms
from app.serving.cache import ProfileCache
from app.serving.follower import Follower
from app.serving.reports import Reports
from app.serving.tally import Tally
from app.serving.threads import Result, Threads
from app.serving.writer import Writer
from app.settings import Settings
from ddcf_core.artifact import read_manifest, verify
from ddcf_core.db import Store, UnknownModelError
from ddcf_core.errors import ArtifactError, ConflictError
from ddcf_core.lists.steering import check_weights
from ddcf_core.model.mixes import pinned
from ddcf_core.model.tables import Model
from ddcf_core.results.experiments import TRENDING, Experiment


class Service:
    def __init__(self, settings: Settings, stopping: Callable[[], bool] = lambda: False) -> None:
        self.settings = settings
        self.store = Store.open(settings.home, settings.database_url)
        self.threads = Threads(self.store.embedded)
        self.follower = Follower(self.store, settings, self.threads)
        self.cache = ProfileCache(self.store, self.threads, settings.redis_url)
        self.writer = Writer(self.store, self.follower, self.threads, stopping)
        self.tested = Follower(self.store, settings, self.threads, testing=True)
        self.tally = Tally(self.store, self.follower, self.writer, self.threads)
        self.lists = Arms(self.follower, self.tested, self.cache, self.threads, self.tally)
        self.reports = Reports(self.store)

    async def run(self, work: Callable[[], Result], writes: bool = False) -> Result:
        """Catch up with the database, then do blocking work in a thread of its kind."""
        if writes:
            return await self.writer.run(work)
        await self.follower.catch_up()
        return await self.threads.for_reads(work)

    async def save_mix(self, user_id: str, weights: Mapping[int, float], seen: str | None = None) -> None:
        model = await self.model_meant(seen, weights)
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
        await self._check_model(model_id)
        await self.writer.run(partial(self.store.activate_model, model_id))
        await self.follower.catch_up(patient=True)

    async def start_experiment(self, model: str, share: float, goal: str | None) -> Experiment:
        """Start one if its model can be loaded, and wait until this worker serves both arms."""
        await self.follower.current()
        if model != TRENDING:
            await self._check_model(model)
        experiment = await self.writer.run(partial(self.store.start_experiment, model, share, goal))
        await self.tested.catch_up(patient=True)
        return experiment

    async def model_meant(self, seen: str | None, intents: Collection[int]) -> Model:
        """The model that is being served, if these intents mean there what they did in the one `seen`."""
        model = (await self.follower.current()).model
        await self.threads.for_reads(self.check_meanings, model, seen, intents)
        return model

    def check_meanings(self, model: Model, model_id: str | None, intents: Collection[int]) -> None:
        """Refuse a write that names intents of `model_id`, if their numbers stand for others in `model`."""
        experiment = self.follower.experiment
        # A test arm's replies name their own model, and use the active one's numbers.
        if model_id is None or model_id in (model.id, experiment and experiment.tested_model):
            return
        keys = {}
        if model_id in (record.id for record in self.store.models()):
            with suppress(ArtifactError):
                keys = dict(enumerate(read_manifest(self.settings.models / model_id).lineage.keys))
        if any(k not in keys or model.intent_keys[k : k + 1] != [keys[k]] for k in intents):
            raise ConflictError(
                f"The intents have changed since model {model_id}, so nothing was done. Read them again: "
                f"model {model.id} is being served."
            )

    async def _check_model(self, model_id: str) -> None:
        if model_id not in (record.id for record in await self.run(self.store.models)):
            raise UnknownModelError(model_id)
        await self.threads.for_reads(verify, self.settings.models / model_id)

    async def aclose(self) -> None:
        await self.cache.close()
        self.threads.close()
        self.store.close()


Served = Annotated[Service, Depends(lambda: None)]  # The dispatcher supplies it; this keeps it out of /docs.
