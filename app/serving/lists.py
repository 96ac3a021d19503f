"""When and where lists are ranked: quick ones together on the event loop, slow ones in a thread."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast

from app import metrics
from app.limits import MAX_SLOW_LISTS, OverloadedError
from app.serving.batcher import Batcher
from app.serving.cache import ProfileCache
from app.serving.follower import Follower
from app.serving.tally import Tally
from app.serving.threads import LANES, Threads
from ddcf_core.errors import InputError
from ddcf_core.lists.planning import is_prepared
from ddcf_core.lists.query import Query
from ddcf_core.lists.replies import ItemList
from ddcf_core.ratings import History
from ddcf_core.recommender import Ask, Person, Plan, Recommender

BATCH_SIZE = 64
# Past either of these a list is ranked in a thread, where it holds up nobody.
SHORT_LIST = 200
SHORT_HISTORY = 5_000  # Items, counted once for each intent that is asked for.

Slow = Callable[[], Awaitable[list[ItemList]]]


class ListQueue:
    def __init__(self, follower: Follower, cache: ProfileCache, threads: Threads, tally: Tally) -> None:
        self._follower, self._cache, self._threads, self._tally = follower, cache, threads, tally
        self._batcher: Batcher[Ask, ItemList | Slow] = Batcher(self._answer_all, BATCH_SIZE, LANES)
        self._slow_lists = 0

    async def answer(self, ask: Ask) -> ItemList:
        """The list, with every write so far in it."""
        reply = await self._batcher.submit(ask)
        if callable(reply):
            if self._slow_lists >= MAX_SLOW_LISTS:
                raise OverloadedError
            self._slow_lists += 1
            try:
                [reply] = await reply()
            finally:
                self._slow_lists -= 1
        metrics.lists_of(reply["strategy"]).inc()
        return reply

    async def _answer_all(self, asks: list[Ask]) -> list[ItemList | Slow | Exception]:
        user_ids = [ask.user_id for ask in asks if ask.user_id is not None]
        revisions = await self._follower.catch_up({*user_ids})
        recommender = self._follower.require()
        self._tally.note_users(user_ids, revisions)
        self._tally.note_items([item for ask in asks if (item := ask.similar_to or ask.together_with)])
        people = await self._cache.get(recommender, revisions)

        results: dict[int, ItemList | Slow | Exception] = {}
        quick: dict[int, Plan] = {}
        for number, ask in enumerate(asks):
            user_id = ask.user_id or ""
            if user_id in revisions and user_id not in people:
                results[number] = partial(self._answer_large, recommender, ask, user_id, revisions[user_id])
                continue
            person = people.get(user_id)
            if ask.history is not None or ask.rows or not is_prepared(recommender.catalogue, ask):
                results[number] = partial(self._answer_aside, recommender, ask, person)
                continue
            try:
                plan = recommender.plan(ask, person)
            except InputError as error:
                results[number] = error
                continue
            if ask.explain or not _is_short(plan.query):
                results[number] = partial(self._answer_planned, recommender, plan)
            else:
                quick[number] = plan
        results.update(zip(quick, recommender.answer([*quick.values()]), strict=True))
        return [results[number] for number in range(len(asks))]

    async def _answer_large(
        self, recommender: Recommender, ask: Ask, user_id: str, revision: int
    ) -> list[ItemList]:
        person = await self._cache.get_large(recommender, user_id, revision)
        return await self._answer_aside(recommender, ask, person)

    async def _answer_aside(
        self, recommender: Recommender, ask: Ask, person: Person | None
    ) -> list[ItemList]:
        """Plan in a thread, for a history to profile, or a filter or words that are not at hand."""
        long = ask.q or (ask.history and _rows(ask.history) > SHORT_HISTORY)
        pool = self._threads.for_long_lists if long else self._threads.for_reads
        if ask.history is None:
            plan = await pool(recommender.plan, ask, person)
        else:
            [plan] = await pool(recommender.plan_all, [ask])
        return await self._answer_planned(recommender, plan)

    async def _answer_planned(self, recommender: Recommender, plan: Plan) -> list[ItemList]:
        short = _is_short(plan.query)
        pool = self._threads.for_reads if short else self._threads.for_long_lists
        if plan.ask.rows:  # It reads the intents' names. Callers know that it has rows instead of items.
            return [cast("ItemList", await pool(recommender.page, plan))]
        if short and not plan.ask.explain:
            return recommender.answer([plan])
        return await pool(recommender.answer, [plan])


def _is_short(query: Query) -> bool:
    if query.scene and query.scene.indexes and (query.diversity or query.topic):
        return False  # It may have to go through much of a large catalogue.
    rows = len(query.profile.items) + query.profile.contacts.shape[-1] if query.profile else 0
    return query.depth <= SHORT_LIST and rows * (len(query.weights) if query.weights else 1) <= SHORT_HISTORY


def _rows(history: History) -> int:
    return len(history.item_ids) + len(history.activity.item_ids)
