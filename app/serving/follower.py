"""Keeps a model, its catalogue and its trends in step with the database, in one worker."""

import asyncio
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from app import metrics
from app.logs import log
from app.serving.chores import Chore
from app.serving.threads import Threads
from app.settings import Settings
from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import State, StorageError, Store
from ddcf_core.errors import ArtifactError
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History
from ddcf_core.recommender import NO_MODEL, Ask, NoModelError, Recommender
from ddcf_core.records.events import News
from ddcf_core.results.experiments import Experiment

RETRY_SECONDS = 5  # A model's folder may reach a replica later than its record does.
NEWS_AT_ONCE = 0.002  # Seconds. What takes longer is a backlog, and is left to the background.
NEWS_AT_A_TIME = 0.1  # Seconds, for which a small catalogue's new item may have to wait.
NEWS_PER_SCENE = 2  # Seconds of reading, at most, for each of a large catalogue's scenes.
NEWS_SHARE = 0.05  # Of the time, at most, goes to those scenes,
LONGEST_REST = 15  # if they are no more than these seconds apart.
CROWD, CROWDED_REST = 8, 0.05  # So many users at once get trends that are up to these seconds old.
MOST_LAG = 30  # Seconds.
HEARTBEAT = 10  # Seconds.


class Follower:
    """Follows the active model, or with `testing` the one that an experiment tries."""

    def __init__(self, store: Store, settings: Settings, threads: Threads, testing: bool = False) -> None:
        self._store, self._settings, self._threads, self._testing = store, settings, threads, testing
        self._scratch = settings.scratch / "tested" if testing and settings.scratch else settings.scratch
        self.experiment: Experiment | None = None
        self.recommender: Recommender | None = None
        self.scale: tuple[float, float] | None = None  # For new ratings, as of the last catching up.
        self._updating, self._listening = asyncio.Lock(), asyncio.Lock()  # for items, and for news
        self._swap, self._hearing = Chore(self._follow_model), Chore(self._hear)
        self._failure = NO_MODEL
        self._failed_model: str | None = None
        self._retry_at = self._listen_at = 0.0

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
            self.recommender = None
        if self._wants_model(self._model_of(state.active_model)):
            await self._swap.join(patient or not (self.recommender or self._testing))
        if self.recommender and self.recommender.catalogue.revision != state.catalogue:
            async with self._updating:
                if self.recommender and self.recommender.catalogue.revision != state.catalogue:
                    await self._threads.for_lists(self._update_items, self.recommender.catalogue)
        if trends and self._is_behind(state):
            await self._follow_news(state, crowded=len(user_ids) >= CROWD)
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
            self.recommender = self._recommender(catalogue.model)
        else:
            catalogue.apply(revision, changed, hurried=True)

    def _is_behind(self, state: State) -> bool:
        return self.recommender is not None and self.recommender.catalogue.is_behind(state.news)

    async def _follow_news(self, state: State, crowded: bool) -> None:
        """Trends show in the next list, unless that would hold up many lists, or take long."""
        catalogue, began = self.require().catalogue, time.monotonic()
        # A replay of an old log runs faster than the wall's clock, and must lag no further by its own.
        replaying = catalogue.scene.clock.now + MOST_LAG < state.latest < time.time() - MOST_LAG
        if not replaying and (crowded or not catalogue.is_small):
            if began < self._listen_at:
                return
            if not catalogue.is_small:
                self._hearing.start()
                return
        if catalogue.is_small and not (self._hearing.running or self._updating.locked()):
            async with self._listening:
                if self._is_behind(state):
                    await self._threads.look_up(self._hear_some, catalogue, NEWS_AT_ONCE)
            self._listen_at = began + CROWDED_REST
        if self._hearing.running and self._is_behind(state):
            await self._hearing.join()  # It may have read the news before the latest came, so look again.
        if self._is_behind(state):
            await self._hearing.join()

    async def _hear(self) -> None:
        more = True
        while more and self.recommender:
            catalogue, began = self.recommender.catalogue, time.monotonic()
            seconds = NEWS_AT_A_TIME if catalogue.is_small else NEWS_PER_SCENE
            async with self._listening:
                more = await self._threads.for_lists(self._hear_some, catalogue, seconds)
            self._listen_at = began + min((time.monotonic() - began) / NEWS_SHARE, LONGEST_REST)

    def _hear_some(self, catalogue: Catalogue, seconds: float) -> bool:
        """Says whether time ran out before the news did."""
        heard, end, more = catalogue.heard, time.monotonic() + seconds, False

        def rows() -> Iterator[tuple[int, News]]:
            nonlocal more
            for row in self._store.news(heard):
                yield row
                if more := time.monotonic() > end:
                    return

        catalogue.hear(rows())
        return more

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

    def _wants_model(self, model_id: str | None) -> bool:
        if model_id in (None, self.serving):
            return False
        return model_id != self._failed_model or time.monotonic() >= self._retry_at

    async def _follow_model(self) -> None:
        # Read anew: what a request saw may be older than the model that has been loaded since.
        read = self._threads.for_lists
        while (model_id := self._model_of(await read(self._store.active_model))) and self._wants_model(
            model_id
        ):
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
                self.recommender, self._failed_model = recommender, None
            log.info("Model loaded", extra={"model": model_id})
        return None

    def _note_failure(self, model_id: str, error: Exception) -> None:
        metrics.MODEL_FAILURES.inc()
        if model_id != self._failed_model:
            role = "tested" if self._testing else "active"
            log.error(f"The {role} model cannot be loaded", extra={"model": model_id, "cause": str(error)})
        self._failure, self._failed_model = str(error), model_id
        self._retry_at = time.monotonic() + RETRY_SECONDS
