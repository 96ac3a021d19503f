"""What the store says of the items, as arrays over the catalogue's positions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from ddcf_core.arrays import Floats, Mask
from ddcf_core.lists.columns import EMPTY, Column
from ddcf_core.lists.filters import matching
from ddcf_core.records.items import Item

Kept = TypeVar("Kept")

MOST_KEPT = 256  # masks and the like,
KEPT_CELLS = 8_000_000  # and their length together.
FIELDS = ("item_id", "categories", "created_at", "added_at")


@dataclass(frozen=True)
class Shelf:
    """It never changes, so what is worked out from it may be kept with it."""

    present: Mask
    visible: Mask
    attributes: Mapping[str, Column] = field(default_factory=dict)
    fields: Mapping[str, Column] = field(default_factory=dict)
    kept: dict[Hashable, Any] = field(default_factory=dict)

    def after(self, size: int, changes: Mapping[int, tuple[Item | None, Item]]) -> Self:
        """With the items at these positions changed, from old to new. Unchanged columns are shared."""
        growth = (0, size - len(self.present))
        present, visible = np.pad(self.present, growth), np.pad(self.visible, growth)
        present[[*changes]] = [not new.deleted for _, new in changes.values()]
        visible[[*changes]] = [not (new.deleted or new.hidden) for _, new in changes.values()]
        attributes = _updated(self.attributes, changes, lambda item: item.attributes)
        return type(self)(present, visible, attributes, _updated(self.fields, changes, _fields))

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` gives, from the last time if there has been room for it."""
        found: Kept | None = self.kept.get(key)
        if found is None:
            if len(self.kept) >= min(MOST_KEPT, 8 + KEPT_CELLS // len(self.present)):
                self.kept.clear()
            found = self.kept[key] = make()
        return found

    def within(self, categories: Iterable[str] = ()) -> Mask:
        """The items that may be listed: in any of the categories, if some are given."""
        if not categories:
            return self.visible
        wanted, column = frozenset(categories), self.fields.get("categories", EMPTY)
        return self.keep(wanted, lambda: column.among(len(self.visible), [*wanted]) & self.visible)

    def passing(self, text: str) -> Mask:
        """The items that pass a filter, then one more entry for an item of which nothing is known."""

        def evaluate() -> Mask:
            fields = {name: self.fields.get(name, EMPTY) for name in FIELDS[:-1]}
            fields["category"] = fields["categories"]
            return matching(text, len(self.present) + 1, self.attributes, fields)

        return self.keep(text, evaluate)

    @cached_property
    def dates(self) -> tuple[Floats, Floats]:
        """Each item's `created_at` and `added_at`, or NaN."""
        created, added = (self.fields.get(name, EMPTY).dense(len(self.present)) for name in FIELDS[-2:])
        return created, added


def _fields(item: Item) -> Mapping[str, Any]:
    return dict(zip(FIELDS, (item.id, item.categories, item.created_at, item.added_at), strict=True))


def _updated(
    columns: Mapping[str, Column],
    changes: Mapping[int, tuple[Item | None, Item]],
    values_of: Callable[[Item], Mapping[str, Any]],
) -> dict[str, Column]:
    """A column that no item has any more is dropped, so that a worker agrees with one that starts now."""
    edits: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for position, pair in changes.items():
        old, new = ({} if item is None or item.deleted else values_of(item) for item in pair)
        for name in old.keys() | new.keys():
            if (value := new.get(name)) != old.get(name):
                edits[name][position] = value
    edited = {name: columns.get(name, EMPTY).changed(values) for name, values in edits.items()}
    return {name: column for name, column in {**columns, **edited}.items() if len(column.items)}
