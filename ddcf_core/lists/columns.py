"""One attribute of all items, as arrays that a filter compares at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.items import Attribute

Value = float | str  # True is 1, and false 0.
Order = Callable[[Any, Any], Any]  # such as operator.lt

NO_TEXT = -1  # Python never gives this hash.


class Column(NamedTuple):
    """A row for each value, so several for a list, and none for an item without the attribute."""

    items: Ints
    numbers: Floats  # NaN for a text
    keys: Ints  # The texts' hashes, which compare much faster than they do.
    texts: NDArray[np.object_]

    @classmethod
    def of(cls, values: Mapping[int, Attribute | tuple[str, ...] | None]) -> Self:
        """From the values by position. An empty list gets a row that equals nothing."""
        items: list[int] = []
        cells: list[Value] = []
        for position, value in values.items():
            if isinstance(value, list | tuple):
                items += [position] * (len(value) or 1)
                cells += value or [np.nan]
            elif value is not None:
                items.append(position)
                cells.append(value)
        texts = [cell if isinstance(cell, str) else None for cell in cells]
        return cls(
            np.array(items, np.int32),
            np.array([np.nan if isinstance(cell, str) else cell for cell in cells], float),
            np.array([NO_TEXT if text is None else hash(text) for text in texts], np.int64),
            np.array(texts, object),
        )

    def changed(self, values: Mapping[int, Any]) -> Self:
        """With these items' values replaced; None removes one."""
        kept = ~np.isin(self.items, [*values])
        pairs: zip[tuple[Any, Any]] = zip(self, self.of(values), strict=True)
        return type(self)(*(np.concatenate([old[kept], new]) for old, new in pairs))

    def can_hold(self, value: Value) -> bool:
        """False if it has values, and all are of the other type."""
        texts, numbers = (self.keys != NO_TEXT).any(), not np.isnan(self.numbers).all()
        return bool(texts or not numbers if isinstance(value, str) else numbers or not texts)

    def holders(self, size: int, rows: Mask | Ints | slice = slice(None)) -> Mask:
        """The items that have any of the rows."""
        mask = np.full(size, False)
        mask[self.items[rows]] = True
        return mask

    def among(self, size: int, values: Sequence[Value]) -> Mask:
        """The items that have any of the values."""
        keys = [hash(value) for value in values if isinstance(value, str)]
        numbers = [value for value in values if not isinstance(value, str)]
        return self.holders(size, np.isin(self.keys, keys) | np.isin(self.numbers, numbers))

    def compared(self, size: int, order: Order, value: Value) -> Mask:
        """The items with a value of the same type that stands in this order to the given one."""
        if not isinstance(value, str):
            return self.holders(size, order(self.numbers, value))
        rows = np.flatnonzero(self.keys != NO_TEXT)
        return self.holders(size, rows[order(self.texts[rows], np.array(value, object))])

    def dense(self, size: int) -> Floats:
        """Every item's number, or NaN."""
        numbers = np.full(size, np.nan)
        numbers[self.items] = self.numbers
        return numbers


EMPTY = Column.of({})
