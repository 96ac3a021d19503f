"""Scoring a model on ratings that it has not seen, through the inference code that serves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.encoders import infer_intents
from ddcf_core.histories import Histories
from ddcf_core.model import Model
from ddcf_core.profiles import Profile, profiles_of
from ddcf_core.ranking import best
from ddcf_core.strategies import Query, recommend
from training.metrics import padded, ranking_metrics

BLOCK = 256


@dataclass(frozen=True)
class Holdout:
    """The users with a held-out like."""

    users: Ints
    known: Histories  # what a method is shown
    wanted: Histories
    excluded: Histories  # never listed, like the known ones

    @classmethod
    def of(cls, known: Histories, likes: Histories, excluded: Histories | None = None) -> Self:
        users = np.flatnonzero((likes.lengths > 0) & (known.lengths > 0))
        nothing = known.rows(users).where(np.zeros(known.lengths[users].sum(), bool))
        return cls(users, known.rows(users), likes.rows(users), excluded.rows(users) if excluded else nothing)

    def __len__(self) -> int:
        return len(self.users)

    def profiles(self, model: Model) -> list[Profile]:
        return profiles_of(model, self.known, infer_intents(model, self.known))

    def lists(self, model: Model, length: int = 10, diversity: float = 0.0) -> Ints:
        queries = [
            Query(profile, n=length, diversity=diversity, excluded=self.excluded.items_of(row))
            for row, profile in enumerate(self.profiles(model))
        ]
        return padded((listing.items for listing in recommend(model, queries)), length)

    def lists_by(self, score: Callable[[Ints], Floats]) -> Ints:
        """The lists of a baseline, which turns rows of this holdout into scores [rows, M]."""
        lists = []
        for rows in np.array_split(np.arange(len(self)), len(self) // BLOCK + 1):
            for row, scores in zip(rows, np.ascontiguousarray(score(rows), np.float32), strict=True):
                eligible = np.ones(len(scores), bool)
                eligible[self.known.items_of(row)] = eligible[self.excluded.items_of(row)] = False
                lists.append(best(scores, eligible, 10))
        return padded(lists)

    def ndcg(self, lists: Ints) -> float:
        return ranking_metrics(lists, self.wanted, [10])["ndcg@10"]
