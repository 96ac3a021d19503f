"""From queries to lists, a batch at once: the strategies of Section 3.6, and those that shops add."""

from collections.abc import Sequence
from itertools import accumulate, groupby

import numpy as np

from ddcf_core.arrays import Floats, Mask
from ddcf_core.lists.query import Listing, Query
from ddcf_core.lists.ranking import allotted, best, diversified, interleaved
from ddcf_core.model.scene import Scene
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Verdict
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.signals.together import taken_with

SCORES_PER_BLOCK = 4_000_000  # Bounds the memory of a batch, whatever the catalogue's size.


def recommend(model: Model, queries: Sequence[Query]) -> list[Listing]:
    """A list for each query. Neighbours in the same scene share their matrix products."""
    listings = []
    for _, together in groupby(queries, lambda query: id(query.scene)):
        same = [*together]
        scene = same[0].scene or model.scene
        size = max(1, SCORES_PER_BLOCK // scene.size)
        for first in range(0, len(same), size):
            block = same[first : first + size]
            listings += [list_of(scene, *pair) for pair in zip(block, scores_of(scene, block), strict=True)]
    return listings


def scores_of(scene: Scene, queries: Sequence[Query]) -> list[Floats | None]:
    """The scores that take a matrix product: of each query's user or anchor, if it has one."""
    found: dict[int, Floats] = {}
    if personal := {row: profile for row, query in enumerate(queries) if (profile := query.scored)}:
        steering = [queries[row].weights for row in personal]
        found.update(zip(personal, scene.scores([*personal.values()], steering), strict=True))
    if anchors := {row: item for row, query in enumerate(queries) if (item := query.similar_to) is not None}:
        found.update(zip(anchors, scene.channels.similarities([*anchors.values()]), strict=True))
    return [*map(found.get, range(len(queries)))]


def list_of(scene: Scene, query: Query, scores: Floats | None) -> Listing:
    """One list, from what `scores_of` gave for it."""
    if query.basket:
        scores = taken_with(scene, query.basket, scores)
    elif query.chart:
        scores = query.chart.scores
    elif scores is None:
        scores = scene.popular
    if query.topic:
        scores = query.topic.steered(scores)

    eligible, strategy = query.eligible(scene), query.strategy
    if query.weights:
        intents = [*query.weights.items()]
    elif query.topic:
        intents = query.topic.intents
    else:
        intents = query.profile.intents if query.profile and strategy == "weighted_average" else []
    if query.ranks_all:
        return Listing(strategy, intents, *_all_ranked(scene, query, scores, eligible))

    # The extra place tells whether another page follows.
    order = _ordered(scene, query, scores, eligible, min(query.depth + 1, len(eligible)))
    if query.earlier is not None:  # Dropped only now, so that a mix goes on where it left off.
        earlier = {*query.earlier.tolist()}
        order = [item for item in order if item not in earlier]
    end = query.cursor.counted + query.offset + query.n
    items, passed = order[end - query.n : end], order[:end] if len(order) > end else None
    return Listing(strategy, intents, items, scores.take(items).tolist(), passed)


def _ordered(scene: Scene, query: Query, scores: Floats, eligible: Mask, depth: int) -> list[int]:
    order = _steered(scene, query, scores, eligible, depth)
    if query.promotion:
        promoted = _steered(scene, query, scores, eligible & query.promotion.items, depth)
        return interleaved(order, promoted, query.promotion.share)
    return order


def _steered(scene: Scene, query: Query, scores: Floats, eligible: Mask, depth: int) -> list[int]:
    if query.weights:
        return allotted(scene.channels, query.weights, scores, eligible, depth)
    if query.diversity:
        return diversified(scene.channels, query.diversity, scores, eligible, depth)
    order: list[int] = best(scores, eligible, depth).tolist()
    return order


def _all_ranked(scene: Scene, query: Query, scores: Floats, eligible: Mask) -> tuple[list[int], list[float]]:
    """What the user returned or rated low follows the rest, then what they disliked, with scores to match."""
    aversion = np.zeros(scene.size, np.int8)
    if profile := query.profile:
        contacts = Contacts(*profile.contacts)
        aversion[profile.items[profile.rated.verdicts < Verdict.NEUTRAL]] = 1
        aversion[contacts.items[contacts.bonds == Bond.RETURNED]] = 1
        aversion[contacts.items[contacts.bonds == Bond.DISLIKED]] = 2
    head = _ordered(scene, query, scores, eligible & (aversion == 0), query.n)
    tail = np.flatnonzero(eligible & (aversion > 0))
    tail = tail[np.lexsort((-scores[tail], aversion[tail]))]
    leading = scores.take(head).tolist()
    _, *trailing = accumulate(scores[tail].tolist(), min, initial=min(leading, default=np.inf))
    return head + tail.tolist(), leading + trailing
