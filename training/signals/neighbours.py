"""Neighbours, from EASE (Steck, 2019)."""

import math

import numba
import numpy as np
import scipy.linalg
import scipy.sparse

from ddcf_core.arrays import Floats, Ints
from ddcf_core.records.histories import Histories
from ddcf_core.signals.links import Neighbours
from training.signals import Lesson

MOST_SOLVED = 16_000  # EASE takes cubic time, so only the most rated items get neighbours.
CELLS_PER_RATING = 1200  # It also takes square memory, which a few ratings of many items do not repay.
BLOCK = 256


def learn(lesson: Lesson) -> Neighbours | None:
    """Each item's strongest EASE weights, of either sign."""
    dataset, histories = lesson.dataset, lesson.histories
    if not lesson.links:
        return None
    size = min(MOST_SOLVED, math.isqrt(CELLS_PER_RATING * len(histories.items)))
    weights = ease(gram(dataset.matrix(histories, histories.strengths), size), ridge_for(histories))
    count = min(lesson.links, len(weights))
    blocks = (np.abs(weights[first : first + BLOCK]) for first in range(0, len(weights), BLOCK))
    targets = np.concatenate([np.sort(np.argpartition(block, -count)[:, -count:]) for block in blocks])
    starts = count * np.minimum(np.arange(len(dataset.item_ids) + 1), len(weights))
    strengths = np.take_along_axis(weights, targets, 1)
    return Neighbours(starts, targets.astype(np.int32).ravel(), strengths.ravel())


def gram(matrix: scipy.sparse.csr_array, size: int) -> Floats:
    """The lower triangle of XᵀX for the first `size` items."""
    rows = matrix[:, :size].tocsr(copy=True)
    rows.sort_indices()
    columns = rows.tocsc()
    product = np.zeros((rows.shape[1], rows.shape[1]), np.float32)
    # Unsigned, or each access checks for a negative index.
    items, users = rows.indices.astype(np.uint32), columns.indices.astype(np.uint32)
    _accumulate(product, rows.indptr, items, columns.indptr, users, rows.data, columns.data)
    return product


def ease(lower_gram: Floats, ridge: float) -> Floats:
    """The weights B [items, items], from source to target, computed in the Gram matrix's own memory."""
    lower_gram[np.diag_indices_from(lower_gram)] += ridge
    # Transposed, the array is in LAPACK's order and is not copied.
    factor, _ = scipy.linalg.lapack.spotrf(lower_gram.T, overwrite_a=True)
    inverse: Floats = scipy.linalg.lapack.spotri(factor, overwrite_c=True)[0].T
    diagonal = inverse.diagonal().copy()
    for first in range(0, len(inverse), 256):
        inverse[first : first + 256, first:] += inverse[first:, first : first + 256].T.copy()
    inverse /= -diagonal
    np.fill_diagonal(inverse, 0)
    return inverse


def ridge_for(histories: Histories) -> float:
    """Lower than is best for EASE alone: beside the networks, the links need only the sharp part."""
    return float(70 * max(len(histories.items) / 250_000, 1) ** 0.5)


@numba.njit(cache=True, nogil=True)
def _accumulate(
    product: Floats,
    user_starts: Ints,
    items: Ints,
    item_starts: Ints,
    users: Ints,
    by_user: Floats,
    by_item: Floats,
) -> None:
    """SciPy's sparse product is several times slower, as it also finds which entries are not zero."""
    for item in range(len(product)):
        row = product[item]
        for rating in range(item_starts[item], item_starts[item + 1]):
            user, value = users[rating], by_item[rating]
            for other in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
                if items[other] > item:
                    break
                row[items[other]] += value * by_user[other]
