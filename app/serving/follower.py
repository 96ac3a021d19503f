"""Keeps a model, its catalogue and its trends in step with the database, in one worker."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress

from app import metrics
from app.logs import log
from app.serving.chores import Chore
from app.serving.listener import Listener
from app.serving.threads import Threads
from app.settings import Settings
from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import StorageError, Store
from ddcf_core.errors import ArtifactError
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History
from ddcf_core.recommender import NO_MODEL, Ask, NoModelError, Recommender
from ddcf_core.results.experiments import Experiment

RETRY_SECONDS = 5  # A model's folder may reach a replica later than its record does.
HEARTBEAT = 10  # Seconds.


class Follower:
    """Follows the active model, or with `testing` the one that an experiment tries."""

    def __init__(self, store: Store, settings: Settings, threads: Threads, testing: bool = False) -> None:
        self._store, self._settings, self._threads, self._testing = store, settings, threads, testing
        self._scratch = settings.scratch / "tested" if testing and settings.scratch else settings.scratch
        self.experiment: Experiment | None = None
        self.recommender: Recommender | None = None
        self.scale: tuple[float, float] | None = None  # For new ratings, as of the last catching up.
        self._listener: Listener | None = None
        self._updating, self._swap = asyncio.Lock(), Chore()
        self._failure = NO_MODEL
        self._failed_model: str | None = None
        self._retry_at = 0.0

    async def catch_up(
        self, user_ids: Collection[str] = (), patient: bool = False, trends: bool = True
    ) -> dict[str, int]:
        """Catch up with every write committed so far. Returns the revisions of the known users.

        A new model or a backlog of news is awaited only briefly, but a `patient` caller waits for the model.
        """
        state, revisions = await self._threads.look_up(self._store.revisions, user_ids)
        self.scale = state.scale
        if state.experiment != (self.experiment.id if self.experiment else 0):
            self.experiment = await self._threads.look_up(self._store.running_experiment)
        if self._testing and self.serving != self._model_of(state.active_model):
            self.recommender = self._listener = None
        if patient:  # The caller has just found the model's folder whole.
            self._retry_at = 0.0
        if self._to_load(state.active_model):
            await self._swap.join(self._follow_model, patient or not (self.recommender or self._testing))
        if self.recommender and self.recommender.catalogue.revision != state.catalogue:
            async with self._updating:
                if self.recommender and self.recommender.catalogue.revision != state.catalogue:
                    await self._threads.for_lists(self._update_items, self.recommender.catalogue)
        if trends and self._listener:
            await self._listener.follow(state, len(user_ids))
        return revisions

    @property
    def serving(self) -> str | None:
        """The id of the model that is loaded."""
        return self.recommender.model.id if self.recommender else None

    def failure_of(self, model_id: str | None) -> str | None:
        """Why this model could not be loaded, if it is the one that could not."""
        return self._failure if model_id and model_id == self._failed_model != self.serving else None

    async def keep_up(self) -> None:
        """Catch up now and then, so that the first request after a lull finds no backlog."""
        while True:
            await asyncio.sleep(HEARTBEAT)
            with suppress(StorageError, NoModelError):
                await self.catch_up()

    async def current(self) -> Recommender:
        """Catch up, then `require`."""
        await self.catch_up()
        return self.require()

    def require(self) -> Recommender:
        """The recommender as of the last catching up. Raises NoModelError."""
        if self.recommender is None:
            raise NoModelError(self._failure)
        return self.recommender

    def _update_items(self, catalogue: Catalogue) -> None:
        revision, changed = self._store.changed_items(catalogue.revision)
        if revision < catalogue.revision:  # A restored backup.
            self._serve(self._recommender(catalogue.model))
        else:
            catalogue.apply(revision, changed, hurried=True)

    def _serve(self, recommender: Recommender) -> None:
        self._listener = Listener(self._store, self._threads, recommender.catalogue, self._updating)
        self.recommender = recommender

    def _recommender(self, model: Model) -> Recommender:
        """With the present items, and used once, so that no request waits for a table to be worked out."""
        recommender = Recommender(Catalogue.load(self._store, model), self._store)
        history, first = History(model.item_ids[:1], [model.scale.high]), model.item_ids[0]
        asks = [Ask(history=history), Ask(history=history, intent=0), Ask(), Ask(basket=[first])]
        if recommender.catalogue.shelf.present[0]:
            asks.append(Ask(similar_to=first))
        recommender.recommend_all(asks)
        return recommender

    def _model_of(self, active: str | None) -> str | None:
        if self._testing:
            return self.experiment.tested_model if self.experiment else None
        return active

    def _to_load(self, active: str | None) -> str | None:
        model_id = self._model_of(active)
        just_failed = model_id == self._failed_model and time.monotonic() < self._retry_at
        return None if just_failed or model_id == self.serving else model_id

    async def _follow_model(self) -> None:
        # Read anew: what a request saw may be older than the model that has been loaded since.
        read = self._threads.for_lists
        while model_id := self._to_load(await read(self._store.active_model)):
            try:
                model = await read(load, self._settings.models / model_id, self._scratch)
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
                self._serve(recommender)
                self._failed_model = None
            log.info("Model loaded", extra={"model": model_id})
        return None

    def _note_failure(self, model_id: str, error: Exception) -> None:
        metrics.MODEL_FAILURES.inc()
        if model_id != self._failed_model:
            role = "tested" if self._testing else "active"
            log.error(f"The {role} model cannot be loaded", extra={"model": model_id, "cause": str(error)})
        self._failure, self._failed_model = str(error), model_id
        self._retry_at = time.monotonic() + RETRY_SECONDS
