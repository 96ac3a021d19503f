"""The two encoders at inference: the NumPy twins of `training.ddcf.networks`, at their posterior means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import FLOATS, INDICES, MATRIX, STARTS, kernel
from ddcf_core.model.tables import Encoder, Model
from ddcf_core.records.histories import Histories
from ddcf_core.sparse import join_rows, starts_of, weighted_sums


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
    return _finish(encoder, weighted_sums(starts, items, inputs, encoder.embeddings))


def _finish(encoder: Encoder, sums: Floats) -> Floats:
    return activate(sums + encoder.hidden_bias) @ encoder.output + encoder.output_bias


def infer_intents(model: Model, histories: Histories) -> Floats:
    """γ [users, K] (Equation 5). It sees which items were rated and when, not how well."""
    inputs = model.recencies(histories) * (histories.strengths >= model.scoring.intent_floor)
    inputs /= histories.norms(inputs)
    logits = encode(model.tables.intent, histories.starts, histories.items, inputs)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def tailor(model: Model, user: Rated, channel: int) -> Floats:
    """The tailored input R_il (Section 3.3), for each of the user's items."""
    return _tailored(user.items, user.weights, user.norm, channel, model.tables.phi, model.scoring.context)


def embed(model: Model, users: Sequence[Rated], channels: Sequence[int]) -> Floats:
    """u_il [pairs, d] (Equation 9), for each pair of user and channel."""
    items, _, _, _, weights, norms = zip(*users, strict=True)
    rows = *join_rows(items), np.concatenate(weights)
    return embed_rows(model, *rows, np.array(norms, np.float32), np.array(channels, np.int32))


def embed_rows(
    model: Model, starts: Ints, items: Ints, weights: Floats, norms: Floats, channels: Ints
) -> Floats:
    """As `embed`, for users as sparse rows. Each has as many of the channels as any other."""
    encoder, phi, context = model.tables.preference, model.tables.phi, model.scoring.context
    return _finish(
        encoder, _tailored_sums(starts, items, weights, norms, channels, phi, context, encoder.embeddings)
    )


@kernel(INDICES, FLOATS, types.float32, types.int32, MATRIX, types.float32)
def _tailored(items: Ints, weights: Floats, norm: float, channel: int, phi: Floats, context: float) -> Floats:
    """The weights through the channel's φ at unit length, with the share `context` of themselves."""
    inputs, squares = np.empty_like(weights), 0.0
    for at in range(len(items)):
        inputs[at] = weights[at] * phi[items[at], channel]
        squares += inputs[at] * inputs[at]
    own, whole = np.float32((1 - context) / max(np.sqrt(squares), 1e-12)), context / norm
    for at in range(len(items)):
        inputs[at] = own * inputs[at] + whole * weights[at]
    return inputs


@kernel(STARTS, INDICES, FLOATS, FLOATS, INDICES, MATRIX, types.float32, MATRIX)
def _tailored_sums(
    starts: Ints,
    items: Ints,
    weights: Floats,
    norms: Floats,
    channels: Ints,
    phi: Floats,
    context: float,
    table: Floats,
) -> Floats:
    """The product of the tailored inputs and a table."""
    sums = np.zeros((len(channels), table.shape[1]), np.float32)
    for pair, channel in enumerate(channels):
        user, total = pair * len(norms) // len(channels), sums[pair]
        own = items[starts[user] : starts[user + 1]]
        x = _tailored(own, weights[starts[user] : starts[user + 1]], norms[user], channel, phi, context)
        for at in range(0, len(own) - 3, 4):  # Four at a time are fetched from memory side by side.
            a, b, c, d = table[own[at]], table[own[at + 1]], table[own[at + 2]], table[own[at + 3]]
            xa, xb, xc, xd = x[at], x[at + 1], x[at + 2], x[at + 3]
            for column in range(len(total)):
                total[column] += xa * a[column] + xb * b[column] + xc * c[column] + xd * d[column]
        for at in range(len(own) // 4 * 4, len(own)):
            for column in range(len(total)):
                total[column] += x[at] * table[own[at], column]
    return sums


def carried(model: Model, histories: Histories) -> Floats:
    """What the latest items add to the u of every channel [users, d]."""
    latest, weights = histories.latest(model.scoring.latest_half_life)
    return weighted_sums(latest.starts, latest.items, model.scoring.carry * weights, model.tables.v)
