"""Sparse rows: their entries end to end, and `starts`, which has where each row begins and the last ends."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import FLOATS, INDICES, MATRIX, STARTS, kernel

Number = TypeVar("Number", bound=np.number[Any])


def starts_of(lengths: Ints | list[int]) -> Ints:
    starts = np.zeros(len(lengths) + 1, np.int64)
    starts[1:] = lengths
    return starts.cumsum()


def join_rows(rows: Sequence[Any]) -> tuple[Ints, Any]:
    """The starts and the entries."""
    return starts_of([*map(len, rows)]), np.concatenate(rows)


def split_rows(values: NDArray[Number], starts: Ints) -> list[NDArray[Number]]:
    return [values[first:last] for first, last in pairwise(starts.tolist())]


def members_of(groups: Ints, count: int) -> list[Ints]:
    """The positions in each of so many groups. Those of group −1 are left out."""
    starts = starts_of(np.bincount(groups + 1, minlength=count + 1))
    return split_rows(np.argsort(groups, kind="stable"), starts[1:])


def entries_of(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Some sparse rows, put end to end: where each starts, and where each of their entries was."""
    lengths = starts[rows + 1] - starts[rows]
    joined = starts_of(lengths)
    return joined, np.arange(joined[-1]) + (starts[rows] - joined[:-1]).repeat(lengths)


@kernel(FLOATS, STARTS)
def row_norms(values: Floats, starts: Ints) -> Floats:
    """The L2 norm of each sparse row, never zero."""
    norms = np.empty(len(starts) - 1, np.float32)
    for row in range(len(norms)):
        squares = 0.0
        for value in values[starts[row] : starts[row + 1]]:
            squares += value * value
        norms[row] = max(np.sqrt(squares), 1e-12)
    return norms


@kernel(STARTS, INDICES, FLOATS, MATRIX)
def weighted_sums(starts: Ints, items: Ints, weights: Floats, table: Floats) -> Floats:
    """The product of sparse rows and a dense table."""
    sums = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
    for row in range(len(sums)):
        total = sums[row]
        for entry in range(starts[row], starts[row + 1]):
            vector, weight = table[items[entry]], weights[entry]
            for column in range(len(total)):
                total[column] += weight * vector[column]
    return sums
