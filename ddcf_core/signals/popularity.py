"""What is the same for everyone."""

from typing import ClassVar

from ddcf_core.arrays import Floats
from ddcf_core.signals.base import Batch, Signal, Term


class Popularity(Signal):
    """The logarithm of an item's rating count, and its share of likes."""

    name = "popularity"
    terms: ClassVar = {
        "popularity": Term(-0.15, least=None),
        "approval": Term(0.0, least=None, strangers=0.0, spread=0.1),
    }

    def add_scores(self, scores: Floats, batch: Batch, weights: Floats) -> None:
        standing = batch.model.standing
        scores[:, : standing.shape[1]] += weights @ standing
        if scores.shape[1] > standing.shape[1]:
            scores[:, standing.shape[1] :] += weights @ batch.model.typical.standing
