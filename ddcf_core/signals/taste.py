"""How far above their own mean a user would rate an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats, Ints, rows_of
from ddcf_core.model.kernels import weighted_sums
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories
from ddcf_core.signals.base import Batch, Signal, Term


@dataclass(frozen=True)
class Taste(Signal):
    name = "taste"
    terms: ClassVar = {"taste": Term(0.3)}

    factors: Floats  # [M, r]

    def note(self, model: Model, histories: Histories) -> Sequence[Floats]:
        return list(weighted_sums(histories.starts, histories.items, _inputs(model, histories), self.factors))

    def add_scores(self, scores: Floats, batch: Batch, weights: Floats) -> None:
        users = np.array([profile.notes[self.name] for profile in batch.profiles])
        scores[:, : len(self.factors)] += (weights * users) @ self.factors.T

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats:
        history = batch.profiles[0].rated.as_histories()
        inputs = weights * _inputs(batch.model, history)[tried, None]
        return inputs * self.factors[history.items[tried]] @ rows_of(self.factors, listed).T


def _inputs(model: Model, histories: Histories) -> Floats:
    recencies, deviations = model.recencies(histories), histories.deviations(model.scoring.mean_strength)
    return deviations * recencies / histories.norms(recencies) ** 0.5
