"""What is picked on validation data: the half-life of a rating, and the blend of the score's terms."""

import numpy as np
import scipy.optimize
import scipy.special

from ddcf_core.arrays import Floats, Ints
from ddcf_core.lists.scoring import personal_scores
from ddcf_core.model.tables import Blend, Model
from training.evaluation.holdout import BLOCK, Holdout
from training.evaluation.metrics import hits

HALF_LIVES = (None, 50.0, 20.0, 8.0, 4.0, 2.0)
USUAL_HALF_LIFE = 8.0  # stands in until one is picked
CANDIDATES = 80

# Where the fit starts, and what it falls back on as validation data runs out.
USUAL_BLEND = Blend(
    preference=0.45, taste=0.3, neighbours=4.5, peak=3.5, sequels=8.0, popularity=-0.15, approval=0.0
)
PULL = 10.0  # towards the usual blend, in held-out likes


def tuned(model: Model, holdout: Holdout, by_time: bool, fit: bool) -> Model:
    model = with_scoring(model, blend=usual_blend(model))
    if holdout and by_time:
        model = with_scoring(model, half_life=pick_half_life(model, holdout))
    return with_scoring(model, blend=fit_blend(model, holdout)) if holdout and fit else model


def usual_blend(model: Model) -> Blend:
    """The usual weights of the terms that this model has."""
    tables = model.tables
    absent = {
        "taste": not tables.taste.size,
        "sequels": not tables.sequels.targets.size,
        **dict.fromkeys(["neighbours", "peak", "popularity"], not tables.neighbours.targets.size),
    }
    return USUAL_BLEND._replace(**{term: 0.0 for term, missing in absent.items() if missing})


def with_scoring(model: Model, **constants: object) -> Model:
    return model.described(scoring=model.manifest.scoring.model_copy(update=constants))


def pick_half_life(model: Model, holdout: Holdout) -> float | None:
    """The one under which the latest ratings are predicted best. On a tie, time is ignored."""
    return max(HALF_LIVES, key=lambda life: holdout.ndcg(holdout.lists(with_scoring(model, half_life=life))))


def fit_blend(model: Model, holdout: Holdout) -> Blend:
    """Make held-out likes as probable as can be, under a softmax over each user's leading candidates."""
    usual = model.manifest.scoring.blend
    candidates = holdout.lists(model, CANDIDATES)
    terms = _terms(model, holdout, candidates)
    terms -= terms.mean(axis=1, keepdims=True)
    spread = terms.std(axis=(0, 1)) + 1e-9
    if not np.isfinite(spread).all():
        return usual
    terms, start = terms / spread, np.array(usual) * spread
    # Between counting each user once and each like once.
    wanted = hits(candidates, holdout.wanted) / np.sqrt(holdout.wanted.lengths)[:, None]
    absent = np.where(candidates < 0, -1e4, 0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = scipy.special.log_softmax(terms @ weights + absent, axis=1)
        excess = np.exp(log_odds) * wanted.sum(axis=1, keepdims=True) - wanted
        value = PULL / 2 * np.square(weights - start).sum() - (wanted * log_odds).sum()
        return value, np.einsum("uc,uct->t", excess, terms) + PULL * (weights - start)

    # A personal term may fade, but never count against an item.
    bounds = [(0.1 * start[0], None), *[(0, None)] * 4, (None, None), (None, None)]
    return Blend(*(scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x / spread).tolist())


def _terms(model: Model, holdout: Holdout, candidates: Ints) -> Floats:
    """The score's terms [users, candidates, terms]. It is linear in the blend, so unit blends give them."""
    profiles = holdout.profiles(model)
    terms = np.zeros((*candidates.shape, len(Blend._fields)))
    for term, unit in enumerate(np.eye(len(Blend._fields)).tolist()):
        alone = with_scoring(model, blend=Blend(*unit))
        for first in range(0, len(profiles), BLOCK):
            block = profiles[first : first + BLOCK]
            scores = personal_scores(alone, block, [None] * len(block))
            terms[first : first + BLOCK, :, term] = np.take_along_axis(
                scores, candidates[first : first + BLOCK], 1
            )
    return terms
