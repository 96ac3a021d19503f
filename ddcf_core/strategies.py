"""The recommendation strategies of Section 3.6, for a batch of queries at once.

Lists hold catalogue positions: the model's M items, then any items outside the model.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.errors import InputError
from ddcf_core.interests import Bond, Contacts
from ddcf_core.lists.cursors import FIRST_PAGE, Cursor
from ddcf_core.lists.ranking import allotted, best, diversified
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.scene import Scene
from ddcf_core.signals.repeats import Repeats

SCORES_PER_BLOCK = 4_000_000  # Bounds the memory of a batch, whatever the catalogue's size.
LEAST_WEIGHT = 1e-9

Repeating = Literal["auto", "never", "allow", "only"]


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
    repeats: Repeating = "auto"
    scene: Scene | None = None  # None for the model's own, as at the end of its training
    impersonal: bool = False  # The profile only says what to leave out.
    cursor: Cursor = FIRST_PAGE
    earlier: Ints | None = None  # the items that it names

    @property
    def depth(self) -> int:
        """How many places must be ranked."""
        return len(self.cursor.named) + self.cursor.counted + self.offset + self.n

    @property
    def scored(self) -> Profile | None:
        """The profile, if it has a say in the scores."""
        profile = None if self.impersonal or self.similar_to is not None else self.profile
        return profile if profile and (len(profile.items) or profile.contacts.size) else None

    def eligible(self, scene: Scene) -> Mask:
        """The items that the list may hold."""
        eligible = np.full(scene.size, self.repeats != "only")
        if self.profile:
            eligible[self.profile.items] = False
            if self.profile.contacts.size:
                contacts = Contacts(*self.profile.contacts)
                eligible[contacts.items] = self._may_return(contacts, scene.signal(Repeats))
        if self.similar_to is not None:
            eligible[self.similar_to] = False
        if len(self.excluded):
            eligible.put(self.excluded, False)
        if self.allowed is not None:
            eligible &= self.allowed
        return eligible

    def _may_return(self, contacts: Contacts, learned: Repeats | None) -> Mask:
        bonds = contacts.bonds
        if self.repeats == "only":
            buying = (learned and learned.buying[0]) or Bond.BOUGHT in bonds
            return np.asarray(bonds == (Bond.BOUGHT if buying else Bond.TAKEN))
        if self.repeats == "allow":
            return bonds < Bond.RETURNED
        if self.repeats == "auto" and learned:
            return np.where(learned.may_return(contacts.items), bonds < Bond.RETURNED, bonds == Bond.SHOWN)
        return np.asarray(bonds == Bond.SHOWN)

    @property
    def _likes_newcomers(self) -> bool:
        """Whether the user likes an item outside the model that has been placed among the intents."""
        if not (self.profile and self.scene):
            return False
        contacts = Contacts(*self.profile.contacts)
        return bool((self.scene.channels.intents[contacts.items[contacts.liked > 0]] >= 0).any())

    @property
    def strategy(self) -> str:
        if self.similar_to is not None:
            return "similar"
        if self.impersonal or self.profile is None or not (len(self.profile.items) or self._likes_newcomers):
            return "popular"
        if not self.weights:
            return "weighted_average"
        return "single_intent" if len(self.weights) == 1 else "intent_mix"


class Listing(NamedTuple):
    strategy: str
    intents: list[tuple[int, float]]
    items: list[int]
    scores: list[float]
    passed: list[int] | None = (
        None  # If another page follows: the items up to this one's end, less a cursor's.
    )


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
    """A list for each query. Neighbours in the same scene share their matrix products."""
    listings = []
    for _, together in groupby(queries, lambda query: id(query.scene)):
        same = [*together]
        scene = same[0].scene or model.scene
        size = max(1, SCORES_PER_BLOCK // scene.size)
        for first in range(0, len(same), size):
            block = same[first : first + size]
            listings += [_list(scene, *pair) for pair in zip(block, _scores(scene, block), strict=True)]
    return listings


def _scores(scene: Scene, queries: Sequence[Query]) -> list[Floats]:
    found: dict[int, Floats] = {}
    if personal := {row: profile for row, query in enumerate(queries) if (profile := query.scored)}:
        steering = [queries[row].weights for row in personal]
        found.update(zip(personal, scene.scores([*personal.values()], steering), strict=True))
    if anchors := {row: item for row, query in enumerate(queries) if (item := query.similar_to) is not None}:
        found.update(zip(anchors, scene.channels.similarities([*anchors.values()]), strict=True))
    return [found.pop(row) if row in found else scene.popular for row in range(len(queries))]


def _list(scene: Scene, query: Query, scores: Floats) -> Listing:
    eligible, strategy = query.eligible(scene), query.strategy
    depth = min(query.depth + 1, len(eligible))  # The extra place tells whether another page follows.
    if query.weights:
        order = allotted(scene.channels, query.weights, scores, eligible, depth)
    elif query.diversity:
        order = diversified(scene.channels, query.diversity, scores, eligible, depth)
    else:
        order = best(scores, eligible, depth).tolist()
    if query.earlier is not None:  # Dropped only now, so that a mix goes on where it left off.
        earlier = {*query.earlier.tolist()}
        order = [item for item in order if item not in earlier]
    end = query.cursor.counted + query.offset + query.n
    items = order[end - query.n : end]

    own = query.profile.intents if query.profile and strategy == "weighted_average" else []
    intents = list(query.weights.items()) if query.weights else own
    return Listing(
        strategy, intents, items, scores.take(items).tolist(), order[:end] if len(order) > end else None
    )
