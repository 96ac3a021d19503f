"""The catalogue. A change counts from the next request on."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.http.connections import Reply
from app.http.responses import as_json
from app.http.schemas.fields import PathId
from app.http.schemas.items import ItemFields, NewItems
from app.http.schemas.options import ItemSearch
from app.http.schemas.replies import Item, Items, Received
from app.serving.service import Served, Service
from ddcf_core.catalogue import UnknownItemError
from ddcf_core.lists.replies import heaviest_first
from ddcf_core.records import items

LEAST_WEIGHT = 0.01  # Of an intent in φ, to be shown.

router = APIRouter(tags=["Items"])


@router.get("/items")
def search_items(service: Served, options: Annotated[ItemSearch, Query()]) -> Items:
    """Items whose title holds all the words, however they are typed, or whose id is `q`; closest first."""
    filters: dict[str, Any] = options.model_dump(include={"offset", "exclude", "hidden"})
    found = service.store.search_items(options.q, options.n + 1, categories=options.category, **filters)
    return {
        "items": [_describe(service, item) for item in found[: options.n]],
        "more": len(found) > options.n,
    }


@router.post("/items")
def edit_items(service: Served, options: NewItems) -> Received:
    """Sets the given fields of all of the items, or of none. An unknown item is created."""
    changed = service.store.edit_items([item.edit(item.item_id) for item in options.items])
    return {"received": len(options.items), "changed": changed}


@router.get("/items/{item_id}")
def get_item(service: Served, item_id: PathId) -> Item:
    """`intents` is φ, heaviest first. It is empty, and `intent` null, for an item newer than the model."""
    if not (item := service.store.item(item_id)):
        raise UnknownItemError(item_id)
    return _describe(service, item)


@router.put(
    "/items/{item_id}", response_model=Item, responses={201: {"model": Item, "description": "Created"}}
)
def put_item(service: Served, item_id: PathId, options: ItemFields) -> Reply:
    """Creates or replaces the item. It keeps a description, attributes or created_at that is left out."""
    item, created = _edit(service, options.edit(item_id, replace=True), create=True)
    return as_json(item, 201 if created else 200)


@router.patch("/items/{item_id}")
def edit_item(service: Served, item_id: PathId, options: ItemFields) -> Item:
    """Changes the given fields, and attributes key by key. A hidden item appears in no list."""
    return _edit(service, options.edit(item_id), create=False)[0]


@router.delete("/items/{item_id}", status_code=204)
async def delete_item(service: Served, item_id: PathId) -> None:
    """Deletes the item with its ratings and events."""
    await service.threads.for_reads(service.store.thin_out_item, item_id)
    if not await service.writer.run(lambda: service.store.delete_item(item_id)):
        raise UnknownItemError(item_id)


def _edit(service: Service, edit: items.ItemEdit, create: bool) -> tuple[Item, bool]:
    if not (edited := service.store.edit_item(edit, create)):
        raise UnknownItemError(edit.id)
    return _describe(service, edited[0]), edited[1]


def _describe(service: Service, item: items.Item) -> Item:
    intent, weights, recommender = None, {}, service.follower.recommender
    at = recommender.catalogue.positions.get(item.id) if recommender else None
    if recommender and at is not None and (intent := recommender.catalogue.intent(at)) is not None:
        phi = recommender.catalogue.scene.channels.phi(at).tolist()
        weights = {k: weight for k, weight in enumerate(phi) if weight >= LEAST_WEIGHT or k == intent}
    return {
        "item_id": item.id,
        "title": item.title or None,
        "categories": [*item.categories],
        "hidden": item.hidden,
        "description": item.description or None,
        "attributes": {**item.attributes},
        "created_at": item.created_at,
        "intent": intent,
        "intents": heaviest_first(weights),
    }
