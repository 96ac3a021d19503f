"""What is the same for everyone."""

from collections.abc import Iterator
from typing import ClassVar

from ddcf_core.arrays import Floats
from ddcf_core.scores.parts import Common, Part
from ddcf_core.signals.base import Batch, Signal, Term


class Popularity(Signal):
    """The logarithm of an item's rating count, and its share of likes."""

    name = "popularity"
    terms: ClassVar = {
        "popularity": Term(-0.15, least=None),
        "approval": Term(0.0, least=None, strangers=0.0, spread=0.1),
    }

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        yield Common(weights, batch.model.standing)
