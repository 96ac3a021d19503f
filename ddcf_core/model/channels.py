"""Where the catalogue's items stand among the intents, and how alike they are."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.tables import Model
from ddcf_core.scores.parts import Product, Sum, Table
from ddcf_core.signals.base import Newcomers, Signal
from ddcf_core.sparse import members_of


class Channels:
    def __init__(self, model: Model, size: int, signals: Sequence[Signal]) -> None:
        tables = self._tables = model.tables
        nobody = Newcomers(np.zeros(0, int), tables.phi[:0], Table(tables.likeness[:0]))
        self.newcomers = next(filter(None, (signal.newcomers for signal in signals)), nobody)
        self._likenesses = [table for table in (model.likeness, self.newcomers.likeness) if len(table.rows)]
        self.count, self.known = model.channels, len(tables.phi)
        self.intents: Ints = np.full(size, -1, np.int16)  # Each item's main channel, if it has one.
        self.intents[: self.known] = model.item_intents
        self.intents[self.newcomers.positions] = self.newcomers.phi.argmax(axis=1)

    @cached_property
    def members(self) -> list[Ints]:
        """Each channel's own items."""
        return members_of(self.intents, self.count)

    @cached_property
    def everything(self) -> Mask:
        return np.full(len(self.intents), True)

    @cached_property
    def unplaced(self) -> Mask | None:
        """Of the items outside the model, those with no intent."""
        unplaced = self.intents[self.known :] < 0
        return unplaced if unplaced.any() else None

    def own(self, items: Ints, intent: int | None) -> Ints:
        """Those of the items whose main channel this is; all for None."""
        return items if intent is None else items[self.intents[items] == intent]

    def phi(self, item: int) -> Floats:
        """[K], of an item that has an intent."""
        return self._row(item, self._tables.phi, self.newcomers.phi)

    def nearness(self, channel: int, items: Ints) -> Floats:
        """φ in one channel, of sorted items that have an intent."""
        first, new = items.searchsorted(self.known), self.newcomers
        known = self._tables.phi[:, channel][items[:first]]
        return np.concatenate([known, new.phi[new.positions.searchsorted(items[first:]), channel]])

    def direction(self, items: Sequence[int]) -> Floats:
        """[K + d]: the mean of the unit likenesses of some items that have an intent. Zero for none."""
        total = np.zeros(self._tables.likeness.shape[1], np.float32)
        for item in items:
            row = self.likeness(item)
            total += row / (len(items) * (float(row @ row) ** 0.5 + 1e-12))
        return total

    def likeness(self, item: int) -> Floats:
        return self._row(item, self._tables.likeness, self.newcomers.likeness.rows)

    def alike(self, directions: Floats) -> Sum:
        """How far every item lies in each direction, up to its length. Those with no intent come last."""
        parts = [Product(directions, table) for table in self._likenesses]
        return Sum(parts, len(directions), len(self.intents), self.unplaced)

    def _row(self, item: int, table: Floats, estimates: Floats) -> Floats:
        row: Floats = (
            table[item] if item < len(table) else estimates[self.newcomers.positions.searchsorted(item)]
        )
        return row
