"""Groups of like items. A user's score of a group's mean says whether any of its items is worth scoring."""

from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.scores.parts import Table
from ddcf_core.sparse import starts_of, weighted_sums

MOST_CELLS = 1024
ITEMS_PER_CELL = 64  # at least, on average
SAMPLES_PER_CELL, ROUNDS = 32, 5
AT_A_TIME = 4096  # rows


class Summary(NamedTuple):
    """Some vectors, cell by cell."""

    means: Floats  # [cells, width]
    spreads: Floats  # [cells] how far a typical coordinate of the furthest vector is from the mean

    @classmethod
    def of(cls, rows: Floats, cells: Ints, count: int) -> Self:
        sizes = np.bincount(cells, minlength=count)
        order, shares = np.argsort(cells, kind="stable"), (1 / sizes.clip(1)).astype(np.float32)
        means = weighted_sums(starts_of(sizes), order.astype(np.int32), shares.repeat(sizes), rows)
        furthest = np.zeros(count, np.float32)
        for first in range(0, len(rows), AT_A_TIME):
            own = cells[first : first + AT_A_TIME]
            gaps = rows[first : first + AT_A_TIME] - means[own]
            np.maximum.at(furthest, own, np.einsum("ij,ij->i", gaps, gaps))
        return cls(means, np.sqrt(furthest / rows.shape[1]))


class Cells:
    """The model's items in cells, by one of its tables."""

    def __init__(self, table: Table) -> None:
        self.of_known = _clustered(table.rows)
        self.count = int(self.of_known.max()) + 1
        self._summaries: WeakKeyDictionary[Table, Summary] = WeakKeyDictionary()

    def summary(self, table: Table, intents: Ints | None = None, channels: int = 0) -> Summary:
        """Of any table of the same items or, given the catalogue's intents, of newcomers by those."""
        if (summary := self._summaries.get(table)) is None:
            cells = (self.of_known, self.count) if intents is None else (intents[table.places], channels)
            summary = self._summaries[table] = Summary.of(table.rows, *cells)
        return summary


def _clustered(rows: Floats) -> Ints:
    """Each row's cell, by k-means on a sample. It is seeded, so that all workers agree."""
    count = min(MOST_CELLS, len(rows) // ITEMS_PER_CELL + 1)
    sample = rows[np.random.default_rng(0).permutation(len(rows))[: count * SAMPLES_PER_CELL]]
    centres = sample[:count]
    for _ in range(ROUNDS):
        cells = _nearest(sample, centres)
        centres = Summary.of(sample, cells, len(centres)).means[np.unique(cells)]
    return _nearest(rows, centres)


def _nearest(rows: Floats, centres: Floats) -> Ints:
    cells, halves = np.empty(len(rows), np.int16), np.einsum("ij,ij->i", centres, centres) / 2
    for first in range(0, len(rows), AT_A_TIME):
        nearness = rows[first : first + AT_A_TIME] @ centres.T
        nearness -= halves
        cells[first : first + AT_A_TIME] = nearness.argmax(axis=1)
    return cells
