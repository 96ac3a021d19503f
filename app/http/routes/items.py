"""The catalogue. A change counts from the next request on."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from app.http.schemas.fields import PathId
from app.http.schemas.replies import Item, Items
from app.http.schemas.requests import ItemFields, ItemSearch
from app.serving.lists import heaviest_first
from app.serving.service import Served, Service
from ddcf_core import items
from ddcf_core.catalogue import Catalogue, UnknownItemError
from ddcf_core.errors import InputError

LEAST_WEIGHT = 0.01  # Of an intent in φ, to be shown.

router = APIRouter(tags=["Items"])


@router.get("/items")
async def search_items(service: Served, search: Annotated[ItemSearch, Query()]) -> Items:
    """Items whose title holds all the words, in any case or accent, or whose id is `q`."""
    await service.live.refresh()
    found = await service.threads.for_reads(
        service.store.search_items,
        search.q,
        search.n,
        search.offset,
        categories=search.category,
        exclude=search.exclude,
        hidden=search.hidden,
    )
    return {"items": [_describe(item, service.live.catalogue) for item in found]}


@router.get("/items/{item_id}")
async def get_item(service: Served, item_id: PathId) -> Item:
    """`intents` is φ, heaviest first. It is empty, and `intent` null, for an item newer than the model."""
    await service.live.refresh()
    if not (item := await service.threads.for_reads(service.store.item, item_id)):
        raise UnknownItemError(item_id)
    return _describe(item, service.live.catalogue)


@router.put("/items/{item_id}", responses={201: {"model": Item, "description": "Created"}})
async def put_item(service: Served, item_id: PathId, fields: ItemFields, response: Response) -> Item:
    """Creates or replaces the item."""
    item, created = await _edit(service, item_id, fields, replace=True)
    response.status_code = 201 if created else 200
    return item


@router.patch("/items/{item_id}")
async def edit_item(service: Served, item_id: PathId, fields: ItemFields) -> Item:
    """Changes the given fields. A hidden item keeps its ratings, but appears in no list."""
    return (await _edit(service, item_id, fields, replace=False))[0]


@router.delete("/items/{item_id}", status_code=204)
async def delete_item(service: Served, item_id: PathId) -> None:
    """Deletes the item and its ratings."""
    if not await service.threads.for_writes(service.store.delete_item, item_id):
        raise UnknownItemError(item_id)


async def _edit(service: Service, item_id: str, fields: ItemFields, replace: bool) -> tuple[Item, bool]:
    if fields.item_id not in (None, item_id):
        raise InputError("item_id differs from the id in the path. An id cannot be changed: leave it out.")
    values = {
        "title": fields.title or "",
        "categories": [*dict.fromkeys(fields.categories)],
        "hidden": fields.hidden,
    }
    given: dict[str, Any] = {
        name: values[name] for name in values if replace or name in fields.model_fields_set
    }
    await service.live.refresh()
    edited = await service.threads.for_writes(service.store.edit_item, item_id, create=replace, **given)
    if not edited:
        raise UnknownItemError(item_id)
    return _describe(edited[0], service.live.catalogue), edited[1]


def _describe(item: items.Item, catalogue: Catalogue | None) -> Item:
    intent, weights = None, {}
    if catalogue and (index := catalogue.model.item_index.get(item.id)) is not None:
        intent, phi = catalogue.intents[index], catalogue.model.tables.phi[index].tolist()
        weights = {k: weight for k, weight in enumerate(phi) if weight >= LEAST_WEIGHT or k == intent}
    return {
        "item_id": item.id,
        "title": item.title or None,
        "categories": [*item.categories],
        "hidden": item.hidden,
        "intent": intent,
        "intents": heaviest_first(weights),
    }
