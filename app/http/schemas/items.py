"""Changes to items, as clients send them."""

from typing import Annotated, Any, ClassVar

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from app.http.schemas.bodies import Body, at_most, example
from app.http.schemas.fields import (
    Attribute,
    Categories,
    Description,
    Id,
    LooseId,
    Name,
    Numbered,
    Timestamp,
    Title,
)
from app.limits import MAX_BULK_BODY, MAX_BULK_ITEMS, MAX_N
from ddcf_core.errors import InputError
from ddcf_core.records.items import ItemEdit
from ddcf_core.records.limits import MAX_ATTRIBUTES

ALWAYS_REPLACED = frozenset({"title", "categories", "hidden"})


class ItemFields(Body):
    model_config = example(
        {"title": "Alien (1979)", "categories": ["Horror"], "attributes": {"minutes": 117}}
    )
    title: Title | None = None
    categories: Categories = Field(default_factory=list)
    hidden: bool = False
    description: Description | None = None
    attributes: Annotated[dict[Name, Attribute], at_most(MAX_ATTRIBUTES)] | None = None
    created_at: Timestamp | None = None
    # Tolerated, so that an item can be read, changed and sent back.
    item_id: SkipJsonSchema[Id | None] = None
    intent: SkipJsonSchema[object] = None
    intents: SkipJsonSchema[object] = None

    def edit(self, item_id: str, replace: bool = False) -> ItemEdit:
        """The given fields, of which null empties one."""
        if self.item_id not in (None, item_id):
            raise InputError(
                "item_id differs from the id in the path. An id cannot be changed: leave it out."
            )
        values: dict[str, Any] = {
            "title": self.title or "",
            "categories": [*dict.fromkeys(self.categories)],
            "hidden": self.hidden,
            "description": self.description or "",
            "attributes": self.attributes or {},
            "created_at": self.created_at or 0,
        }
        given = self.model_fields_set | ALWAYS_REPLACED if replace else self.model_fields_set
        fields = {name: values[name] for name in values.keys() & given}
        return ItemEdit(item_id, **fields, whole_attributes=replace or self.attributes is None)


class BulkItem(ItemFields):
    model_config = example({"item_id": "1", "attributes": {"price": 4.5, "in_stock": True}})
    item_id: Id


class NewItems(Body):
    limit = MAX_BULK_BODY
    items: Annotated[list[BulkItem], at_most(MAX_BULK_ITEMS)]


class ItemIds(Body):
    model_config = example({"item_ids": ["1", "2"]})
    item_ids: Annotated[list[LooseId], at_most(MAX_N), Numbered]
    stores: ClassVar[bool] = False
