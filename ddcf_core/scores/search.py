"""The inner loops of the index."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.kernels import FLOATS, INDICES, MASK, MATRIX, SCORES, STARTS, helper, kernel
from ddcf_core.scores.instructions import prefetch
from ddcf_core.scores.kernels import LINE, dot

ANY = -2  # For an intent.
MOST_TRIED = 50_000  # items, which bounds the time of a search where cells tell little
RUN = 64  # Items are tried so many at a time, so that the waits for their vectors overlap.


class Layout(NamedTuple):
    """The catalogue's items, or one intent's, in cells."""

    starts: Ints  # Sparse rows: each cell's items,
    members: Ints
    falling: Floats  # and their priors, which fall along each row.
    firsts: Floats  # [cells] The first of each row again, to be read at once.
    priors: Floats  # [catalogue], as are the next two
    cells: Ints
    intents: Ints
    new_rows: Ints  # Of each item after the known ones, its row among the new, or -1.


LABELS = types.Array(types.int16, 1, "C", readonly=True)
LAYOUT = types.Tuple([STARTS, INDICES, FLOATS, FLOATS, FLOATS, LABELS, LABELS, INDICES])
PRODUCTS, RAISED = types.Tuple([MATRIX, FLOATS, MATRIX, FLOATS]), types.Tuple([INDICES, FLOATS])
WANTED = types.Tuple([MASK, INDICES, types.int64, types.int64, types.int64])


@kernel(STARTS, STARTS, STARTS)
def grouped(order: Ints, groups: Ints, starts: Ints) -> Ints:
    """The items group by group, and within each in the given order."""
    items, ends = np.empty(len(order), np.int32), starts.copy()
    for item in order:
        items[ends[groups[item]]] = item
        ends[groups[item]] += 1
    return items


@helper
def _try(items: Ints, scores: Floats, products: Any, new_rows: Ints, leaders: Ints, leads: Floats) -> None:
    """Add the items' products to their scores, and put the best among the leaders, which are in order."""
    known, to_known, new, to_new = products
    for item in items:
        for column in range(0, known.shape[1] if item < len(known) else 0, LINE):
            prefetch(known, item * known.shape[1] + column)
    for at, item in enumerate(items):
        if item < len(known):
            scores[at] += dot(known[item], to_known)
        elif len(to_new) and new_rows[item - len(known)] >= 0:
            scores[at] += dot(new[new_rows[item - len(known)]], to_new)
    for at, item in enumerate(items):
        score, place = scores[at], len(leads) - 1
        if score > leads[place]:
            while place and leads[place - 1] < score:
                leaders[place], leads[place] = leaders[place - 1], leads[place - 1]
                place -= 1
            leaders[place], leads[place] = item, score


@kernel(WANTED, LAYOUT, types.float32, FLOATS, FLOATS, PRODUCTS, RAISED, INDICES, SCORES)
def search(
    wanted: tuple[Mask, Ints, int, int, int],
    layout: tuple[Any, ...],
    pull: float,  # The weight of the priors.
    bases: Floats,  # [cells] What else a cell's items get, besides their own vector's product,
    hopes: Floats,  # and the most that this is likely to come to with the product.
    products: tuple[Floats, ...],  # The known items' vectors and the user's, then the same for new items.
    linked: tuple[Ints, Floats],
    apart: Ints,  # They are proposed whatever they may score.
    zeros: Floats,
) -> Ints:
    """The `kept` best of the items that are tried, then the eligible ones of those `apart`; each once.

    An item is tried if its hope beats the `count`-th best so far. Cells are read a slice at a time, so that
    this bar has risen before the weaker ones come.
    """
    allowed, barred, intent, count, kept = wanted
    starts, members, falling, firsts, priors, cells, intents, new_rows = layout
    found, leads = np.full(kept + len(apart), -1, np.int32), np.full(kept, -np.inf, np.float32)
    run, scores, size, tried = np.empty(RUN, np.uint32), np.empty(RUN, np.float32), 0, 0
    (raised, values), bonuses = linked, zeros[::2]  # NaN marks an item that has been dealt with.

    for entry in range(len(raised)):
        bonuses[np.uint32(raised[entry])] += values[entry]
        prefetch(priors, raised[entry])
        prefetch(cells, raised[entry])
    bonuses[barred] = np.nan
    for entry, item in enumerate(apart):
        if allowed[item] and intent in (ANY, np.int64(intents[item])) and not np.isnan(bonuses[item]):
            found[kept + entry] = item
        bonuses[item] = np.nan
    for first in range(0, len(raised), RUN):
        for entry in range(first, min(first + RUN, len(raised))):
            item = np.uint32(raised[entry])
            given, bonuses[item] = bonuses[item] + pull * priors[item], np.nan
            cell = np.uint32(cells[item])
            run[size], scores[size] = item, given + bases[cell]
            if given + hopes[cell] > leads[count - 1]:
                size += allowed[item] and (intent == ANY or intents[item] == intent)
        _try(run[:size], scores, products, new_rows, found, leads)
        size = 0

    open_cells, reads = np.arange(len(hopes)), starts[: len(hopes)].copy()
    heads = hopes + pull * firsts[: len(hopes)]
    left, level, step = len(hopes), np.float32(np.inf), np.float32(0)
    while left and (tried < MOST_TRIED or found[count - 1] < 0):
        highest, cells_to_read, left = np.float32(-np.inf), open_cells[:left], 0
        for cell in cells_to_read:
            at, end, head = reads[cell], starts[cell + 1], heads[cell]
            while head >= level and head > leads[count - 1] and at < end:
                item = np.uint32(members[at])
                run[size], scores[size] = item, bases[cell] + pull * falling[at]
                size, at = size + (allowed[item] and bonuses[item] == 0), at + 1
                head = hopes[cell] + pull * falling[min(at, end - 1)]
                if size == RUN:
                    _try(run, scores, products, new_rows, found, leads)
                    size, tried = 0, tried + RUN
            reads[cell], heads[cell], open_cells[left] = at, head, cell
            if head > leads[count - 1] and at < end:
                left, highest = left + 1, max(highest, head)
        _try(run[:size], scores, products, new_rows, found, leads)
        step = np.float32(2 * step if step else abs(highest - hopes[0] - pull * firsts[0]) / 8 + 0.01)
        size, level = 0, highest - step

    for entry in range(len(raised)):
        bonuses[np.uint32(raised[entry])] = 0
    bonuses[apart] = bonuses[barred] = 0
    return found[found >= 0]
