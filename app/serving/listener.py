"""Hearing the news: trends show in the next list, unless that would hold up many lists, or take long."""

import asyncio
import time
from collections.abc import Iterator

from app.serving.chores import Chore
from app.serving.threads import Threads
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import State, Store
from ddcf_core.records.events import News

NEWS_AT_ONCE = 0.002  # Seconds. What takes longer is a backlog, and is left to the background.
NEWS_AT_A_TIME = 0.1  # Seconds, for which a small catalogue's new item may have to wait.
NEWS_PER_SCENE = 2  # Seconds of reading, at most, for each of a large catalogue's scenes.
NEWS_SHARE = 0.05  # Of the time, at most, goes to those scenes,
LONGEST_REST = 15  # if they are no more than these seconds apart.
CROWD, CROWDED_REST = 8, 0.05  # So many users at once get trends that are up to these seconds old.
MOST_LAG = 30  # Seconds.


class Listener:
    def __init__(self, store: Store, threads: Threads, catalogue: Catalogue, updating: asyncio.Lock) -> None:
        """`updating` is held while a thread applies items to the catalogue."""
        self._store, self._threads, self._catalogue, self._updating = store, threads, catalogue, updating
        self._listening, self._backlog, self._rested_at = asyncio.Lock(), Chore(), 0.0

    async def follow(self, state: State, users: int) -> None:
        """For a batch of so many users."""
        catalogue = self._catalogue
        if not catalogue.is_behind(state.news):
            return
        rested = time.monotonic() >= self._rested_at
        # A replay of an old log runs faster than the wall's clock, and must lag no further by its own.
        replaying = catalogue.scene.clock.now + MOST_LAG < state.latest < time.time() - MOST_LAG
        if replaying or (catalogue.is_small and (rested or users < CROWD)):
            await self._catch_up(state.news)
        elif rested:
            self._backlog.start(self._hear_all)

    async def _catch_up(self, revision: int) -> None:
        catalogue, began = self._catalogue, time.monotonic()
        if catalogue.is_small and not (self._backlog.running or self._updating.locked()):
            async with self._listening:
                if catalogue.is_behind(revision):
                    await self._threads.look_up(self._hear, NEWS_AT_ONCE)
            self._rested_at = began + CROWDED_REST
        # One that is running may have read the news before the latest came.
        for _ in range(2 if self._backlog.running else 1):
            if catalogue.is_behind(revision):
                await self._backlog.join(self._hear_all)

    async def _hear_all(self) -> None:
        more = True
        while more:
            began, seconds = time.monotonic(), NEWS_AT_A_TIME if self._catalogue.is_small else NEWS_PER_SCENE
            async with self._listening:
                more = await self._threads.for_lists(self._hear, seconds)
            self._rested_at = began + min((time.monotonic() - began) / NEWS_SHARE, LONGEST_REST)

    def _hear(self, seconds: float) -> bool:
        """Says whether time ran out before the news did."""
        heard, end, more = self._catalogue.heard, time.monotonic() + seconds, False

        def rows() -> Iterator[tuple[int, News]]:
            nonlocal more
            for row in self._store.news(heard):
                yield row
                if more := time.monotonic() > end:
                    return

        self._catalogue.hear(rows())
        return more
