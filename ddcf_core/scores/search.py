"""The inner loops of the index."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.kernels import FLOATS, INDICES, MASK, MATRIX, STARTS, helper, kernel
from ddcf_core.scores.kernels import SHEET, dot

LABELS = types.Array(types.int16, 1, "C", readonly=True)
ANY = -2  # For an intent.
MOST_TRIED = 50_000  # items, which bounds the time of a search where cells tell little


@kernel(STARTS, LABELS, STARTS)
def grouped(order: Ints, cells: Ints, starts: Ints) -> Ints:
    """The items cell by cell, and within each in the given order."""
    items, ends = np.empty(len(order), np.int32), starts.copy()
    for item in order:
        items[ends[cells[item]]] = item
        ends[cells[item]] += 1
    return items


@helper
def _keep(items: Ints, scores: Floats, item: int, score: float) -> None:
    """Put the item among the best, which are in order."""
    place = len(items) - 1
    if score > scores[place]:
        while place and scores[place - 1] < score:
            items[place], scores[place] = items[place - 1], scores[place - 1]
            place -= 1
        items[place], scores[place] = item, score


class Layout(NamedTuple):
    """The catalogue in cells."""

    cells: Ints  # [catalogue]
    starts: Ints  # Sparse rows: each cell's items,
    members: Ints
    falling: Floats  # and their priors, which fall along each row.
    priors: Floats  # [catalogue]
    intents: Ints  # [catalogue]
    new_rows: Ints  # Of each item after the known ones, its row among the new, or -1.


LAYOUT = types.Tuple([LABELS, STARTS, INDICES, FLOATS, FLOATS, LABELS, INDICES])
PRODUCT, RAISED = types.Tuple([MATRIX, FLOATS]), types.Tuple([INDICES, FLOATS])


@kernel(
    MASK, *[types.int64] * 3, LAYOUT, types.float32, FLOATS, FLOATS, PRODUCT, PRODUCT, RAISED, INDICES, SHEET
)
def search(
    eligible: Mask,
    intent: int,
    count: int,
    kept: int,
    layout: tuple[Any, ...],
    pull: float,  # The weight of the priors.
    bases: Floats,  # [cells] What else a cell's items get, besides their own vector's product,
    hopes: Floats,  # and the most that this is likely to come to with the product.
    of_known: tuple[Floats, Floats],  # The items' vectors, and the user's.
    of_new: tuple[Floats, Floats],
    linked: tuple[Ints, Floats],
    apart: Ints,  # They are proposed whatever they may score.
    zeros: Floats,
) -> Ints:
    """The `kept` best of the items that are tried, then the eligible ones of those `apart`.

    An item is tried if its hope beats the `count`-th best so far. Cells are read a slice at a time, so that
    this bar has risen before the weaker ones come.
    """
    cells, starts, members, falling, priors, intents, new_rows = layout
    (known, to_known), (new, to_new), (raised, values) = of_known, of_new, linked
    items, scores = np.full(kept + len(apart), -1, np.int32), np.full(kept, -np.inf, np.float32)
    leaders, bonuses, tried = items[:kept], zeros[0], 0

    def allows(item: Any) -> bool:
        return bool(eligible[item] and (intent == ANY or intents[item] == intent))

    def judge(item: Any, score: Any) -> None:
        if item < len(known):
            score += dot(known[item], to_known)
        elif len(to_new) and new_rows[item - len(known)] >= 0:
            score += dot(new[new_rows[item - len(known)]], to_new)
        _keep(leaders, scores, item, score)

    for entry in range(len(raised)):
        bonuses[np.uint32(raised[entry])] += values[entry]
    for entry, item in enumerate(apart):
        bonuses[item] = np.nan  # The mark of an item that has been dealt with.
        items[kept + entry] = item if allows(item) else -1
    for entry in range(len(raised)):
        item = np.uint32(raised[entry])
        given, bonuses[item] = bonuses[item] + pull * priors[item], np.nan
        if given + hopes[cells[item]] > scores[count - 1] and allows(item):
            judge(item, given + bases[cells[item]])

    reads, heads = starts[:-1].copy(), np.full(len(hopes), -np.inf, np.float32)
    for cell in range(len(hopes)):
        if starts[cell] < starts[cell + 1]:
            heads[cell] = hopes[cell] + pull * falling[starts[cell]]
    level = heads.max()
    step = np.float32(np.ptp(hopes[:-1]) / 16 + 0.01)
    while level > scores[count - 1] and (tried < MOST_TRIED or leaders[count - 1] < 0):
        level, step = level - step, 2 * step
        for cell in range(len(hopes)):
            while heads[cell] > level and heads[cell] > scores[count - 1]:
                at = reads[cell]
                item, reads[cell] = np.uint32(members[at]), at + 1
                if allows(item) and bonuses[item] == 0:
                    judge(item, bases[cell] + pull * falling[at])
                    tried += 1
                heads[cell] = hopes[cell] + pull * falling[at + 1] if at + 1 < starts[cell + 1] else -np.inf
        level = heads.max()

    for entry in range(len(raised)):
        bonuses[np.uint32(raised[entry])] = 0
    bonuses[apart] = 0
    return items[items >= 0]
