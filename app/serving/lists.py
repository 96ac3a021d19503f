"""Turns requests for lists into replies. Those that arrive together share every step."""

from collections.abc import Mapping
from typing import NamedTuple

from app import metrics
from app.http.schemas.replies import IntentWeight, ItemList, ListedItem, Mention
from app.http.schemas.requests import ListOptions
from app.limits import MAX_SLOW_LISTS, OverloadedError
from app.serving.batcher import Batcher
from app.serving.cache import Entry, ProfileCache
from app.serving.freshness import Live
from app.serving.threads import LANES, Threads
from ddcf_core.catalogue import Catalogue
from ddcf_core.errors import InputError
from ddcf_core.lists.reasons import reasons
from ddcf_core.profiles import Profile, fold_in
from ddcf_core.ratings import History
from ddcf_core.strategies import Listing, Query, recommend

BATCH_SIZE = 64
# Past either of these a list is ranked in a thread, where it holds up nobody.
SHORT_LIST = 200
SHORT_HISTORY = 5_000  # Ratings, counted once for each intent that is asked for.

Weights = Mapping[int, float]


class Ask(NamedTuple):
    options: ListOptions
    user_id: str | None = None
    weights: Weights | None = None
    similar_to: str | None = None
    is_mix: bool = False  # A mix of one intent is still called a mix.


class Plan(NamedTuple):
    ask: Ask
    catalogue: Catalogue
    query: Query


class Recommender:
    def __init__(self, live: Live, cache: ProfileCache, threads: Threads) -> None:
        self._live, self._cache, self._threads = live, cache, threads
        self._batcher: Batcher[Ask, ItemList | Plan] = Batcher(self._answer_all, BATCH_SIZE, LANES)
        self._slow_lists = 0

    async def answer(self, ask: Ask) -> ItemList:
        reply = await self._batcher.submit(ask)
        return await self._answer_alone(reply) if isinstance(reply, Plan) else reply

    async def answer_visitor(self, ask: Ask, catalogue: Catalogue, history: History) -> ItemList:
        [profile] = await self._threads.for_reads(fold_in, catalogue.model, [history])
        return await self._answer_alone(plan(ask, catalogue, profile))

    async def _answer_alone(self, planned: Plan) -> ItemList:
        pool = self._threads.for_reads if _is_short(planned.query) else self._threads.for_long_lists
        if self._slow_lists >= MAX_SLOW_LISTS:
            raise OverloadedError
        self._slow_lists += 1
        try:
            [reply] = await pool(carry_out, [planned])
        finally:
            self._slow_lists -= 1
        metrics.lists_of(reply["strategy"]).inc()
        return reply

    async def _answer_all(self, asks: list[Ask]) -> list[ItemList | Plan | Exception]:
        revisions = await self._live.refresh({ask.user_id for ask in asks if ask.user_id is not None})
        catalogue = self._live.require()
        entries = await self._cache.get(catalogue.model, revisions)

        results: list[ItemList | Plan | Exception] = []
        quick: dict[int, Plan] = {}
        for ask in asks:
            try:
                planned = _plan_for_user(ask, catalogue, entries.get(ask.user_id or ""))
            except InputError as error:
                results.append(error)
                continue
            if _is_short(planned.query) and not ask.options.explain:
                quick[len(results)] = planned
            results.append(planned)
        for number, reply in zip(quick, carry_out([*quick.values()]), strict=True):
            metrics.lists_of(reply["strategy"]).inc()
            results[number] = reply
        return results


def _is_short(query: Query) -> bool:
    ratings = len(query.profile.items) * (len(query.weights) if query.weights else 1) if query.profile else 0
    return query.offset + query.n <= SHORT_LIST and ratings <= SHORT_HISTORY


def _plan_for_user(ask: Ask, catalogue: Catalogue, entry: Entry | None) -> Plan:
    if entry and entry.mix and ask.weights is None and ask.similar_to is None:
        ask = ask._replace(weights=entry.mix, is_mix=True)
    return plan(ask, catalogue, entry.profile if entry else None)


def plan(ask: Ask, catalogue: Catalogue, profile: Profile | None = None) -> Plan:
    options = ask.options
    query = catalogue.query(
        profile,
        ask.weights,
        similar_to=ask.similar_to,
        n=options.n,
        offset=options.offset,
        categories=options.category,
        exclude=options.exclude,
        diversity=options.diversity,
    )
    return Plan(ask, catalogue, query)


def carry_out(plans: list[Plan]) -> list[ItemList]:
    """Rank plans that were made on one catalogue."""
    if not plans:
        return []
    listings = recommend(plans[0].catalogue.model, [planned.query for planned in plans])
    return [_reply(*planned, listing) for planned, listing in zip(plans, listings, strict=True)]


def _reply(ask: Ask, catalogue: Catalogue, query: Query, listing: Listing) -> ItemList:
    ids, titles, intents = catalogue.ids, catalogue.titles, catalogue.intents
    # round(score, 4) takes four times as long.
    items: list[ListedItem] = [
        {"item_id": ids[at], "title": titles[at], "score": round(score * 1e4) / 1e4, "intent": intents[at]}
        for at, score in zip(listing.items, listing.scores, strict=True)
    ]
    if ask.options.explain:
        for item, causes in zip(items, reasons(catalogue.model, query, listing.items), strict=True):
            item["because"] = [mention(catalogue, at) for at in causes]
    return {
        "user_id": ask.user_id,
        "model": catalogue.model.id,
        "strategy": "intent_mix" if ask.is_mix and listing.strategy == "single_intent" else listing.strategy,
        "intents": [{"intent": intent, "weight": weight} for intent, weight in listing.intents],
        "items": items,
    }


def mention(catalogue: Catalogue, position: int) -> Mention:
    return {"item_id": catalogue.ids[position], "title": catalogue.titles[position]}


def heaviest_first(weights: Weights) -> list[IntentWeight]:
    ordered = sorted(weights.items(), key=lambda pair: -pair[1])
    return [{"intent": intent, "weight": round(weight, 4)} for intent, weight in ordered]
