"""Links between the items of a basket: an order or, where there are none, one user's visit."""

import numpy as np
from scipy.sparse import csr_array

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.tables import Together
from ddcf_core.records.events import Log
from ddcf_core.records.times import DAY
from training.dataset import Dataset
from training.logs import interested, rated, without_guests
from training.signals.neighbours import BLOCK, ease, gram

ENOUGH_LINES = 2000  # of orders, for visits not to be needed
PLENTY_OF_LINES = 20_000
MOST_LINES = 2_000_000  # Only the newest count.
PAUSE = 3600  # Seconds of silence that end a visit.
LARGEST_ORDER = 200  # Larger ones are cut up, as their cost is quadratic,
LARGEST_VISIT = 20  # and a long visit's end has little to do with its start.
MOST_SOLVED = 4096  # items
LINKS, RIDGE = 300, 40.0
DAMPING = 0.25  # The power of a target's count that divides its links, so that best sellers do not crowd in.
LEAST_CREDIT = 0.3  # Less is one chance meeting in a large basket.

Links = tuple[Ints, Ints, Floats]  # sources, targets, strengths


def learn(dataset: Dataset) -> Together | None:
    """EASE (Steck, 2019) on baskets. Rarer items than it can solve get their shrunk co-occurrence."""
    baskets = baskets_of(dataset)
    if baskets.nnz < min(len(dataset.histories.items) / 10, PLENTY_OF_LINES):
        return None  # Whole histories say more.
    sizes = np.diff(baskets.indptr)
    weights = 4 ** np.linspace(0, 1, len(sizes)) * sizes**-0.25  # New and small baskets say more.
    baskets.data[:] = np.sqrt(weights / weights.mean()).repeat(sizes)
    counts = np.bincount(baskets.indices, baskets.data**2, baskets.shape[1])
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    baskets, counts = baskets[:, order], counts[order]

    # What chance alone would bring together is taken off, or everything would go with the best sellers.
    chance, products = (counts / np.sqrt(len(sizes))).astype(np.float32), gram(baskets, MOST_SOLVED)
    products -= np.tril(np.outer(chance[:MOST_SOLVED], chance[:MOST_SOLVED]))
    solved, by_item = ease(products, RIDGE), baskets.T.tocsr()
    damping = ((counts + 5) / (counts[0] + 5)) ** -DAMPING
    damping *= 1 - 2 / (np.diff(by_item.indptr) + 1)  # Nothing links to an item that was taken once.
    # EASE shares the credit for an item out among the others of its basket. So must co-occurrence.
    credits = csr_array(
        (baskets.data * (sizes**-0.5).repeat(sizes), baskets.indices, baskets.indptr), baskets.shape
    )
    usual = baskets.multiply(credits).sum(axis=0) / len(sizes)
    unsolved, parts = credits[:, len(solved) :], []
    for first in range(0, len(order), BLOCK):
        is_solved, own = first < len(solved), slice(first, first + BLOCK)
        shared = (by_item[own] @ (unsolved if is_solved else credits)).tocoo()
        rows, columns = shared.row + first, shared.col + len(solved) * is_solved
        excess = shared.data - counts[rows] * usual[columns]
        kept = (rows != columns) & (excess > LEAST_CREDIT)
        found = [(rows[kept], columns[kept], excess[kept] / (counts[rows[kept]] + RIDGE))]
        rows, columns, strengths = _joined([*found, _strongest_of(solved[own], first)])
        parts.append(_strongest(rows, columns, strengths * damping[columns]))
    rows, columns, strengths = _joined(parts)
    links = csr_array(
        (strengths, (order[rows], order[columns])), (len(dataset.log.item_ids),) * 2, np.float32
    )
    links.eliminate_zeros()
    return Together(links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data)


def baskets_of(dataset: Dataset) -> csr_array:
    """Ones [baskets, items], oldest first. Each has at least two items."""
    log = dataset.log
    rows = np.flatnonzero(interested(log) & ~(rated(log) & dataset.scale.is_low(log.amounts)))
    if len(rows) > MOST_LINES:
        rows = rows[np.argpartition(log.lasts[rows], -MOST_LINES)[-MOST_LINES:]]
    log = log.take(np.random.default_rng(0).permutation(rows))  # So that a basket is cut up at random.

    keys = np.zeros(len(log), np.uint32) if log.orders is None else log.orders
    lines = log.take(keys > 0)
    columns = np.array([keys[keys > 0], lines.users, lines.lasts // DAY], np.int64)
    order = np.lexsort(columns)
    begins = abs(np.diff(columns[:, order], prepend=-2)).sum(axis=0) > 0
    orders = _matrix(lines.take(order), begins, LARGEST_ORDER)
    if orders.nnz >= ENOUGH_LINES or not dataset.ordered:
        return orders
    own = without_guests(log)
    own = own.take(np.lexsort((own.lasts, own.users)))
    begins = (np.diff(own.users, prepend=-1) != 0) | (np.diff(own.lasts, prepend=0) > PAUSE)
    visits = _matrix(own, begins, LARGEST_VISIT)
    return visits if visits.nnz > 2 * orders.nnz else orders


def _matrix(lines: Log, begins: Mask, largest: int) -> csr_array:
    """The baskets that begin at those lines."""
    places = np.arange(len(lines)) - np.maximum.accumulate(np.arange(len(lines)) * begins)
    begins = places % largest == 0
    shape = max(int(begins.sum()), 1), len(lines.item_ids)
    baskets = csr_array((np.ones(len(lines), np.float32), (np.cumsum(begins) - 1, lines.items)), shape)
    baskets.data[:] = 1
    order = np.argsort(lines.lasts[begins], kind="stable")
    return baskets[order[np.diff(baskets.indptr)[order] > 1]]


def _joined(parts: list[Links]) -> Links:
    sources, targets, strengths = map(np.concatenate, zip(*parts, strict=True))
    return sources, targets, strengths


def _strongest_of(weights: Floats, first: int) -> Links:
    """Each dense row's strongest links, of either sign."""
    count = min(LINKS, weights.shape[1])
    targets = np.argpartition(np.abs(weights), -count)[:, -count:]
    sources = np.arange(first, first + len(weights)).repeat(count)
    return sources, targets.ravel(), np.take_along_axis(weights, targets, 1).ravel()


def _strongest(sources: Ints, targets: Ints, strengths: Floats) -> Links:
    order = np.lexsort((-np.abs(strengths), sources))
    kept = order[np.arange(len(order)) - np.searchsorted(sources[order], sources[order]) < LINKS]
    return sources[kept], targets[kept], strengths[kept]
