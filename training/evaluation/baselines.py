"""The methods that `ddcf evaluate` sets beside the model."""

from collections.abc import Callable

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories
from training.config import Config
from training.evaluation.holdout import Holdout
from training.evaluation.splits import Split
from training.signals import neighbours

RIDGES = (30, 80, 200, 500, 1200)

# With one channel, the paper's model is a Multi-VAE whose likelihood is weighted by rating.
MULTI_VAE = Config.of("paper", channels=1, contrast_weight=0, intent_epochs=0, freeze_intents=True)


def popularity(split: Split) -> Ints:
    return split.test.popular_lists(split.dataset.counts(split.dataset.likes(split.known)))


def tuned_ease(split: Split) -> Callable[[Ints], Floats]:
    """EASE's scores for rows of the test users, with its ridge picked on validation."""
    dataset = split.dataset

    def gram(histories: Histories) -> Floats:
        return neighbours.gram(dataset.matrix(histories, histories.strengths), neighbours.MOST_SOLVED)

    def scorer(holdout: Holdout, weights: Floats) -> Callable[[Ints], Floats]:
        inputs = dataset.matrix(holdout.known, holdout.known.strengths)[:, : len(weights)]
        unsolved = ((0, 0), (0, len(dataset.item_ids) - len(weights)))
        return lambda rows: np.pad(inputs[rows] @ weights, unsolved, constant_values=-1)

    trial, validation = gram(split.train), split.validation
    ridge = max(
        RIDGES,
        key=lambda ridge: validation.ndcg(
            validation.lists_by(scorer(validation, neighbours.ease(trial.copy(), ridge)))
        ),
    )
    return scorer(split.test, neighbours.ease(gram(split.known), ridge))
