"""Items by their attributes' values, in blocks, so that an edit costs the same in a catalogue of any size."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from types import NoneType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ddcf_core.arrays import TEXT, Floats, Ints, Mask
from ddcf_core.sparse import entries_of, starts_of

Value = float | str  # True is 1, and false 0.
Order = Callable[[Any, Any], Any]  # such as operator.lt
Heading = tuple[Hashable, type]  # A name and the type of its values: float, str, or NoneType for empty lists.

BLOCK = 16_384  # items. A row of a block must fit in 16 bits.


class Column(NamedTuple):
    """The distinct values under one heading in one block, each with the rows that have it."""

    keys: NDArray[Any]  # Sorted. For texts their hashes, which compare much faster than they do.
    starts: Ints  # [keys + 1]
    rows: Ints
    texts: NDArray[Any] | None = None

    @classmethod
    def of(
        cls,
        rows: Ints,
        keys: NDArray[Any],
        texts: NDArray[Any] | None = None,
        codes: Ints | slice = slice(None),
    ) -> Self:
        """From cells in any order. `codes` say which key and text each has, if not one each."""
        distinct, ranks = np.unique(keys, return_inverse=True)
        cells = np.sort(ranks[codes] << 16 | rows)
        cells = cells[np.diff(cells, prepend=-1) > 0]
        counts = np.bincount(cells >> 16)
        used = np.flatnonzero(counts)
        if texts is not None:
            sources = np.empty(len(distinct), int)
            sources[ranks] = np.arange(len(ranks))
            texts = np.asarray(texts[sources[used]], TEXT)
        return cls(distinct[used], starts_of(counts[used]).astype(np.int32), cells.astype(np.uint16), texts)

    def changed(self, edited: Mask, new: Self | None) -> Self:
        """With the new cells in place of all that the edited rows had."""
        gone = np.flatnonzero(edited.take(self.rows))
        if new is None:
            if not len(gone):
                return self
            new = self._replace(keys=self.keys[:0], starts=self.starts[:1], rows=self.rows[:0])
        elif np.array_equal(self.rows[gone], new.rows) and np.array_equal(
            self.keys[self.starts.searchsorted(gone, "right") - 1], new.keys[new.codes]
        ):
            return self
        return self.of(
            np.append(np.delete(self.rows, gone), new.rows),
            np.append(self.keys, new.keys),
            None if self.texts is None or new.texts is None else np.append(self.texts, new.texts),
            np.append(np.delete(self.codes, gone), new.codes + len(self.keys)),
        )

    @property
    def codes(self) -> Ints:
        """Each cell's place among the keys."""
        return np.repeat(np.arange(len(self.keys)), np.diff(self.starts))

    def having(self, keys: NDArray[Any]) -> Ints:
        """The rows with any of the keys."""
        places = self.keys.searchsorted(keys)
        places = places[self.keys.take(places, mode="clip") == keys]
        if len(places) == 1:
            return self.rows[self.starts[places[0]] : self.starts[places[0] + 1]]
        return self.rows[entries_of(self.starts, places)[1]] if len(places) else self.rows[:0]

    def compared(self, order: Order, value: Value) -> Ints:
        """The rows with a value that stands in this order to the given one."""
        if self.texts is not None:
            return self.rows.compress(np.repeat(order(self.texts, _text(str(value))), np.diff(self.starts)))
        chosen = np.flatnonzero(order(self.keys, value))  # They are next to each other.
        return self.rows[self.starts[chosen[0]] : self.starts[chosen[-1] + 1]] if len(chosen) else chosen


class Block(NamedTuple):
    """Some items, each in a row of its own for good."""

    positions: Ints = np.zeros(0, np.int32)  # of each row's item, in the catalogue
    columns: Mapping[Heading, Column] = {}

    def changed(self, rows: Ints, positions: Ints, new: Mapping[Heading, Column]) -> Self:
        """With the items at these positions in these rows. Unchanged columns are shared.

        A column that no item has any more is dropped, so that a worker agrees with one that starts now.
        """
        edited = np.full(BLOCK, False)
        edited[rows] = True
        placed = np.pad(self.positions, (0, max(rows.max() + 1 - len(self.positions), 0)))
        placed[rows] = positions
        columns = {**new} | {name: old.changed(edited, new.get(name)) for name, old in self.columns.items()}
        return type(self)(placed, {heading: each for heading, each in columns.items() if len(each.rows)})


def columns_of(described: Iterable[tuple[int, Mapping[Any, Any]]]) -> dict[Heading, Column]:
    """From each row's values by their names. None is no value."""
    cells: defaultdict[Heading, list[Any]] = defaultdict(list)  # Rows and values, in turn.
    for row, values in described:
        for name, value in values.items():
            if isinstance(value, str):
                cells[name, str] += row, value
            elif isinstance(value, (list, tuple)):
                for text in value:
                    cells[name, str] += row, text
                if not value:
                    cells[name, NoneType] += row, 0
            elif value is not None:
                cells[name, float] += row, value
    return {
        (name, kind): Column.of(np.array(own[::2]), _keys(kind, own[1::2]), _texts(kind, own[1::2]))
        for (name, kind), own in cells.items()
    }


class Attribute(NamedTuple):
    """One name's columns in some blocks. Its masks have a row for each block, and a last one of no items."""

    name: Hashable
    blocks: Sequence[Block]
    headings: frozenset[Heading]  # of the whole catalogue

    def can_hold(self, value: Value) -> bool:
        """False if it has values, and all are of the other type."""
        own, other = (str, float) if isinstance(value, str) else (float, str)
        return (self.name, own) in self.headings or (self.name, other) not in self.headings

    def holders(self, kinds: Iterable[type] = (float, str, NoneType)) -> Mask:
        """The items that have a value."""
        return self._marked((at, column.rows) for kind in kinds for at, column in self._columns(kind))

    def among(self, values: Iterable[Value]) -> Mask:
        """The items that have any of the values."""
        keys = {
            kind: _keys(kind, [each for each in values if isinstance(each, kind)]) for kind in (float, str)
        }
        return self._marked(
            (at, column.having(own))
            for kind, own in keys.items()
            if len(own)
            for at, column in self._columns(kind)
        )

    def compared(self, order: Order, value: Value) -> Mask:
        """The items with a value of the same type that stands in this order to the given one."""
        return self._marked((at, column.compared(order, value)) for at, column in self._columns(type(value)))

    def numbers(self) -> Floats:
        """Every item's number, or NaN."""
        numbers = np.full((len(self.blocks) + 1, BLOCK), np.nan)
        for at, column in self._columns(float):
            numbers[at][column.rows] = np.repeat(column.keys, np.diff(column.starts))
        return numbers

    def _columns(self, kind: type) -> Iterator[tuple[int, Column]]:
        found = (block.columns.get((self.name, kind)) for block in self.blocks)
        return ((at, column) for at, column in enumerate(found) if column is not None)

    def _marked(self, chosen: Iterable[tuple[int, Ints]]) -> Mask:
        mask = np.full((len(self.blocks) + 1, BLOCK), False)
        for at, rows in chosen:
            mask[at][rows.astype(np.intp)] = True  # Indexing would cast them more slowly.
        return mask


def _keys(kind: type, values: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(map(hash, values), np.int64, len(values)) if kind is str else np.array(values, float)


def _texts(kind: type, values: Sequence[Any]) -> NDArray[Any] | None:
    return np.array(values, object) if kind is str else None


def _text(value: str) -> NDArray[Any]:
    """A filter's text may hold half of a surrogate pair, which UTF-8 cannot."""
    return np.array(value, TEXT if value.isascii() else object)
