"""The inner loops of the parts of a score."""

import threading
from typing import Any

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import DOUBLES, FLOATS, INDICES, MATRIX, SCORES, STARTS, helper, kernel
from ddcf_core.scores.instructions import add_with_square, prefetch

SHEET = types.Array(types.float32, 2, "C")
BY_COLUMN = types.Array(types.float32, 2, "F", readonly=True)
ITEM_ROWS, WEIGHT_ROWS = types.Tuple([STARTS, INDICES]), types.Tuple([STARTS, FLOATS])
LINKS = types.Tuple([STARTS, INDICES, FLOATS])

Links = tuple[Ints, Ints, Floats]  # Sparse rows: the starts, targets and strengths.

AHEAD = 2  # rows, which are fetched while earlier ones are read
LINE = 16  # numbers in a line of the cache

_thread = threading.local()


def scratch(size: int) -> Floats:
    """A pair of zeros for each of so many items. Every kernel leaves them as it found them."""
    zeros: Floats | None = getattr(_thread, "zeros", None)
    if zeros is None or len(zeros) < 2 * size:
        zeros = _thread.zeros = np.zeros(4 * size, np.float32)
    return zeros


@helper
def dot(one: Floats, other: Floats) -> Any:
    total = np.float32(0)
    for column in range(len(one)):
        total += one[column] * other[column]
    return total


@kernel(SCORES, INDICES, FLOATS, [MATRIX, BY_COLUMN], INDICES, FLOATS)
def add_products(scores: Floats, items: Ints, user: Floats, rows: Floats, places: Ints, rest: Floats) -> None:
    """The arguments after `user` are those of a `Table`."""
    otherwise = dot(user, rest)
    for column, item in enumerate(items):
        row = np.searchsorted(places, item) if len(places) else np.int64(item)
        has_row = row < len(rows) and (not len(places) or places[row] == item)
        scores[column] += dot(user, rows[row]) if has_row else otherwise


@kernel(SHEET, DOUBLES, DOUBLES, FLOATS)
def add_steps(scores: Floats, levels: Floats, bars: Floats, gains: Floats) -> None:
    for user in range(len(scores)):
        own, bar, gain = scores[user], bars[user], gains[user]
        for column in range(len(own)):
            own[column] += gain if levels[column] > bar else np.float32(0)


@kernel(SCORES, INDICES, INDICES, FLOATS, SCORES)
def add_sparse(scores: Floats, items: Ints, raised: Ints, values: Floats, zeros: Floats) -> None:
    """Add to the scores of some items the values of any that are among the raised."""
    for entry in range(len(raised)):
        zeros[np.uint32(2 * raised[entry])] += values[entry]
    for column in range(len(items)):
        scores[column] += zeros[2 * items[column]]
    for entry in range(len(raised)):
        zeros[np.uint32(2 * raised[entry])] = 0


@helper
def link_score(total: Any, squares: Any, sum_weight: Any, peak_weight: Any) -> Any:
    """`sum_weight · √(Σx)⁺ + peak_weight · ⁴√(Σx²)`, over the links x that reach an item."""
    return sum_weight * np.sqrt(total * (total > 0)) + peak_weight * np.sqrt(np.sqrt(squares))


@helper
def _row(starts: Ints, item: Any) -> tuple[int, int]:
    """Where the item's links start and end. Items past the last row have none."""
    return starts[min(item, len(starts) - 1)], starts[min(item + 1, len(starts) - 1)]


@helper
def _follow(items: Ints, weights: Floats, links: Links, pairs: Floats, reached: Any) -> int:
    """Add the links from the weighted items to each target's sum and squares, which lie side by side.

    With `reached`, note the targets there, and count them.
    """
    (starts, targets, strengths), count = links, 0
    for position in range(len(weights)):
        if position + AHEAD < len(weights):
            first, end = _row(starts, items[position + AHEAD])
            for link in range(first, end, LINE):
                prefetch(targets, link)
                prefetch(strengths, link)
        weight, (first, end) = weights[position], _row(starts, items[position])
        # Unsigned, or each access checks for a negative index. A slice would count references.
        for at in range(np.uint64(first), np.uint64(end if weight else first)):
            if reached is not None:
                reached[np.uint64(count)] = targets[at]
                count += pairs[np.uint32(2 * targets[at] + 1)] == 0
            add_with_square(pairs, 2 * np.int64(targets[at]), weight * strengths[at])
    return count


@helper
def _add_link_scores(scores: Floats, pairs: Floats, gains: Floats) -> None:
    """Leaves the pairs zero."""
    by_sum, by_peak = gains[0], gains[1]
    for item in range(len(scores) if by_peak else 0):
        scores[item] += link_score(pairs[2 * item], pairs[2 * item + 1], by_sum, by_peak)
        pairs[2 * item] = pairs[2 * item + 1] = 0
    for item in range(0 if by_peak else len(scores)):  # One root, not three.
        scores[item] += by_sum * np.sqrt(max(pairs[2 * item], np.float32(0)))
        pairs[2 * item] = pairs[2 * item + 1] = 0


@kernel(SHEET, ITEM_ROWS, WEIGHT_ROWS, LINKS, MATRIX, types.int64, types.int64, SCORES)
def add_links(
    scores: Floats,
    sources: tuple[Ints, Ints],
    weighted: tuple[Ints, Floats],
    links: Links,
    gains: Floats,
    first: int,
    end: int,
    zeros: Floats,
) -> None:
    """Add each user's `link_score` of every item. All targets lie from `first` to before `end`."""
    (item_starts, items), (weight_starts, weights) = sources, weighted
    pairs = zeros[2 * first : 2 * end]
    for user in range(len(scores)):
        own = weights[weight_starts[user] : weight_starts[user + 1]]
        _follow(items[item_starts[user] :], own, links, zeros, None)
        _add_link_scores(scores[user, first:end], pairs, gains[user])


@kernel(INDICES, FLOATS, LINKS, FLOATS, SCORES)
def linked(items: Ints, weights: Floats, links: Links, gains: Floats, zeros: Floats) -> tuple[Ints, Floats]:
    """The items that one user's links reach, and the `link_score` of each."""
    starts, most = links[0], 0
    for item in items[: len(weights)]:
        most += _row(starts, item)[1] - _row(starts, item)[0]
    reached = np.empty(most + 1, np.int32)
    reached = reached[: _follow(items, weights, links, zeros, reached)]
    values, pairs = np.zeros(len(reached), np.float32), np.empty(2 * len(reached), np.float32)
    own, all_ = pairs.view(np.int64), zeros.view(np.int64)
    for entry, target in enumerate(reached):
        own[entry], all_[np.uint32(target)] = all_[np.uint32(target)], 0
    _add_link_scores(values, pairs, gains)
    return reached, values
