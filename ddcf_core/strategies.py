"""From queries to lists, a batch at once: the strategies of Section 3.6, and those that shops add."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, groupby

import numpy as np

from ddcf_core.arrays import Ints
from ddcf_core.lists.query import Listing, Query
from ddcf_core.lists.ranking import allotted, diversified, interleaved
from ddcf_core.model.scene import Scene
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile
from ddcf_core.records.histories import Verdict
from ddcf_core.records.interests import Bond
from ddcf_core.scores.orders import Dense, Eligible, Scores
from ddcf_core.signals.together import GUESSED_DEMAND, direction_of, together

SCORES_PER_BLOCK = 4_000_000  # Bounds the memory of a batch, whatever the catalogue's size.
SEARCHES_PER_BLOCK = 64
AVERSIONS = {Bond.RETURNED: 1, Bond.DISLIKED: 2}


def recommend(model: Model, queries: Sequence[Query]) -> list[Listing]:
    """A list for each query. Neighbours in the same scene share their matrix products."""
    listings: list[Listing] = []
    for _, group in groupby(queries, lambda query: id(query.scene)):
        same = [*group]
        scene = same[0].scene or model.scene
        size = SEARCHES_PER_BLOCK if scene.indexes else max(1, SCORES_PER_BLOCK // scene.size)
        for first in range(0, len(same), size):
            block = same[first : first + size]
            listings += map(partial(list_of, scene), block, scores_of(scene, block, own_scores(scene, block)))
    return listings


def own_scores(scene: Scene, queries: Sequence[Query]) -> list[Scores]:
    """Of each query's user or, where no history has a say, of a stranger."""
    profiles = [query.scored for query in queries]
    steering = [query.weights for query, profile in zip(queries, profiles, strict=True) if profile]
    personal = iter(scene.personal([*filter(None, profiles)], steering) if steering else ())
    return [next(personal) if profile else Dense(scene.popular, scene.channels) for profile in profiles]


def scores_of(scene: Scene, queries: Sequence[Query], own: Sequence[Scores]) -> list[Scores]:
    """What each list is ranked by, given its `own_scores`."""
    found, directions = [*own], {}
    for row, query in enumerate(queries):
        if query.similar_to is not None:
            directions[row] = scene.channels.direction([query.similar_to])
        elif query.basket:
            directions[row] = direction_of(scene, query.basket)
        elif query.chart:
            found[row] = Dense(query.chart.scores, scene.channels)
    if directions:
        pulls = [GUESSED_DEMAND if queries[row].basket else 0 for row in directions]
        for row, alike in zip(directions, scene.alike(np.array([*directions.values()]), pulls), strict=True):
            found[row] = (
                together(scene, basket, own[row], alike) if (basket := queries[row].basket) else alike
            )
    return [
        query.topic.steered(each) if query.topic else each for query, each in zip(queries, found, strict=True)
    ]


def list_of(scene: Scene, query: Query, scores: Scores) -> Listing:
    """One list, from what `scores_of` gave for it."""
    eligible, strategy = query.eligibility(scene), query.strategy
    if query.weights:
        intents = [*query.weights.items()]
    elif query.topic:
        intents = query.topic.intents
    else:
        intents = query.profile.intents if query.profile and strategy == "weighted_average" else []
    if query.ranks_all:
        return Listing(strategy, intents, *_all_ranked(query, scores, eligible))

    # The extra place tells whether another page follows.
    order = _ordered(query, scores, eligible, min(query.depth + 1, scene.size))
    if query.earlier is not None:  # Dropped only now, so that a mix goes on where it left off.
        order = order[~np.isin(order, query.earlier)]
    end = query.cursor.counted + query.offset + query.n
    items, passed = order[end - query.n : end], order[:end] if len(order) > end else None
    return Listing(strategy, intents, items.tolist(), scores.at(items).tolist(), passed)


def _ordered(query: Query, scores: Scores, eligible: Eligible, depth: int) -> Ints:
    order = _steered(query, scores, eligible, depth)
    if query.promotion:
        promoted = _steered(query, scores, eligible.within(query.promotion.items), depth)
        return np.array(interleaved(order.tolist(), promoted.tolist(), query.promotion.share), int)
    return order


def _steered(query: Query, scores: Scores, eligible: Eligible, depth: int) -> Ints:
    if query.weights:
        return allotted(query.weights, scores, eligible, depth)
    if query.diversity:
        return diversified(query.diversity, scores, eligible, depth)
    return scores.best(eligible, depth)


def _all_ranked(query: Query, scores: Scores, eligible: Eligible) -> tuple[list[int], list[float]]:
    """What the user returned or rated low follows the rest, then what they disliked, with scores to match."""
    if aversions := _aversions(query.profile):
        averse = eligible.among(np.array([*aversions]))
        aversions, eligible = {item: aversions[item] for item in averse.tolist()}, eligible.without(averse)
    head = _ordered(query, scores, eligible, query.n)
    leading = scores.at(head).tolist()
    if not aversions:
        return head.tolist(), leading
    tail = sorted(zip(aversions.values(), (-scores.at([*aversions])).tolist(), aversions, strict=True))
    _, *trailing = accumulate((-score for _, score, _ in tail), min, initial=min(leading, default=np.inf))
    return head.tolist() + [item for *_, item in tail], leading + trailing


def _aversions(profile: Profile | None) -> dict[int, int]:
    if profile is None:
        return {}
    low = profile.items[profile.rated.verdicts < Verdict.NEUTRAL].tolist()
    pairs = profile.contacts[:2, profile.contacts[1] >= Bond.RETURNED].T.tolist()  # The first two `Contacts`.
    return dict.fromkeys(low, 1) | {item: AVERSIONS[bond] for item, bond in pairs if bond in AVERSIONS}
