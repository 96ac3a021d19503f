"""Items as the catalogue describes them, and changes to them."""

from collections.abc import Sequence
from typing import NamedTuple


class ItemEdit(NamedTuple):
    """What a request or a file says of an item. None keeps a field."""

    id: str
    title: str | None = None
    categories: Sequence[str] | None = None
    hidden: bool | None = None


class Item(NamedTuple):
    id: str
    title: str = ""
    categories: tuple[str, ...] = ()
    hidden: bool = False
    deleted: bool = False

    def edited(self, edit: ItemEdit) -> "Item":
        """The item after the edit, which also brings back a deleted one."""
        return Item(
            self.id,
            self.title if edit.title is None else edit.title,
            self.categories if edit.categories is None else tuple(edit.categories),
            self.hidden if edit.hidden is None else edit.hidden,
        )
