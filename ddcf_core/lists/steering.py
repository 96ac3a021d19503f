"""Steering a list: by weights of intents, or by words."""

import math
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask, unit
from ddcf_core.errors import InputError
from ddcf_core.model.scene import Scene
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Weights
from ddcf_core.scores.index import SMALL
from ddcf_core.scores.orders import FEW, Dense, Eligible, Scores, Searched, best, union
from ddcf_core.signals.text import Text
from ddcf_core.text.words import Wording

LEAST_WEIGHT = 1e-9
TYPICAL = 100  # So many of the best matches say what a topic is about.
KINSHIP = 0.15  # What being like the matches is worth, where holding all of the words is worth 1.
PULL = 3  # What 1 is worth, in spans of the list's own scores.
SAMPLE = 5_000  # items
LEAST_TOUCH = 0.1  # of a topic, for an intent to be named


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


class Topic(NamedTuple):
    """What some words ask for."""

    words: str
    matched: Mask  # the items that hold most of them
    relevance: Floats
    intents: list[tuple[int, float]]
    leaders: Ints  # the most relevant items

    @classmethod
    def of(cls, scene: Scene, words: str, coverage: Floats) -> Self:
        """`coverage` is how much of the words each item holds. Items like the best of those follow them."""
        coverage = coverage / (coverage.max() or 1)
        channels, placed = scene.channels, scene.channels.intents >= 0
        # Among equal matches the earlier positions lead, which are the items that most is known of.
        typical = best(coverage, placed & (coverage > 0.7), TYPICAL)
        directions = [np.sum([*map(channels.likeness, typical)], axis=0)] if len(typical) else []
        if (text := scene.signal(Text)) and text.text_model:
            directions.append(text.read(scene.model, [Wording(words, (), "")])[1].likeness[0])
        if not directions:
            return cls(words, coverage > 0.5, coverage, [], _leaders(coverage))
        [kinship] = channels.alike(unit(np.array(directions)).sum(axis=0, keepdims=True)).of_all()
        kinship = (kinship - kinship.min()) / (np.ptp(kinship) + 1e-12)
        typical = typical if len(typical) else best(kinship, placed, TYPICAL // 5)
        shares = np.bincount(channels.intents[typical]) / len(typical)
        touched = {
            k: share for k, share in enumerate(shares.tolist()) if share >= min(LEAST_TOUCH, shares.max())
        }
        relevance = coverage + (KINSHIP if coverage.any() else 1) * kinship
        intents = [*check_weights(scene.model, touched).items()]
        return cls(words, coverage > 0.5, relevance, intents, _leaders(relevance))

    def steered(self, scores: Scores) -> Scores:
        """The list's own scores decide among items that match about equally."""
        pull = PULL * _span(scores) or 1.0
        if isinstance(scores, Searched):
            return _Topical(self, scores, pull)
        return Dense(scores.whole() + self.relevance * pull, scores.channels)


def _span(scores: Scores) -> float:
    """From the least score to the greatest. On a large catalogue, a sample stands in for the least."""
    known, everything = scores.channels.known, scores.channels.everything
    if len(everything) <= SMALL:
        return float(np.ptp(scores.whole()))
    sample = np.arange(0, known, known // SAMPLE + 1)
    return float(np.ptp(scores.at(np.append(sample, scores.best(Eligible(everything), 1)))))


def _leaders(relevance: Floats) -> Ints:
    return best(relevance, np.full(len(relevance), True), FEW)


class _Topical(Searched):
    def __init__(self, topic: Topic, own: Searched, pull: float) -> None:
        super().__init__(own.channels)
        self._topic, self._own, self._pull = topic, own, pull

    def proposed(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        """The most relevant items, and the user's best among the matches."""
        topic, channels = self._topic, self.channels
        if len(relevant := channels.own(eligible.among(topic.leaders), intent)) < max(count, FEW // 4):
            relevant = Dense(topic.relevance, channels).best(eligible, max(count, FEW), intent)
        return union(relevant, self._own.proposed(eligible.within(topic.matched), 4 * count, intent))

    def scored(self, items: Ints) -> Floats:
        return self._own.scored(items) + self._topic.relevance[items] * self._pull
