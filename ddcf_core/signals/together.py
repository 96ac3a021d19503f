"""What is taken with a basket of items. It is no term of a user's score, but a list's score of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.records.histories import entries_of
from ddcf_core.signals.links import Neighbours

if TYPE_CHECKING:
    from ddcf_core.model.scene import Scene

DEMAND = 0.2  # The power of the owner's odds, or else everyone's, that scales the links.
GUESS = 0.02  # The most that a guess is worth: about as much as having been taken together once.
LIKENESS, GUESSED_DEMAND = 8.0, 0.3
MOST_COMPARED = 20  # A guess goes by the basket's last items.


def taken_with(scene: Scene, basket: Sequence[int], personal: Floats | None = None) -> Floats:
    """Scores [catalogue]. `personal` holds the scores of whatever else is known of the basket's owner.

    Links decide where there are any. Like items that are in demand fill the rest, and serve new items.
    """
    _, targets, strengths = _links(scene, basket)
    linked = np.bincount(targets, strengths, scene.size).astype(np.float32).clip(1e-30)
    odds = scene.popular if personal is None else personal
    guess = GUESSED_DEMAND * odds
    if placed := _placed(scene, basket):
        guess += LIKENESS * scene.channels.similarities(placed).mean(axis=0)
    guess += np.log(GUESS) - guess.max()
    return np.asarray(np.logaddexp(np.log(linked) + DEMAND * (odds - odds.max()), guess), np.float32)


def companions(scene: Scene, basket: Sequence[int], listed: Sequence[int]) -> list[int | None]:
    """For each listed item, the one of the basket with the strongest link to it, if any has one."""
    links = _links(scene, basket)
    rows = np.flatnonzero(np.isin(links[1], listed) & (links[2] > 0))
    sources, targets, _ = (column[rows[np.argsort(links[2][rows])]].tolist() for column in links)
    strongest = dict(zip(targets, sources, strict=True))
    return [strongest.get(item) for item in listed]


def _links(scene: Scene, basket: Sequence[int]) -> tuple[Ints, Ints, Floats]:
    """The sources, targets and strengths. Where no baskets were learned, whole histories stand in."""
    links = scene.model.together or scene.signal(Neighbours)
    if links is None:
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32)
    sources = np.array([item for item in dict.fromkeys(basket) if item < len(links.starts) - 1], int)
    starts, entries = entries_of(links.starts, sources)
    return sources.repeat(np.diff(starts)), links.targets[entries], links.strengths[entries]


def _placed(scene: Scene, basket: Sequence[int]) -> list[int]:
    return [item for item in basket if scene.channels.intents[item] >= 0][-MOST_COMPARED:]
