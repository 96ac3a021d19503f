"""The evaluation protocol of Section 4.1, and its variant by time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ddcf_core.arrays import Ints, Mask
from ddcf_core.errors import InputError
from ddcf_core.histories import Histories
from ddcf_core.model.tables import Model
from ddcf_core.ratings import Ratings
from training.config import Config
from training.dataset import NEXT_RATINGS, Dataset, places
from training.evaluation.holdout import Holdout
from training.evaluation.metrics import ranking_metrics
from training.pipeline import learn

FEWEST_RATINGS = 11


@dataclass(frozen=True)
class Split:
    """Each user's ratings 60/10/30 at random; or the last five to test, and five before to validate."""

    dataset: Dataset  # the training and validation ratings
    held: Mask  # which of them validate
    validation: Holdout
    test: Holdout
    by_time: bool
    seed: int

    @classmethod
    def of(cls, ratings: Ratings, by_time: bool, seed: int) -> Self:
        ratings = ratings.take(np.bincount(ratings.users)[ratings.users] >= FEWEST_RATINGS)
        if not len(ratings):
            raise InputError(
                f"No user has {FEWEST_RATINGS} or more ratings, which evaluation needs. Use more data."
            )
        if not by_time:
            ratings = replace(ratings, times=np.zeros(len(ratings)))  # A random split has no future.
        rng = np.random.default_rng(seed)

        def hold_out(histories: Histories, quotas: Ints) -> Mask:
            quota = NEXT_RATINGS if by_time else quotas[histories.users]
            return np.asarray(places(histories, by_time, rng) < quota)

        rows = Histories.of(
            len(ratings.user_ids), ratings.users, np.arange(len(ratings)), ratings.values, ratings.times
        )
        if by_time and not rows.ago.any():
            raise InputError("--by-time needs ratings with times. Name their column with --time-column.")
        tested = hold_out(rows, rows.lengths - rows.lengths * 6 // 10 - rows.lengths // 10)
        dataset = Dataset.of(ratings.take(rows.items[~tested]))
        held = hold_out(dataset.histories, np.minimum(rows.lengths // 10, dataset.histories.lengths // 2))
        known = dataset.histories if by_time else dataset.histories.where(~held)
        test = Holdout.of(
            known, dataset.likes(dataset.index(ratings.take(rows.items[tested]))), dataset.histories
        )
        validation = Holdout.for_validation(dataset, held)
        if not (test and validation):
            raise InputError("Too few of the held-out ratings are likes to evaluate on. Use more data.")
        return cls(dataset, held, validation, test, by_time, seed)

    @property
    def train(self) -> Histories:
        return self.dataset.histories.where(~self.held)

    @property
    def known(self) -> Histories:
        """What a tuned method learns from. By time, it cannot be denied the ratings just before the test."""
        return self.dataset.histories if self.by_time else self.train

    def learn(self, config: Config) -> Model:
        seeded = config.model_copy(update={"seed": self.seed})
        return learn(self.dataset, self.held, seeded, last_pass=self.by_time)

    def score(self, lists: Ints) -> dict[str, float]:
        coverage = len(np.unique(lists[lists >= 0])) / len(self.dataset.item_ids)
        return ranking_metrics(lists, self.test.wanted) | {"coverage@10": coverage}
