"""Item → item links: neighbours from EASE (Steck, 2019), and sequels from the order of ratings."""

from itertools import pairwise

import numba
import numpy as np
import scipy.linalg
import scipy.sparse

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories, starts_of
from ddcf_core.model.tables import Links
from training.dataset import Dataset, shuffled

MOST_SOLVED = 16_000  # EASE takes cubic time, so only the most rated items get neighbours.
SEQUEL_WINDOW = 20
SEQUEL_HALF_LIFE = 5
BLOCK = 1024


def no_links(items: int) -> Links:
    return Links(np.zeros(items + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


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


def usual_count(dataset: Dataset) -> int:
    """Links per item. Each costs time in every request, and well-trained networks need few."""
    return min(max(20_000 * len(dataset.item_ids) // len(dataset.histories.items), 100), 300)


def ridge_for(histories: Histories) -> float:
    """Lower than is best for EASE alone: beside the networks, the links need only the sharp part."""
    return float(70 * max(len(histories.items) / 250_000, 1) ** 0.5)


def neighbours(dataset: Dataset, histories: Histories, count: int) -> Links:
    """Each item's strongest EASE weights, of either sign."""
    weights = ease(gram(dataset.matrix(histories, histories.strengths), MOST_SOLVED), ridge_for(histories))
    count = min(count, len(weights))
    blocks = (np.abs(weights[first : first + BLOCK]) for first in range(0, len(weights), BLOCK))
    targets = np.concatenate([np.sort(np.argpartition(block, -count)[:, -count:]) for block in blocks])
    starts = count * np.minimum(np.arange(len(dataset.item_ids) + 1), len(weights))
    return Links(starts, targets.astype(np.int32).ravel(), np.take_along_axis(weights, targets, 1).ravel())


def sequels(dataset: Dataset, histories: Histories, count: int, rng: np.random.Generator) -> Links:
    """For each item, those most often rated well soon after it, relative to how popular both are."""
    order = shuffled(histories, by_time=True, rng=rng)
    users, items, strengths = histories.users, histories.items[order], histories.strengths[order]
    size = len(dataset.item_ids)
    damped = (dataset.counts(histories) + 5) ** -0.5
    # A run of equal times longer than the window is a bulk load, whose order is unknown.
    moments = histories.starts[users] + histories.ago[order]
    timed = np.bincount(moments)[moments] <= SEQUEL_WINDOW
    by_item = np.flatnonzero(timed)[np.argsort(items[timed], kind="stable")]
    bounds = starts_of(np.bincount(items[timed], minlength=size))
    gaps = np.arange(1, SEQUEL_WINDOW + 1)
    targets, weights = [], []
    for item, (first, last) in enumerate(pairwise(bounds.tolist())):
        later = by_item[first:last, None] - gaps
        same_user = later >= histories.starts[users[by_item[first:last]], None]
        evidence = (strengths[later.clip(0)] * 0.5 ** (gaps / SEQUEL_HALF_LIFE))[same_user]
        followers, slots = np.unique(items[later[same_user]], return_inverse=True)
        strength = np.bincount(slots, evidence) * damped[followers] * damped[item]
        kept = np.argsort(-strength, kind="stable")[:count]
        targets.append(followers[kept])
        weights.append(strength[kept].astype(np.float32))
    return Links(starts_of([len(row) for row in targets]), np.concatenate(targets), np.concatenate(weights))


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
