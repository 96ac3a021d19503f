"""The two encoders at inference: the NumPy twins of `training.ddcf.networks`, at their posterior means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import tailored, weighted_sums
from ddcf_core.model.tables import Encoder, Model
from ddcf_core.records.histories import Histories, starts_of


class Rated(NamedTuple):
    """One user's ratings, newest first, weighted for scoring."""

    items: Ints
    strengths: Floats
    ago: Ints
    verdicts: Ints
    weights: Floats  # strength × recency
    norm: float  # of the recencies alone, so that low ratings stay low after normalising

    def as_histories(self) -> Histories:
        return Histories(starts_of([len(self.items)]), self.items, self.strengths, self.ago, self.verdicts)


def activate(hidden: Floats) -> Floats:
    """SiLU, written with tanh so that it cannot overflow."""
    half = hidden * np.float32(0.5)
    return np.asarray(half + half * np.tanh(half))


def encode(encoder: Encoder, starts: Ints, items: Ints, inputs: Floats) -> Floats:
    hidden = weighted_sums(starts, items, inputs, encoder.embeddings) + encoder.hidden_bias
    return activate(hidden) @ encoder.output + encoder.output_bias


def infer_intents(model: Model, histories: Histories) -> Floats:
    """γ [users, K] (Equation 5). It sees which items were rated and when, not how well."""
    inputs = model.recencies(histories) * (histories.strengths >= model.scoring.intent_floor)
    inputs /= histories.norms(inputs)
    logits = encode(model.tables.intent, histories.starts, histories.items, inputs)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def tailor(model: Model, users: Sequence[Rated], channels: Sequence[int]) -> tuple[Ints, Ints, Floats]:
    """The tailored inputs R_il (Section 3.3), one sparse row per pair of user and channel."""
    starts = starts_of([len(user.items) for user in users])
    items = np.concatenate([user.items for user in users])
    weights = np.concatenate([user.weights for user in users])
    norms = np.array([user.norm for user in users], np.float32)
    phi, context = model.tables.phi, model.scoring.context
    return starts, items, tailored(starts, items, weights, np.array(channels, np.int32), norms, phi, context)


def embed(model: Model, users: Sequence[Rated], channels: Sequence[int]) -> Floats:
    """u_il [pairs, d] (Equation 9), for each pair of user and channel."""
    return encode(model.tables.preference, *tailor(model, users, channels))


def carried(model: Model, histories: Histories) -> Floats:
    """What the latest items add to the u of every channel [users, d]."""
    latest, weights = histories.latest(model.scoring.latest_half_life)
    return weighted_sums(latest.starts, latest.items, model.scoring.carry * weights, model.tables.v)
