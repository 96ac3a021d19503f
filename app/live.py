"""Keeps one worker's model and catalogue in step with the database."""

import asyncio
import time
from collections.abc import Collection
from pathlib import Path

from app import metrics
from app.logs import log
from app.threads import Threads
from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import State, Store
from ddcf_core.errors import ArtifactError, DDCFError
from ddcf_core.model import Model
from ddcf_core.profiles import fold_in
from ddcf_core.ratings import History
from ddcf_core.strategies import Query, recommend

RETRY_SECONDS = 5  # A model's folder may reach a replica later than its record does.
LARGE_CHANGE = 5_000  # Items; more than these would hold up the event loop.
NO_MODEL = "There is no model yet. Run `ddcf train RATINGS`; the service picks the model up by itself."


class NoModelError(DDCFError):
    """Nothing can be recommended until a model is trained or repaired."""


def load_warm(folder: Path) -> Model:
    """Load a model and use it once, so that no request waits for a kernel to be compiled."""
    model = load(folder)
    [profile] = fold_in(model, [History(model.item_ids[:1], [model.scale.high])])
    recommend(model, [Query(profile), Query(profile, {0: 1.0}), Query(similar_to=0), Query()])
    return model


class Live:
    def __init__(self, store: Store, models: Path, threads: Threads) -> None:
        self._store, self._models, self._threads = store, models, threads
        self.catalogue: Catalogue | None = None
        self._updating = asyncio.Lock()
        self._failure = NO_MODEL
        self._failed_model: str | None = None
        self._retry_at = 0.0

    async def refresh(self, user_ids: Collection[str] = ()) -> dict[str, int]:
        """Catch up with every write committed so far. Returns the revisions of the known users."""
        state, revisions = await self._threads.look_up(self._store.revisions, user_ids)
        if self._is_behind(state):
            async with self._updating:
                if self._is_behind(state):
                    # Read again: after the wait for the lock, `state` may itself be the older one.
                    state, _ = await self._threads.look_up(self._store.revisions, ())
                    await self._update(state)
        return revisions

    async def current(self) -> Catalogue:
        await self.refresh()
        return self.require()

    def require(self) -> Catalogue:
        if self.catalogue is None:
            raise NoModelError(self._failure)
        return self.catalogue

    def _is_behind(self, state: State) -> bool:
        stale_items = self.catalogue is not None and self.catalogue.revision != state.catalogue
        return stale_items or self._wants_model(state.active_model)

    def _wants_model(self, model_id: str | None) -> bool:
        if model_id is None or (self.catalogue and self.catalogue.model.id == model_id):
            return False
        return model_id != self._failed_model or time.monotonic() >= self._retry_at

    async def _update(self, state: State) -> None:
        if self.catalogue and self.catalogue.revision != state.catalogue:
            await self._update_items(self.catalogue)
        if state.active_model and self._wants_model(state.active_model):
            await self._swap(state.active_model)

    async def _update_items(self, catalogue: Catalogue) -> None:
        revision, changed = await self._threads.for_lists(self._store.items, catalogue.revision)
        if revision < catalogue.revision or len(changed) > LARGE_CHANGE:  # A restored backup, or an import.
            self.catalogue = await self._threads.for_lists(Catalogue.load, self._store, catalogue.model)
        else:
            catalogue.apply(revision, changed)

    async def _swap(self, model_id: str) -> None:
        """A model that cannot be loaded leaves the present one serving."""
        try:
            model = await self._threads.for_lists(load_warm, self._models / model_id)
        except ArtifactError as error:
            metrics.MODEL_FAILURES.inc()
            if model_id != self._failed_model:
                log.error("The active model cannot be loaded", extra={"model": model_id, "cause": str(error)})
            self._failure, self._failed_model = str(error), model_id
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return
        self.catalogue = await self._threads.for_lists(Catalogue.load, self._store, model)
        self._failed_model = None
        log.info("Model loaded", extra={"model": model_id})
