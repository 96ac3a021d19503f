"""Keeps one worker's model and catalogue in step with the database."""

import asyncio
import time
from collections.abc import Collection
from pathlib import Path

from app import metrics
from app.logs import log
from app.serving.threads import Threads
from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import StorageError, Store
from ddcf_core.errors import ArtifactError
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History
from ddcf_core.recommender import NO_MODEL, Ask, NoModelError, Recommender
from ddcf_core.strategies import Query, recommend

SWAP_WAIT = 0.5  # Seconds that requests wait for a new model; then the old one answers until it is ready.
RETRY_SECONDS = 5  # A model's folder may reach a replica later than its record does.
LARGE_CHANGE = 5_000  # Items; more than these would hold up the event loop.


class Follower:
    def __init__(self, store: Store, models: Path, threads: Threads) -> None:
        self._store, self._models, self._threads = store, models, threads
        self.recommender: Recommender | None = None
        self.scale: tuple[float, float] | None = None  # For new ratings, as of the last catching up.
        self._updating = asyncio.Lock()
        self._swap: asyncio.Task[None] | None = None
        self._swap_began = 0.0
        self._failure = NO_MODEL
        self._failed_model: str | None = None
        self._retry_at = 0.0

    async def catch_up(self, user_ids: Collection[str] = (), patient: bool = False) -> dict[str, int]:
        """Catch up with every write committed so far. Returns the revisions of the known users.

        Only a `patient` caller waits for a new model however long it takes to load.
        """
        state, revisions = await self._threads.look_up(self._store.revisions, user_ids)
        self.scale = state.scale
        if self._wants_model(state.active_model):
            await self._await_swap(patient or self.recommender is None)
        if self.recommender and self.recommender.catalogue.revision != state.catalogue:
            async with self._updating:
                if self.recommender.catalogue.revision != state.catalogue:
                    await self._update_items(self.recommender.catalogue)
        if self.recommender and self.recommender.catalogue.is_behind(state.news, state.latest):
            async with self._updating:
                if (catalogue := self.recommender.catalogue).is_behind(state.news, state.latest):
                    await self._threads.for_lists(catalogue.hear, self._store.news(catalogue.heard))
        return revisions

    async def current(self) -> Recommender:
        """Catch up, then `require`."""
        await self.catch_up()
        return self.require()

    def require(self) -> Recommender:
        """The recommender as of the last catching up. Raises NoModelError."""
        if self.recommender is None:
            raise NoModelError(self._failure)
        return self.recommender

    async def _update_items(self, catalogue: Catalogue) -> None:
        revision, changed = await self._threads.for_lists(self._store.items, catalogue.revision)
        if revision < catalogue.revision or len(changed) > LARGE_CHANGE:  # A restored backup, or an import.
            self.recommender = await self._threads.for_lists(self._recommender, catalogue.model)
        else:
            catalogue.apply(revision, changed)

    def _recommender(self, model: Model) -> Recommender:
        """With the present items, and used once, so that no request waits for a kernel to be compiled."""
        recommender = Recommender(Catalogue.load(self._store, model), self._store)
        history = History(model.item_ids[:1], [model.scale.high])
        recommender.recommend_all([Ask(history=history), Ask(history=history, intent=0), Ask()])
        recommend(model, [Query(similar_to=0)])
        return recommender

    def _wants_model(self, model_id: str | None) -> bool:
        if model_id is None or (self.recommender and self.recommender.model.id == model_id):
            return False
        return model_id != self._failed_model or time.monotonic() >= self._retry_at

    async def _await_swap(self, patient: bool) -> None:
        if self._swap is None or self._swap.done():
            self._swap, self._swap_began = asyncio.create_task(self._follow_active_model()), time.monotonic()
        left = self._swap_began + SWAP_WAIT - time.monotonic()
        if patient or left > 0:
            done, _ = await asyncio.wait([self._swap], timeout=None if patient else left)
            for swap in done:
                swap.result()  # Raises if the database failed meanwhile.

    async def _follow_active_model(self) -> None:
        # Read anew: what a request saw may be older than the model that has been loaded since.
        read = self._threads.for_lists
        while (model_id := await read(self._store.active_model)) and self._wants_model(model_id):
            try:
                model = await read(load, self._models / model_id)
                if model.id != model_id:
                    raise ArtifactError(
                        f"The folder {model_id} holds model {model.id}. Restore it, or train again."
                    )
                recommender = await read(self._recommender, model)
            except StorageError:
                raise
            except Exception as error:  # Whatever is wrong with it, the present model goes on serving.
                return self._note_failure(model_id, error)
            async with self._updating:
                self.recommender, self._failed_model = recommender, None
            log.info("Model loaded", extra={"model": model_id})
        return None

    def _note_failure(self, model_id: str, error: Exception) -> None:
        metrics.MODEL_FAILURES.inc()
        if model_id != self._failed_model:
            log.error("The active model cannot be loaded", extra={"model": model_id, "cause": str(error)})
        self._failure, self._failed_model = str(error), model_id
        self._retry_at = time.monotonic() + RETRY_SECONDS
