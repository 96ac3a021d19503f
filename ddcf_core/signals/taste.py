"""How far above their own mean a user would rate an item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats, Ints, padded_rows
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories
from ddcf_core.scores.parts import Part, Product, Table
from ddcf_core.signals.base import Batch, Signal, Term
from ddcf_core.sparse import weighted_sums


@dataclass(frozen=True)
class Taste(Signal):
    name = "taste"
    terms: ClassVar = {"taste": Term(0.3)}

    factors: Floats  # [M, r]

    def note(self, model: Model, histories: Histories) -> Sequence[Floats]:
        return list(weighted_sums(histories.starts, histories.items, _inputs(model, histories), self.factors))

    @cached_property
    def _table(self) -> Table:
        return Table(self.factors)

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        yield Product(weights * np.array(batch.notes(self.name)), self._table)

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats:
        history = batch.profiles[0].rated.as_histories()
        inputs = weights * _inputs(batch.model, history)[tried, None]
        return inputs * self.factors[history.items[tried]] @ padded_rows(self.factors, listed).T


def _inputs(model: Model, histories: Histories) -> Floats:
    recencies, deviations = model.recencies(histories), histories.deviations(model.scoring.mean_strength)
    return deviations * recencies / histories.norms(recencies) ** 0.5
