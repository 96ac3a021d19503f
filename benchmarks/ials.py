"""`implicit`'s alternating least squares, tuned on the validation ratings."""

from functools import cache

import numpy as np
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from ddcf_core.arrays import Floats, Ints
from ddcf_core.records.histories import Histories, recency
from training.evaluation.holdout import Holdout
from training.evaluation.splits import Split

Settings = dict[str, float]

GRID: dict[str, tuple[float, ...]] = {
    "regularization": (1, 3, 10, 30, 100, 300),
    "alpha": (1, 2, 4, 8, 16, 32, 64),
    "factors": (16, 32, 64, 128, 256),
    "power": (1, 2, 3),  # of the rating, in the confidence
}
# By time, each user's factors are solved again from a faded history, which needs its own confidence.
FADING: dict[str, tuple[float, ...]] = {"half_life": (1, 2, 4, 8, 20, 50), "boost": (1, 2, 4, 8, 16, 32)}
START = (3, 2, 2, 1, 2, 2)


def factors(split: Split, histories: Histories, settings: Settings) -> tuple[Floats, Floats]:
    """User and item factors."""

    def matrix(values: Floats) -> scipy.sparse.csr_matrix:
        return scipy.sparse.csr_matrix(split.dataset.matrix(histories, values), copy=True)

    confidence = histories.strengths ** settings["power"]
    own = {name: settings[name] for name in ("regularization", "alpha", "factors")}
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(**own, iterations=12, random_state=split.seed)
        als.fit(matrix(confidence), False)
        if not split.by_time:
            return als.user_factors, als.item_factors
        faded = settings["boost"] * confidence * recency(histories.ago, settings["half_life"])
        return als.recalculate_user(np.arange(len(histories)), matrix(faded)), als.item_factors


def best_settings(split: Split) -> Settings:
    """Climb the grid until no neighbouring setting is better on validation."""
    grid = GRID | FADING if split.by_time else GRID

    def settings(point: tuple[int, ...]) -> Settings:
        return {name: values[at] for (name, values), at in zip(grid.items(), point, strict=True)}

    @cache
    def quality(point: tuple[int, ...]) -> float:
        return split.validation.ndcg(lists(split.validation, *factors(split, split.train, settings(point))))

    point, sizes = np.array(START[: len(grid)]), [len(values) for values in grid.values()]
    axes = np.eye(len(grid), dtype=int)
    # Confidence and regularisation pull against each other, so they also move together.
    moves = [sign * move for move in (*axes, axes[0] + axes[1]) for sign in (1, -1)]
    improved = True
    while improved:
        improved = False
        for move in moves:
            while all(0 <= at < size for at, size in zip(point + move, sizes, strict=True)) and (
                quality(tuple(point + move)) > quality(tuple(point))
            ):
                point, improved = point + move, True
    return settings(tuple(point))


def tuned_factors(split: Split) -> tuple[Floats, Floats]:
    return factors(split, split.known, best_settings(split))


def lists(holdout: Holdout, users: Floats, items: Floats) -> Ints:
    return holdout.lists_by(lambda rows: users[holdout.users[rows]] @ items.T)
