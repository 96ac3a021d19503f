"""DDCF's own score (Equation 10), which steering acts on."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats, Ints, padded_rows
from ddcf_core.model.encoders import activate, carried, embed, tailor
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories
from ddcf_core.scores.parts import Common, Part, Product
from ddcf_core.signals.base import Batch, Signal, Term


class Preference(Signal):
    """u · v and the item's bias. Its arrays are the paper's tables."""

    name = "preference"
    terms: ClassVar = {"preference": Term(0.45, least=0.045)}

    def note(self, model: Model, histories: Histories) -> Sequence[Floats] | None:
        return list(carried(model, histories)) if model.scoring.carry else None

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        yield Product(weights * _embeddings(batch), batch.model.v)
        yield Common(weights, batch.model.bias)

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats:
        """With γ and the norms held fixed."""
        model, [profile], [steering] = batch.model, batch.profiles, batch.steering
        encoder = model.tables.preference
        embeddings = encoder.embeddings[profile.items]
        change = np.zeros_like(embeddings[tried])
        for channel, share in (steering or dict(profile.intents)).items():
            inputs = tailor(model, profile.rated, channel)
            hidden = inputs @ embeddings + encoder.hidden_bias
            change += share * (activate(hidden) - activate(hidden - inputs[tried, None] * embeddings[tried]))
        _, latest = profile.rated.as_histories().latest(model.scoring.latest_half_life)
        carries = model.scoring.carry * np.pad(latest, (0, len(profile.items) - len(latest)))[tried, None]
        change = change @ encoder.output + carries * model.tables.v[profile.items[tried]]
        return weights * change @ padded_rows(model.tables.v, listed).T


def _embeddings(batch: Batch) -> Floats:
    """Each user's u [users, d], averaged over their own top channels or the ones that they steer to."""
    model, profiles, steering = batch.model, batch.profiles, batch.steering
    blended = np.array([profile.blended for profile in profiles])
    pairs = [(row, *pair) for row, weights in enumerate(steering) if weights for pair in weights.items()]
    if pairs:
        rows, channels, shares = zip(*pairs, strict=True)
        mixing = np.zeros((len(profiles), len(pairs)), np.float32)
        mixing[rows, np.arange(len(pairs))] = shares
        blended[list(rows)] = 0
        blended += mixing @ embed(model, [profiles[row].rated for row in rows], channels)
    if model.scoring.carry:
        blended += batch.notes(Preference.name)
    return blended
