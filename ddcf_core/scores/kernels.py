"""The inner loops of the parts of a score."""

import threading
from typing import Any

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import FLOATS, INDICES, MATRIX, SCORES, STARTS, helper, kernel

SHEET = types.Array(types.float32, 2, "C")
BY_COLUMN = types.Array(types.float32, 2, "F", readonly=True)
TIMES = types.Array(types.float64, 1, "C", readonly=True)
ITEM_ROWS, WEIGHT_ROWS = types.Tuple([STARTS, INDICES]), types.Tuple([STARTS, FLOATS])
LINKS = types.Tuple([STARTS, INDICES, FLOATS])

Links = tuple[Ints, Ints, Floats]  # Sparse rows: the starts, targets and strengths.

_thread = threading.local()


def scratch(size: int) -> Floats:
    """Two rows of at least so many zeros, which every kernel leaves as it found them."""
    zeros: Floats | None = getattr(_thread, "zeros", None)
    if zeros is None or zeros.shape[1] < size:
        zeros = _thread.zeros = np.zeros((2, size + size // 8), np.float32)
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


@kernel(SHEET, TIMES, TIMES, FLOATS)
def add_steps(scores: Floats, levels: Floats, bars: Floats, gains: Floats) -> None:
    for user in range(len(scores)):
        own, bar, gain = scores[user], bars[user], gains[user]
        for column in range(len(own)):
            own[column] += gain if levels[column] > bar else np.float32(0)


@kernel(SCORES, INDICES, INDICES, FLOATS, SHEET)
def add_sparse(scores: Floats, items: Ints, raised: Ints, values: Floats, zeros: Floats) -> None:
    """Add to the scores of some items the values of any that are among the raised."""
    found = zeros[0]
    for entry in range(len(raised)):
        found[np.uint32(raised[entry])] += values[entry]
    for column in range(len(items)):
        scores[column] += found[items[column]]
    for entry in range(len(raised)):
        found[np.uint32(raised[entry])] = 0


@helper
def link_score(total: Any, squares: Any, sum_weight: Any, peak_weight: Any) -> Any:
    """`sum_weight · √(Σx)⁺ + peak_weight · ⁴√(Σx²)`, over the links x that reach an item."""
    return sum_weight * np.sqrt(total * (total > 0)) + peak_weight * np.sqrt(np.sqrt(squares))


@helper
def _follow(items: Ints, weights: Floats, links: Links, sums: Floats, squares: Floats, reached: Any) -> int:
    """Sum up the links from the weighted items. With `reached`, note their targets, and count those."""
    (starts, targets, strengths), count = links, 0
    for position in range(len(weights)):
        item, weight = items[position], weights[position]
        if weight and item + 1 < len(starts):
            linked, strength = targets[starts[item] : starts[item + 1]], strengths[starts[item] :]
            for link in range(len(linked)):
                target = np.uint32(linked[link])  # Unsigned, or each access checks for a negative index.
                evidence = weight * strength[link]
                if reached is not None:
                    reached[count] = target
                    count += squares[target] == 0
                sums[target] += evidence
                squares[target] += evidence * evidence
    return count


@kernel(SHEET, ITEM_ROWS, WEIGHT_ROWS, LINKS, MATRIX, types.int64, types.int64, SHEET)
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
    sums, squares = zeros[0, first:end], zeros[1, first:end]
    for user in range(len(scores)):
        own = weights[weight_starts[user] : weight_starts[user + 1]]
        _follow(items[item_starts[user] :], own, links, zeros[0], zeros[1], None)
        row, by_sum, by_peak = scores[user, first:end], gains[user, 0], gains[user, 1]
        for item in range(len(row)):
            row[item] += link_score(sums[item], squares[item], by_sum, by_peak)
            sums[item] = squares[item] = 0


@kernel(INDICES, FLOATS, LINKS, FLOATS, SHEET)
def linked(items: Ints, weights: Floats, links: Links, gains: Floats, zeros: Floats) -> tuple[Ints, Floats]:
    """The items that one user's links reach, and the `link_score` of each."""
    starts, by_sum, by_peak, most = links[0], gains[0], gains[1], 0
    for item in items[: len(weights)]:
        most += starts[item + 1] - starts[item] if item + 1 < len(starts) else 0
    reached, sums, squares = np.empty(most + 1, np.int32), zeros[0], zeros[1]
    count = _follow(items, weights, links, sums, squares, reached)
    values, own_squares = np.empty(count, np.float32), np.empty(count, np.float32)
    for entry in range(count):
        target = np.uint32(reached[entry])
        values[entry], own_squares[entry] = sums[target], squares[target]
        sums[target] = squares[target] = 0
    for entry in range(count):
        values[entry] = link_score(values[entry], own_squares[entry], by_sum, by_peak)
    return reached[:count], values
