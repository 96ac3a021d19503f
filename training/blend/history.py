"""What is picked on each user's held-out ratings: how fast a history fades, and the first blend."""

import numpy as np

from ddcf_core.model.tables import Blend, Model
from training.blend.softmax import ABSENT, Choices, fitted, terms_of
from training.evaluation.holdout import Holdout
from training.evaluation.metrics import hits

HALF_LIVES = (None, 50.0, 20.0, 8.0, 4.0, 2.0)
NEAR_TIE = 0.003  # Of NDCG@10: well within the noise of 3,000 users.
CANDIDATES = 80
PULL = 10.0  # towards the usual blend, in held-out likes


def tuned(model: Model, holdout: Holdout, by_time: bool, fit: bool) -> Model:
    model = with_usual_weights(model.with_scoring(blend={}))
    if holdout and by_time:
        model = model.with_scoring(half_life=pick_half_life(model, holdout))
    if holdout and fit:
        model = model.with_scoring(blend=model.scoring.blend | fit_blend(model, holdout))
    return model


def with_usual_weights(model: Model) -> Model:
    """Blends of this model's own terms. Those that have no weight yet get their usual one."""
    terms, scoring = terms_of(model), model.scoring
    blend = {name: scoring.blend.get(name, term.usual) for name, term in terms.items()}
    usual = {name: term.strangers for name, term in terms.items() if term.strangers is not None}
    return model.with_scoring(
        blend=blend,
        replayed=scoring.replayed and {name: scoring.replayed.get(name, blend[name]) for name in terms},
        strangers={name: scoring.strangers.get(name, usual[name]) for name in usual},
    )


def pick_half_life(model: Model, holdout: Holdout) -> float | None:
    """The longest of those that predict the latest ratings best, so that rounding decides no near tie."""
    found = {life: holdout.ndcg(holdout.lists(model.with_scoring(half_life=life))) for life in HALF_LIVES}
    return next(life for life, ndcg in found.items() if ndcg >= (1 - NEAR_TIE) * max(found.values()))


def fit_blend(model: Model, holdout: Holdout) -> Blend:
    """On each user's leading candidates."""
    scene, known, candidates = model.scene, terms_of(model), holdout.lists(model, CANDIDATES)
    signals = [signal for signal in scene.signals if all(t.fitted == "always" for t in signal.terms.values())]
    pairs = zip(holdout.profiles(model), candidates, strict=True)
    terms = np.array([scene.terms(signals, profile)[:, own].T for profile, own in pairs], float)
    # Between counting each user once and each like once.
    wanted = hits(candidates, holdout.wanted) / np.sqrt(holdout.wanted.lengths)[:, None]
    start = {name: model.scoring.blend[name] for signal in signals for name in signal.terms}
    return fitted(Choices(terms, np.where(candidates < 0, ABSENT, 0), wanted), start, known, PULL)
