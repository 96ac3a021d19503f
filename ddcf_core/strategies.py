"""The recommendation strategies of Section 3.6, for a batch of queries at once.

Lists hold catalogue positions: the model's M items, then any items outside the model, which come last.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.errors import InputError
from ddcf_core.lists.ranking import allotted, best, diversified
from ddcf_core.lists.scoring import personal_scores, similarities
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights

SCORES_PER_BLOCK = 4_000_000  # Bounds the memory of a batch, whatever the catalogue's size.
LEAST_WEIGHT = 1e-9


@dataclass(slots=True)
class Query:
    profile: Profile | None = None
    weights: Weights | None = None  # as `check_weights` returns them
    similar_to: int | None = None
    n: int = 10
    offset: int = 0
    diversity: float = 0.0  # without effect under weights, which allot the places themselves
    allowed: Mask | None = None  # over the whole catalogue
    excluded: Sequence[int] | Ints = ()

    @property
    def strategy(self) -> str:
        if self.similar_to is not None:
            return "similar"
        if self.profile is None or not len(self.profile.items):
            return "popular"
        if not self.weights:
            return "weighted_average"
        return "single_intent" if len(self.weights) == 1 else "intent_mix"


class Listing(NamedTuple):
    strategy: str
    intents: list[tuple[int, float]]
    items: list[int]
    scores: list[float]


def check_weights(model: Model, weights: Weights) -> dict[int, float]:
    """The positive weights, normalised and largest first."""
    for intent, weight in weights.items():
        if not 0 <= intent < model.channels:
            raise InputError(f"There is no intent {intent}: use one from 0 to {model.channels - 1}.")
        if not 0 <= weight < math.inf:
            raise InputError(f"Intent {intent} has the weight {weight}: use a finite number, zero or more.")
    largest = max(weights.values(), default=0)
    if not largest:
        raise InputError('No intent has a weight above zero: give at least one, such as {"0": 1}.')
    kept = {k: weight / largest for k, weight in weights.items() if weight / largest > LEAST_WEIGHT}
    total = sum(kept.values())
    return {k: kept[k] / total for k in sorted(kept, key=lambda k: (-kept[k], k))}


def recommend(model: Model, queries: Sequence[Query]) -> list[Listing]:
    size = max(1, SCORES_PER_BLOCK // len(model.item_ids))
    blocks = (queries[first : first + size] for first in range(0, len(queries), size))
    return [listing for block in blocks for listing in _answer(model, block)]


def _answer(model: Model, queries: Sequence[Query]) -> list[Listing]:
    strategies = [query.strategy for query in queries]
    scores = [model.popularity] * len(queries)
    personal = {
        row: query.profile
        for row, query in enumerate(queries)
        if query.profile and strategies[row] not in ("similar", "popular")
    }
    if personal:
        found = personal_scores(model, list(personal.values()), [queries[row].weights for row in personal])
        for row, values in zip(personal, found, strict=True):
            scores[row] = values
    if similar := {
        row: query.similar_to for row, query in enumerate(queries) if query.similar_to is not None
    }:
        for row, values in zip(similar, similarities(model, list(similar.values())), strict=True):
            scores[row] = values
    return [_list(model, *parts) for parts in zip(queries, strategies, scores, strict=True)]


def _list(model: Model, query: Query, strategy: str, scores: Floats) -> Listing:
    eligible = np.full(len(scores), True) if query.allowed is None else query.allowed.copy()
    if query.profile:
        eligible[query.profile.items] = False
    if query.similar_to is not None:
        eligible[query.similar_to] = False
    if len(query.excluded):
        eligible.put(query.excluded, False)

    end = min(query.offset + query.n, len(eligible))
    if query.weights:
        order = allotted(model, query.weights, scores, eligible, end)
    elif query.diversity:
        order = diversified(model, query.diversity, scores, eligible, end)
    else:
        order = best(scores, eligible, end).tolist()
    items = order[query.offset :]
    values = scores.take(items).tolist()
    if len(order) < end:
        outside = len(scores) + np.flatnonzero(eligible[len(scores) :])
        rest = outside[max(0, query.offset - len(order)) : end - len(order)].tolist()
        items += rest
        values += [float(scores.min())] * len(rest)

    own = query.profile.intents if query.profile and strategy == "weighted_average" else []
    return Listing(strategy, list(query.weights.items()) if query.weights else own, items, values)
