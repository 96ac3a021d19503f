"""What is taken with a basket of items. It is no term of a user's score, but a list's score of its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import FLOATS, INDICES, kernel
from ddcf_core.scores.orders import Dense, Eligible, Scores, Searched, union
from ddcf_core.scores.parts import NO_ITEMS
from ddcf_core.signals.links import Neighbours

if TYPE_CHECKING:
    from ddcf_core.model.scene import Scene

DEMAND = 0.2  # The power of the owner's odds, or else everyone's, that scales the links.
GUESS = 0.02  # The most that a guess is worth: about as much as having been taken together once.
LIKENESS, GUESSED_DEMAND = 8.0, 0.3
MOST_COMPARED = 20  # A guess goes by the basket's last items.
NO_STRENGTHS = np.zeros(0, np.float32)


def direction_of(scene: Scene, basket: Sequence[int]) -> Floats:
    """Where the items lie that are guessed to go with the basket."""
    placed = [item for item in basket if scene.channels.intents[item] >= 0]
    return LIKENESS * scene.channels.direction(placed[-MOST_COMPARED:])


def together(scene: Scene, basket: Sequence[int], odds: Scores, alike: Scores) -> Scores:
    """Links decide where there are any. Like items that are in demand fill the rest, and serve new items."""
    links = _links(scene, basket).values()
    targets, strengths = map(np.concatenate, zip((NO_ITEMS, NO_STRENGTHS), *links, strict=True))
    if isinstance(alike, Searched):
        return _Together(np.array(basket, int), targets, strengths, odds, alike)
    guesses = alike.whole() + GUESSED_DEMAND * odds.whole()
    return Dense(
        _mixed(odds.whole(), guesses, targets, strengths, odds.whole().max(), guesses.max()), odds.channels
    )


class _Together(Searched):
    def __init__(self, basket: Ints, targets: Ints, strengths: Floats, odds: Scores, alike: Searched) -> None:
        super().__init__(alike.channels)
        self._basket = basket
        self._targets, self._strengths, self._odds, self._alike = targets, strengths, odds, alike

    def proposed(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        linked = self.channels.own(eligible.among(self._targets), intent)
        if not isinstance(self._odds, Searched):
            return union(linked, self._alike.proposed(eligible, count, intent))
        # Neither search knows the other's half of a guess, so both go further.
        return union(
            linked, *(each.proposed(eligible, 4 * count, intent) for each in (self._alike, self._odds))
        )

    def scored(self, items: Ints) -> Floats:
        columns = items.searchsorted(self._targets).astype(np.int32)
        among = np.append(items, -1)[columns] == self._targets
        return _mixed(*self._odds_and_guesses(items), columns[among], self._strengths[among], *self._highest)

    def _odds_and_guesses(self, items: Ints) -> tuple[Floats, Floats]:
        odds = self._odds.at(items)
        return odds, self._alike.scored(items) + GUESSED_DEMAND * odds

    @cached_property
    def _highest(self) -> tuple[float, float]:
        anything = Eligible(self.channels.everything)
        leaders = union(self._odds.best(anything, 1), self.proposed(anything, 4), self._basket)
        odds, guesses = self._odds_and_guesses(leaders)
        return odds.max(), guesses.max()


@kernel(FLOATS, FLOATS, INDICES, FLOATS, types.float32, types.float32)
def _mixed(
    odds: Floats, guesses: Floats, targets: Ints, strengths: Floats, top_odds: float, top_guess: float
) -> Floats:
    """The logarithm of each item's links, scaled by its odds, plus its guess."""
    scores, linked = guesses + np.float32(np.log(GUESS) - top_guess), np.zeros(len(odds), np.float32)
    for link, item in enumerate(targets):
        linked[item] += strengths[link]
    for item in targets:
        if linked[item] > 0:
            scaled = linked[item] * np.exp(np.float32(DEMAND) * (odds[item] - top_odds))
            scores[item], linked[item] = np.log(scaled + np.exp(scores[item]) + np.float32(1e-37)), 0
    return scores


def companions(scene: Scene, basket: Sequence[int], listed: Sequence[int]) -> list[int | None]:
    """For each listed item, the one of the basket with the strongest link to it, if any has one."""
    strongest: dict[int, tuple[float, int | None]] = dict.fromkeys(listed, (0.0, None))
    for source, (targets, strengths) in _links(scene, basket).items():
        for target, strength in zip(targets.tolist(), strengths.tolist(), strict=True):
            if target in strongest and strength > strongest[target][0]:
                strongest[target] = strength, source
    return [strongest[item][1] for item in listed]


def _links(scene: Scene, basket: Sequence[int]) -> dict[int, tuple[Ints, Floats]]:
    """Each item's targets and strengths. Where no baskets were learned, whole histories stand in."""
    links = scene.model.together or scene.signal(Neighbours)
    if links is None:
        return {}
    spans = {item: slice(*links.starts[item : item + 2]) for item in basket if item + 1 < len(links.starts)}
    return {item: (links.targets[own], links.strengths[own]) for item, own in spans.items()}
