"""The inner loops of inference, compiled by Numba and cached on disk.

The signatures are explicit and read-only, so that one compiled version serves both mapped and fresh arrays
and nothing is compiled in the middle of a request.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from ddcf_core.arrays import Floats, Ints, Mask

Function = TypeVar("Function", bound=Callable[..., Any])

FLOATS = types.Array(types.float32, 1, "C", readonly=True)
DOUBLES = types.Array(types.float64, 1, "C", readonly=True)
MATRIX = types.Array(types.float32, 2, "C", readonly=True)
INDICES = types.Array(types.int32, 1, "C", readonly=True)
STARTS = types.Array(types.int64, 1, "C", readonly=True)
MASK = types.Array(types.boolean, 1, "C", readonly=True)
SCORES = types.Array(types.float32, 1, "C")

LICENCES = {"contract", "reassoc"}  # Sums may be regrouped, but NaN and infinity keep their meaning.
BLOCK = 128


def helper(function: Function) -> Function:
    """A function that both kernels and Python may call."""
    return register_jitable(error_model="numpy", fastmath=LICENCES, forceinline=True)(function)


def kernel(*arguments: object) -> Callable[[Function], Function]:
    """An argument that is a list may be of any type in it."""
    signatures = [*product(*(each if isinstance(each, list) else [each] for each in arguments))]
    compiler = numba.njit(signatures, cache=True, nogil=True, error_model="numpy", fastmath=LICENCES)
    return cast("Callable[[Function], Function]", compiler)


@kernel(FLOATS, MASK, types.int64)
def top(scores: Floats, eligible: Mask, count: int) -> Ints:
    """The positions of the best eligible scores, best first. Ties go to the earlier one, so pages agree."""
    best = np.empty(min(count, len(scores)), np.int32)
    size, bar = 0, np.float32(-np.inf)
    for first in range(0, len(scores) if count else 0, BLOCK):
        block, promising = range(np.uint64(first), np.uint64(min(first + BLOCK, len(scores)))), False
        for item in block:  # With no branch, this runs on whole vectors, and most blocks end here.
            promising |= (scores[item] > bar) & eligible[item]
        if not promising:
            continue
        for item in block:
            if scores[item] > bar and eligible[item]:
                size = min(size + 1, len(best))
                place = size - 1
                while place and scores[best[place - 1]] < scores[item]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = item
                if size == len(best):
                    bar = scores[best[-1]]
    return best[:size]
