"""What is picked on validation data: the half-life of a rating, and the blend of the score's terms."""

import numpy as np
import scipy.optimize
import scipy.special

from ddcf_core.arrays import Floats, Ints
from ddcf_core.lists.scoring import personal_scores
from ddcf_core.model.tables import Model
from ddcf_core.signals.base import Term
from training.evaluation.holdout import BLOCK, Holdout
from training.evaluation.metrics import hits

HALF_LIVES = (None, 50.0, 20.0, 8.0, 4.0, 2.0)
USUAL_HALF_LIFE = 8.0  # stands in until one is picked
CANDIDATES = 80
PULL = 10.0  # towards the usual blend, in held-out likes


def tuned(model: Model, holdout: Holdout, by_time: bool, fit: bool) -> Model:
    model = model.with_scoring(blend={name: term.usual for name, term in terms_of(model).items()})
    if holdout and by_time:
        model = model.with_scoring(half_life=pick_half_life(model, holdout))
    return model.with_scoring(blend=fit_blend(model, holdout)) if holdout and fit else model


def terms_of(model: Model) -> dict[str, Term]:
    return {name: term for signal in model.signals for name, term in signal.terms.items()}


def pick_half_life(model: Model, holdout: Holdout) -> float | None:
    """The one under which the latest ratings are predicted best. On a tie, time is ignored."""
    return max(HALF_LIVES, key=lambda life: holdout.ndcg(holdout.lists(model.with_scoring(half_life=life))))


def fit_blend(model: Model, holdout: Holdout) -> dict[str, float]:
    """Make held-out likes as probable as can be, under a softmax over each user's leading candidates."""
    usual = model.scoring.blend
    candidates = holdout.lists(model, CANDIDATES)
    terms = _terms(model, holdout, candidates)
    terms -= terms.mean(axis=1, keepdims=True)
    spread = terms.std(axis=(0, 1)) + 1e-9
    if not np.isfinite(spread).all():
        return usual
    terms, start = terms / spread, np.array([*usual.values()]) * spread
    # Between counting each user once and each like once.
    wanted = hits(candidates, holdout.wanted) / np.sqrt(holdout.wanted.lengths)[:, None]
    absent = np.where(candidates < 0, -1e4, 0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = scipy.special.log_softmax(terms @ weights + absent, axis=1)
        excess = np.exp(log_odds) * wanted.sum(axis=1, keepdims=True) - wanted
        value = PULL / 2 * np.square(weights - start).sum() - (wanted * log_odds).sum()
        return value, np.einsum("uc,uct->t", excess, terms) + PULL * (weights - start)

    leasts = (term.least for term in terms_of(model).values())
    bounds = [(least and least * unit, None) for least, unit in zip(leasts, spread, strict=True)]
    fitted = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x / spread
    return dict(zip(usual, fitted.tolist(), strict=True))


def _terms(model: Model, holdout: Holdout, candidates: Ints) -> Floats:
    """The score's terms [users, candidates, terms]. It is linear in the blend, so unit blends give them."""
    profiles = holdout.profiles(model)
    terms = np.zeros((*candidates.shape, len(model.scoring.blend)))
    for term, name in enumerate(model.scoring.blend):
        alone = model.with_scoring(blend={name: 1.0})
        for first in range(0, len(profiles), BLOCK):
            block = profiles[first : first + BLOCK]
            scores = personal_scores(alone, block, [None] * len(block))
            terms[first : first + BLOCK, :, term] = np.take_along_axis(
                scores, candidates[first : first + BLOCK], 1
            )
    return terms
