"""The one fit behind every blend: make what users took as probable as can be, under a softmax."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load at first use, which a quick training never comes to.

from ddcf_core.arrays import Floats
from ddcf_core.model.tables import Blend, Model
from ddcf_core.signals.base import Term

ABSENT = -1e4  # The offset of a place that holds no candidate.


class Choices(NamedTuple):
    """What some users could have taken, and what they took."""

    terms: Floats  # [users, candidates, terms]
    offsets: Floats  # [users, candidates] the part of the scores that is not being fitted
    wanted: Floats  # [users, candidates] how much each counts as taken


def terms_of(model: Model) -> dict[str, Term]:
    return {name: term for signal in model.signals for name, term in signal.terms.items()}


def fitted(choices: Choices, start: Blend, known: Mapping[str, Term], pull: float) -> Blend:
    """The weights of the terms in `start`, drawn towards it with the force of `pull` choices."""
    present = (choices.offsets > ABSENT / 2)[..., None]
    means = np.mean(choices.terms, axis=1, keepdims=True, where=present | ~present.any(axis=1, keepdims=True))
    terms = (choices.terms - means) * present
    spread = np.sqrt(np.square(terms).sum(axis=(0, 1), dtype=float) / max(present.sum(), 1)) + 1e-9
    spread = np.maximum(spread, [known[name].spread for name in start])
    if not (len(terms) and np.isfinite(spread).all()):
        return start
    terms /= spread.astype(terms.dtype)
    flat, origin = terms.reshape(-1, len(start)), np.array([*start.values()]) * spread
    takes = choices.wanted.sum(axis=1, keepdims=True)

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (flat @ weights.astype(flat.dtype)).reshape(choices.offsets.shape) + choices.offsets
        log_odds = scipy.special.log_softmax(scores, axis=1)
        excess = (np.exp(log_odds.clip(-50)) * takes - choices.wanted).astype(flat.dtype)
        value = pull / 2 * np.square(weights - origin).sum() - (choices.wanted * log_odds).sum(dtype=float)
        return value, excess.ravel() @ flat + pull * (weights - origin)

    leasts = (known[name].least for name in start)
    bounds = [(least and least * unit, None) for least, unit in zip(leasts, spread, strict=True)]
    found = scipy.optimize.minimize(loss, origin, jac=True, bounds=bounds, options={"maxiter": 100}).x
    return dict(zip(start, (found / spread).tolist(), strict=True))
