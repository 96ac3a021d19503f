"""The inner loop of reading a text. Its short rows have one width, and are padded with zeros."""

import numpy as np
from numba import types

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import FLOATS, INDICES, STARTS, kernel, top

SEARCHED = 32  # A long text is searched for by its weightiest words.


@kernel(STARTS, INDICES, FLOATS, STARTS, INDICES, FLOATS, types.int64, types.int64)
def likest(
    starts: Ints,
    words: Ints,
    weights: Floats,
    holder_starts: Ints,
    holders: Ints,
    holdings: Floats,
    items: int,
    width: int,
) -> tuple[Ints, Floats]:
    """For each bag of words, the likest items among those words' holders, and their cosines [bags, width]."""
    found = np.zeros((len(starts) - 1, width), np.int32)
    cosines = np.zeros((len(starts) - 1, width), np.float32)
    sums, met = np.zeros(items, np.float32), np.empty(items, np.int32)
    for row in range(len(found)):
        count, own = 0, weights[starts[row] : starts[row + 1]]
        for entry in starts[row] + top(own, own > 0, SEARCHED):
            for at in range(holder_starts[words[entry]], holder_starts[words[entry] + 1]):
                if sums[holders[at]] == 0:
                    met[count] = holders[at]
                    count += 1
                sums[holders[at]] += weights[entry] * holdings[at] + np.float32(1e-12)
        totals = sums[met[:count]]
        sums[met[:count]] = 0
        for place, best in enumerate(top(totals, totals > 0, width)):
            found[row, place], cosines[row, place] = met[best], totals[best]
    return found, cosines
