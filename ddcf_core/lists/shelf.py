"""What the store says of the items, as arrays over the catalogue's positions."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.lists.columns import BLOCK, Attribute, Block, Column, Heading, columns_of
from ddcf_core.lists.filters import matching
from ddcf_core.records.items import Item
from ddcf_core.text import index

Kept = TypeVar("Kept")

MOST_KEPT = 256  # masks and the like,
KEPT_BYTES = 16_000_000  # and their size together.
# The names of an item's own fields, which no attribute can have.
ID, CATEGORIES, CREATED, ADDED = range(4)
FIELDS = {"item_id": ID, "categories": CATEGORIES, "created_at": CREATED, "category": CATEGORIES}
NO_SLOT = -1


@dataclass(frozen=True)
class Shelf:
    """It never changes, so what is worked out from it may be kept with it."""

    present: Mask
    visible: Mask
    slots: Ints  # Where each item is in the blocks, laid end to end.
    blocks: Sequence[Block] = ()
    # Filters' masks from earlier shelves, each with the blocks that have changed since.
    outdated: dict[str, tuple[Mask, set[int]]] = field(default_factory=dict)
    kept: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def bare(cls, size: int, present: bool) -> Self:
        """Of items that nothing has been said of."""
        return cls(np.full(size, present), np.full(size, present), np.full(size, NO_SLOT, np.int32))

    def after(self, size: int, positions: Ints, items: Sequence[Item]) -> Self:
        """With these items at these positions, which are distinct. Unchanged blocks are shared."""
        present, visible = _grown(self.present, size, False), _grown(self.visible, size, False)
        present[positions] = [not item.deleted for item in items]
        visible[positions] = [not (item.deleted or item.hidden) for item in items]
        slots, blocks = self.slots, [*self.blocks]
        if size > len(slots) or (slots[positions] == NO_SLOT).any():
            slots = _grown(slots, size, NO_SLOT)
            new = positions[slots[positions] == NO_SLOT]
            slots[new] = sum(len(block.positions) for block in blocks) + np.arange(len(new))
        numbers, rows = np.divmod(slots[positions], BLOCK)
        touched = np.unique(numbers).tolist()
        for number in touched:
            blocks += [Block()] * (number == len(blocks))
            own = np.flatnonzero(numbers == number)
            columns = _columns(rows[own].tolist(), [items[at] for at in own.tolist()])
            blocks[number] = blocks[number].changed(rows[own], positions[own], columns)

        shelf = type(self)(present, visible, slots, blocks)
        masks = {text: (mask, set[int]()) for text, mask in self.kept.copy().items() if isinstance(text, str)}
        masks = self.outdated | masks
        if masks and shelf._headings == self._headings:  # Names mean what they did.
            for text, (mask, changed) in [*masks.items()][-min(MOST_KEPT, 1 + KEPT_BYTES // size) :]:
                shelf.outdated[text] = mask, changed.union(touched)
        return shelf

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` gives, from the last time if there has been room for it."""
        found: Kept | None = self.kept.get(key)
        if found is None:
            found, kept = make(), [*self.kept.values()]
            if len(kept) >= MOST_KEPT or (len(kept) > 3 and sum(map(_bytes, kept)) > KEPT_BYTES):
                self.kept.clear()
            self.kept[key] = found
        return found

    def within(self, categories: Iterable[str] = ()) -> Mask:
        """The items that may be listed: in any of the categories, if some are given."""
        if not categories:
            return self.visible
        wanted = frozenset(categories)

        def evaluate() -> Mask:
            return np.asarray(self._field(CATEGORIES).among(wanted).take(self.slots) & self.visible)

        return self.keep(wanted, evaluate)

    def passing(self, text: str) -> Mask:
        """The visible items that pass a filter, then one more entry for an item of which nothing is known."""

        def evaluate() -> Mask:
            earlier, changed = self.outdated.pop(text, (None, range(len(self.blocks))))
            blocks = [self.blocks[number] for number in changed]
            attributes = {name: Attribute(name, blocks, self._headings) for name in self._names}
            fields = {name: Attribute(own, blocks, self._headings) for name, own in FIELDS.items()}
            found = matching(text, attributes, fields)
            if earlier is None:
                return np.append(found.take(self.slots) & self.visible, found[-1, -1])
            mask = _grown(earlier[:-1], len(self.slots) + 1, False)
            mask[-1] = earlier[-1]
            for block, passed in zip(blocks, found, strict=False):
                mask[block.positions] = passed[: len(block.positions)] & self.visible[block.positions]
            return mask

        return self.keep(text, evaluate)

    def coverage(self, words: str) -> Floats:
        """How much of the words each item holds."""
        return index.coverage(words, self.blocks, len(self.slots))

    def categories(self, position: int) -> list[str]:
        """Sorted."""
        number, row = divmod(int(self.slots[position]), BLOCK)
        column = self.blocks[number].columns.get((CATEGORIES, str)) if number >= 0 else None
        return (
            []
            if column is None or column.texts is None
            else sorted(column.texts[column.codes[column.rows == row]])
        )

    @cached_property
    def dates(self) -> tuple[Floats, Floats]:
        """Each item's `created_at` and `added_at`, or NaN."""
        created, added = (self._field(name).numbers().take(self.slots) for name in (CREATED, ADDED))
        return created, added

    @cached_property
    def _headings(self) -> frozenset[Heading]:
        return frozenset().union(*(block.columns for block in self.blocks))

    @cached_property
    def _names(self) -> set[str]:
        return {name for name, _ in self._headings if isinstance(name, str)}

    def _field(self, name: Hashable) -> Attribute:
        return Attribute(name, self.blocks, self._headings)


def _columns(rows: Sequence[int], items: Sequence[Item]) -> dict[Heading, Column]:
    present = [(row, item) for row, item in zip(rows, items, strict=True) if not item.deleted]
    values = (
        (row, {ID: i.id, CATEGORIES: i.categories, CREATED: i.created_at, ADDED: i.added_at, **i.attributes})
        for row, i in present
    )
    return columns_of(values) | index.columns_of(present)


def _grown(values: NDArray[Any], size: int, filling: Any) -> NDArray[Any]:
    """Always a copy."""
    return np.concatenate([values, np.full(size - len(values), filling, values.dtype)])


def _bytes(kept: Any) -> int:
    return sum(map(_bytes, kept)) if isinstance(kept, tuple) else getattr(kept, "nbytes", 0)
