"""The evaluation protocol of Section 4.1, and its variant by time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ddcf_core.arrays import Ints, Mask, pair_keys
from ddcf_core.errors import InputError
from ddcf_core.model.tables import Model
from ddcf_core.records.events import Log
from ddcf_core.records.histories import Histories
from ddcf_core.records.scale import Scale
from training.config import Config
from training.dataset import NEXT_RATINGS, Dataset, pairs_of, places
from training.evaluation.holdout import Holdout
from training.evaluation.metrics import ranking_metrics
from training.kinds import weighed
from training.logs import without_guests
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
    def of(cls, log: Log, by_time: bool, seed: int, config: Config | None = None) -> Self:
        """All of a user's events of an item go to the same side. `config` says how kinds are weighed."""
        log = without_guests(log)
        if not by_time:  # A random split has no future.
            log = replace(log, firsts=np.zeros(len(log)), lasts=np.zeros(len(log)))
        pairs = pairs_of(log, Scale(1, 1, 1), {})
        pairs = pairs.take(pairs.strengths > 0)
        pairs = pairs.take(np.bincount(pairs.users)[pairs.users] >= FEWEST_RATINGS)
        if not len(pairs.users):
            raise InputError(
                f"No user has {FEWEST_RATINGS} or more items, which evaluation needs. Use more data."
            )
        rng = np.random.default_rng(seed)

        def hold_out(histories: Histories, quotas: Ints) -> Mask:
            quota = NEXT_RATINGS if by_time else quotas[histories.users]
            return np.asarray(places(histories, by_time, rng) < quota)

        def part(chosen: Mask) -> Log:
            keys = pair_keys(rows.users[chosen], rows.items[chosen])
            return log.take(np.isin(pair_keys(log.users, log.items), keys))

        rows = pairs.histories(len(log.user_ids), len(log.item_ids))
        if by_time and not rows.ago.any():
            raise InputError("--by-time needs ratings with times. Name their column with --time-column.")
        tested = hold_out(rows, rows.lengths - rows.lengths * 6 // 10 - rows.lengths // 10)
        dataset = weighed(part(~tested), config or Config())
        held = hold_out(dataset.histories, np.minimum(rows.lengths // 10, dataset.histories.lengths // 2))
        known = dataset.histories if by_time else dataset.histories.where(~held)
        later = pairs_of(dataset.placed(part(tested)), dataset.scale, dataset.kinds)
        test = Holdout.of(known, later.histories(len(known), len(log.item_ids)).likes, dataset.histories)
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
