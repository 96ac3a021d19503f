"""The methods that `ddcf evaluate` sets beside the model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.records.histories import Histories, recency
from training.config import Config
from training.dataset import Dataset
from training.evaluation.splits import Split
from training.signals import neighbours

RIDGES = (30, 80, 200, 500, 1200)
HALF_LIVES = (None, 50, 20, 8, 4, 2, 1)  # in later ratings; None ignores time

# With one channel, the paper's model is a Multi-VAE whose likelihood is weighted by rating.
MULTI_VAE = Config.of(
    "paper",
    channels=1,
    contrast_weight=0,
    intent_epochs=0,
    freeze_intents=True,
    item_bias=True,
    preference_kl=0.2,
    patience=10,
)


def popularity(split: Split) -> Ints:
    return split.test.popular_lists(split.dataset.counts(split.known.likes))


class Ease(NamedTuple):
    """EASE's settings. It learns from whole histories, and is then shown a faded one."""

    ridge: float
    power: int = 1  # of the rating
    half_life: float | None = None

    def weights(self, dataset: Dataset, histories: Histories) -> Floats:
        matrix = dataset.matrix(histories, histories.strengths**self.power)
        return neighbours.ease(neighbours.gram(matrix, neighbours.MOST_SOLVED), self.ridge)

    def scorer(self, dataset: Dataset, known: Histories, weights: Floats) -> Callable[[Ints], Floats]:
        faded = known.strengths**self.power * recency(known.ago, self.half_life)
        inputs = dataset.matrix(known, faded)[:, : len(weights)]
        unsolved = ((0, 0), (0, len(dataset.item_ids) - len(weights)))
        return lambda rows: np.pad(inputs[rows] @ weights, unsolved, constant_values=-1)


def best_ease(split: Split) -> Ease:
    """The settings that do best on validation: the ridge first, then the power, each with every half-life."""
    dataset, validation = split.dataset, split.validation
    quality: dict[Ease, float] = {}

    def best_after_trying(ridge: float, power: int) -> Ease:
        weights = Ease(ridge, power).weights(dataset, split.train)
        for half_life in HALF_LIVES if split.by_time else [None]:
            ease = Ease(ridge, power, half_life)
            quality[ease] = validation.ndcg(
                validation.lists_by(ease.scorer(dataset, validation.known, weights))
            )
        return max(quality, key=quality.__getitem__)

    for ridge in RIDGES:
        best = best_after_trying(ridge, power=1)
    return best_after_trying(best.ridge, power=2)


def tuned_ease(split: Split) -> Callable[[Ints], Floats]:
    """EASE's scores for rows of the test users."""
    ease = best_ease(split)
    return ease.scorer(split.dataset, split.test.known, ease.weights(split.dataset, split.known))
