"""Items as the catalogue describes them, and changes to them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ddcf_core.errors import InputError
from ddcf_core.records.limits import MAX_ATTRIBUTES

Attribute = bool | int | float | str | list[str]


class ItemEdit(NamedTuple):
    """What a request or a file says of an item. None keeps a field."""

    id: str
    title: str | None = None
    categories: Sequence[str] | None = None
    hidden: bool | None = None
    description: str | None = None
    attributes: Mapping[str, Attribute | None] | None = None  # Merged by key; None deletes a key.
    created_at: float | None = None  # Epoch seconds; 0 deletes it.
    whole_attributes: bool = False  # If attributes are given, the item keeps no others.


class Item(NamedTuple):
    id: str
    title: str = ""
    categories: tuple[str, ...] = ()
    hidden: bool = False
    deleted: bool = False
    description: str = ""
    attributes: Mapping[str, Attribute] = {}
    created_at: float | None = None  # Only if it was given.
    added_at: float | None = None  # When it was first stored, unless that was before the first model.

    def edited(self, edit: ItemEdit) -> "Item":
        """The item after the edit, which also brings back a deleted one."""
        return Item(
            self.id,
            self.title if edit.title is None else edit.title,
            self.categories if edit.categories is None else tuple(edit.categories),
            self.hidden if edit.hidden is None else edit.hidden,
            False,
            self.description if edit.description is None else edit.description,
            self._merged_attributes(edit),
            self.created_at if edit.created_at is None else edit.created_at or None,
            self.added_at,
        )

    def differs_from(self, other: "Item") -> bool:
        """Unlike `!=`, this tells an attribute that is true from one that is 1."""
        return self != other or any(
            isinstance(value, bool) != isinstance(other.attributes[name], bool)
            for name, value in self.attributes.items()
        )

    def _merged_attributes(self, edit: ItemEdit) -> Mapping[str, Attribute]:
        if edit.attributes is None:
            return self.attributes
        given = edit.attributes if edit.whole_attributes else {**self.attributes, **edit.attributes}
        attributes = {name: value for name, value in given.items() if value is not None}
        if len(attributes) > MAX_ATTRIBUTES:
            raise InputError(
                f"The item {self.id!r} would have {len(attributes):,} attributes, and the limit is "
                f"{MAX_ATTRIBUTES:,}. Leave some out, or delete some with null."
            )
        return attributes
