"""A list to be ranked, in catalogue positions: the model's M items, then any items outside the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.lists.asks import Repeating
from ddcf_core.lists.cursors import FIRST_PAGE, Cursor
from ddcf_core.lists.steering import Topic
from ddcf_core.model.kernels import INDICES, SCORES, kernel
from ddcf_core.model.scene import Scene
from ddcf_core.profiles import Profile, Weights
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.scores.kernels import scratch
from ddcf_core.scores.orders import Eligible
from ddcf_core.signals.repeats import Repeats

FIRMEST = [np.array([bond], np.uint32) for bond in range(Bond.RETURNED)]
BONDS = types.Array(types.uint32, 1, "C", readonly=True)
CONTACTS = types.Array(types.uint32, 2, "A", readonly=True)


class Fixed(NamedTuple):
    """Scores that are the same for everyone."""

    strategy: str
    scores: Floats


class Promotion(NamedTuple):
    items: Mask
    share: float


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
    basket: Sequence[int] = ()
    chart: Fixed | None = None
    ranks_all: bool = False  # Whatever the user has had or said of an allowed item, it is listed.
    unknown: Sequence[str] = ()  # Ids to be ranked that have no position.
    topic: Topic | None = None
    promotion: Promotion | None = None

    @property
    def depth(self) -> int:
        """How many places must be ranked."""
        return len(self.cursor.named) + self.cursor.counted + self.offset + self.n

    @property
    def scored(self) -> Profile | None:
        """The profile, if it has a say in the scores."""
        profile = None if self.impersonal or self.similar_to is not None else self.profile
        return profile if profile and (len(profile.items) or profile.contacts.size) else None

    def eligibility(self, scene: Scene) -> Eligible:
        """The items that the list may hold."""
        allowed = scene.channels.everything if self.allowed is None else self.allowed
        assert len(allowed) == scene.size  # Kernels check no bounds.
        named = np.array(
            self.excluded if self.similar_to is None else [*self.excluded, self.similar_to], np.int32
        )
        if self.ranks_all or not (profile := self.profile):
            return Eligible(
                allowed & False if self.repeats == "only" and not self.ranks_all else allowed, named
            )
        if self.repeats == "only":
            had, own = np.zeros(scene.size, bool), Contacts(*profile.contacts).items
            had[own] = allowed[own]
            allowed = had
        own_items = profile.rated.items, profile.contacts
        return Eligible(
            allowed, _barred(named, *own_items, *self._returning(profile, scene), scratch(scene.size))
        )

    def eligible(self, scene: Scene) -> Mask:
        return self.eligibility(scene).mask

    def _returning(self, profile: Profile, scene: Scene) -> tuple[int, Ints]:
        """The loosest bond under which an item is listed, and the firmest: for each item, or for all."""
        learned = scene.signal(Repeats)
        if self.repeats == "only":
            buying = (learned and learned.buying[0]) or Bond.BOUGHT in Contacts(*profile.contacts).bonds
            return (Bond.BOUGHT, FIRMEST[Bond.BOUGHT]) if buying else (Bond.TAKEN, FIRMEST[Bond.TAKEN])
        if self.repeats == "auto" and learned:
            return Bond.SHOWN, learned.firmest
        return Bond.SHOWN, FIRMEST[Bond.BOUGHT if self.repeats == "allow" else Bond.SHOWN]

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
        if self.basket:
            return "together"
        if self.ranks_all:
            return "ranked"
        if self.chart:
            return self.chart.strategy
        if self.impersonal or self.profile is None or not (len(self.profile.items) or self._likes_newcomers):
            return "popular"
        if not self.weights:
            return "weighted_average"
        return "single_intent" if len(self.weights) == 1 else "intent_mix"


@kernel(INDICES, INDICES, CONTACTS, types.int64, BONDS, SCORES)
def _barred(named: Ints, rated: Ints, contacts: Ints, loosest: int, firmest: Ints, zeros: Floats) -> Ints:
    """The named items, and those of the user's own that may not come back."""
    barred, count = np.empty(len(named) + len(rated) + contacts.shape[1], np.int32), len(named)
    for at, item in enumerate(named):  # Numba takes seconds to compile an assignment to a slice.
        barred[at] = item
    for item in contacts[0]:
        if 2 * item >= len(zeros):
            raise IndexError("The profile has not been placed in this catalogue.")
    for pair in range(contacts.shape[1]):
        item, bond = contacts[0, pair], contacts[1, pair]  # The first two `Contacts`.
        barred[count], zeros[2 * item] = item, 1
        count += not loosest <= bond <= firmest[min(item, len(firmest) - 1)]
    for item in rated:  # Those that are no contacts have only a rating.
        barred[count] = item
        count += not zeros[2 * item]
    for item in contacts[0]:
        zeros[2 * item] = 0
    return barred[:count]


class Listing(NamedTuple):
    strategy: str
    intents: list[tuple[int, float]]
    items: list[int]
    scores: list[float]
    # If another page follows: the items up to this one's end, less a cursor's.
    passed: Ints | None = None
