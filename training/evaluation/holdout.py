"""Scoring a model on ratings that it has not seen, through the inference code that serves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.catalogue import Catalogue
from ddcf_core.lists.query import Query
from ddcf_core.model.encoders import infer_intents
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, profiles_of
from ddcf_core.recommender import Ask, Plan, Recommender
from ddcf_core.records.histories import Histories
from ddcf_core.scores.orders import best
from training.dataset import VALIDATION_USERS, Dataset
from training.evaluation.metrics import padded, ranking_metrics

BLOCK = 256
MOST_SCORES, LEAST_USERS = 500_000_000, 500  # Validation scores every item for each user, many times over.


@dataclass(frozen=True)
class Holdout:
    """The users with a held-out like."""

    users: Ints
    known: Histories  # what a method is shown
    wanted: Histories
    excluded: Histories  # never listed; includes the known ones

    @classmethod
    def of(cls, known: Histories, likes: Histories, excluded: Histories, most: int | None = None) -> Self:
        users = np.flatnonzero((likes.lengths > 0) & (known.lengths > 0))
        users = np.sort(np.random.default_rng(0).permutation(users)[:most])
        return cls(users, known.rows(users), likes.rows(users), excluded.rows(users))

    @classmethod
    def for_validation(cls, dataset: Dataset, held: Mask, most: int = VALIDATION_USERS) -> Self:
        train = dataset.histories.where(~held)
        most = min(most, max(MOST_SCORES // len(dataset.log.item_ids), LEAST_USERS))
        return cls.of(train, dataset.histories.where(held).likes, train, most)

    def __len__(self) -> int:
        return len(self.users)

    def profiles(self, model: Model) -> list[Profile]:
        return profiles_of(model, self.known, infer_intents(model, self.known))

    def lists(self, model: Model, length: int = 10, diversity: float = 0.0) -> Ints:
        ask, own = Ask(), np.arange(model.size) < len(model.item_ids)  # No baseline could list the others.
        query = partial(Query, n=length, diversity=diversity, allowed=own)
        plans = [
            Plan(ask, query(profile, excluded=self.excluded.items_of(row)))
            for row, profile in enumerate(self.profiles(model))
        ]
        return padded((listing.items for listing in Recommender(Catalogue(model)).rank(plans)), length)

    def lists_by(self, score: Callable[[Ints], Floats]) -> Ints:
        """The lists of a baseline, which turns rows of this holdout into scores [rows, M]."""
        lists = []
        for rows in np.array_split(np.arange(len(self)), len(self) // BLOCK + 1):
            for row, scores in zip(rows, np.ascontiguousarray(score(rows), np.float32), strict=True):
                eligible = np.ones(len(scores), bool)
                eligible[self.excluded.items_of(row)] = False
                lists.append(best(scores, eligible, 10))
        return padded(lists)

    def popular_lists(self, likes: Floats) -> Ints:
        return self.lists_by(lambda rows: np.tile(likes, (len(rows), 1)))

    def ndcg(self, lists: Ints) -> float:
        return ranking_metrics(lists, self.wanted, [10])["ndcg@10"]
