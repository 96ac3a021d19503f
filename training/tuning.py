"""What is picked on validation data: EASE's ridge, the half-life of a rating, and the blend."""

from dataclasses import replace

import numpy as np
import scipy.optimize
import scipy.special

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories, recency
from ddcf_core.model import Blend, Model
from ddcf_core.scoring import personal_scores
from training.dataset import Dataset
from training.holdout import BLOCK, Holdout
from training.links import ease, gram
from training.metrics import hits

RIDGES = (30.0, 80.0, 200.0, 500.0, 1200.0, 3000.0)
HALF_LIVES = (None, 50.0, 20.0, 8.0, 4.0, 2.0)
TRIAL_ITEMS = 1200  # Trials run on the most rated items alone, which makes them quick.
CANDIDATES = 40

# Where the fit starts, and what it falls back on as validation data runs out.
USUAL_BLEND = Blend(preference=0.5, neighbours=8.0, peak=2.0, sequels=2.0, popularity=-0.25, approval=0.0)
PULL = 30.0  # towards the usual blend, in held-out likes


def pick_ridge_and_half_life(
    dataset: Dataset, train: Histories, holdout: Holdout, by_time: bool
) -> tuple[float, float | None]:
    if not holdout:
        return RIDGES[0], None
    lower = gram(dataset.matrix(train, train.strengths), TRIAL_ITEMS)
    known = holdout.known

    def quality(weights: Floats, half_life: float | None) -> float:
        inputs = dataset.matrix(known, known.strengths * recency(known.ago, half_life))[:, : len(weights)]
        rest = ((0, 0), (0, len(dataset.item_ids) - len(weights)))
        lists = holdout.lists_by(lambda rows: np.pad(inputs[rows] @ weights, rest, constant_values=-1))
        return holdout.ndcg(lists)

    solutions = {ridge: ease(lower.copy(), ridge) for ridge in RIDGES}
    half_life = max(HALF_LIVES, key=lambda life: quality(solutions[200], life)) if by_time else None
    return max(RIDGES, key=lambda ridge: quality(solutions[ridge], half_life)), half_life


def usual_blend(model: Model) -> Blend:
    """The usual weights of the terms that this model has."""
    blend = USUAL_BLEND if len(model.tables.sequels.targets) else USUAL_BLEND._replace(sequels=0.0)
    return blend if len(model.tables.neighbours.targets) else Blend()


def with_blend(model: Model, blend: Blend) -> Model:
    scoring = model.manifest.scoring.model_copy(update={"blend": blend})
    return replace(model, manifest=model.manifest.model_copy(update={"scoring": scoring}))


def fit_blend(model: Model, holdout: Holdout) -> Blend:
    """Make held-out likes as probable as can be, under a softmax over each user's leading candidates."""
    usual = usual_blend(model)
    if not holdout:
        return usual
    candidates = holdout.lists(with_blend(model, usual), CANDIDATES)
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
    bounds = [(0.1 * start[0], None), (0, None), (0, None), (0, None), (None, None), (None, None)]
    return Blend(*(scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x / spread).tolist())


def _terms(model: Model, holdout: Holdout, candidates: Ints) -> Floats:
    """Each term [users, candidates, terms] of the score. It is linear in the blend, so unit blends give them."""
    profiles = holdout.profiles(model)
    terms = np.zeros((*candidates.shape, len(Blend._fields)))
    for term, unit in enumerate(np.eye(len(Blend._fields)).tolist()):
        alone = with_blend(model, Blend(*unit))
        for first in range(0, len(profiles), BLOCK):
            block = profiles[first : first + BLOCK]
            scores = personal_scores(alone, block, [None] * len(block))
            terms[first : first + BLOCK, :, term] = np.take_along_axis(
                scores, candidates[first : first + BLOCK], 1
            )
    return terms
