"""`implicit`'s alternating least squares, tuned on the validation ratings."""

from functools import cache

import numpy as np
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories
from training.evaluation.holdout import Holdout
from training.evaluation.splits import Split

GRID: dict[str, tuple[float, ...]] = {
    "regularization": (1, 3, 10, 30, 100, 300),
    "alpha": (1, 2, 4, 8, 16, 32, 64),
    "factors": (16, 32, 64, 128, 256),
    "power": (1, 2, 3),  # of the rating, in the confidence
}
START = (3, 2, 2, 1)


def tuned_factors(split: Split) -> tuple[Floats, Floats]:
    """User and item factors, after climbing the grid until no neighbouring setting is better."""

    def fit(point: tuple[int, ...], histories: Histories) -> tuple[Floats, Floats]:
        settings = {name: values[at] for (name, values), at in zip(GRID.items(), point, strict=True)}
        confidence = histories.strengths ** settings.pop("power")
        with threadpool_limits(1, "blas"):
            als = AlternatingLeastSquares(**settings, iterations=12, random_state=split.seed)
            als.fit(scipy.sparse.csr_matrix(split.dataset.matrix(histories, confidence), copy=True), False)
        return als.user_factors, als.item_factors

    @cache
    def quality(point: tuple[int, ...]) -> float:
        return split.validation.ndcg(lists(split.validation, *fit(point, split.train)))

    point, sizes = np.array(START), [len(values) for values in GRID.values()]
    axes = np.eye(len(GRID), dtype=int)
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
    return fit(tuple(point), split.known)


def lists(holdout: Holdout, users: Floats, items: Floats) -> Ints:
    return holdout.lists_by(lambda rows: users[holdout.users[rows]] @ items.T)
