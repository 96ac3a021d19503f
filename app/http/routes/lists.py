"""Lists of items, for every page of a shop."""

from typing import Annotated, cast

from fastapi import APIRouter, Query

from app.http.schemas.fields import PathId
from app.http.schemas.options import (
    Candidates,
    ChartOptions,
    ItemListOptions,
    Mix,
    RowOptions,
    UserListOptions,
    Visit,
)
from app.serving.service import Served
from app.serving.writer import off_scale
from ddcf_core.lists.replies import ItemList, RowPage

router = APIRouter(tags=["Recommendations"])


@router.get("/users/{user_id}/recommendations")
async def recommend(
    service: Served, user_id: PathId, options: Annotated[UserListOptions, Query()]
) -> ItemList:
    """A blend of the user's top intents, their saved mix, or one intent. Unknown users get `popular`."""
    return await service.lists.answer(options.ask(user_id))


@router.post("/users/{user_id}/intent-mix")
async def mix_intents(service: Served, user_id: PathId, options: Mix) -> ItemList:
    """A list whose places are shared out among intents by weight."""
    if options.model:
        await service.model_meant(options.model, options.weights)
    reply = await service.lists.answer(options.ask(user_id))
    if options.save:  # Only now, so that a request that is refused saves nothing.
        await service.save_mix(user_id, options.weights, options.model)
    return reply


@router.get("/items/{item_id}/similar")
async def similar_items(
    service: Served, item_id: PathId, options: Annotated[ItemListOptions, Query()]
) -> ItemList:
    """Items with like intents. For an item newer than the model, the popular ones of its categories."""
    return await service.lists.answer(options.ask(options.user, similar_to=item_id))


@router.post("/recommendations")
async def recommend_to_visitor(service: Served, options: Visit) -> ItemList:
    """A list for someone with no id, from the ratings, events or basket in the request. Stores nothing."""
    await service.follower.catch_up()
    if refusal := off_scale(service.follower.scale, (row["rating"] for row in options.ratings)):
        raise refusal
    return await service.lists.answer(options.ask())


@router.get("/items/{item_id}/together")
async def items_together(
    service: Served, item_id: PathId, options: Annotated[ItemListOptions, Query()]
) -> ItemList:
    """What is taken with the item."""
    return await service.lists.answer(options.ask(options.user, together_with=item_id))


@router.post("/users/{user_id}/rank")
async def rank_items(service: Served, user_id: PathId, options: Candidates) -> ItemList:
    """All of the given items once, best first; disliked and then unknown ones last. Stores nothing."""
    return await service.lists.answer(options.ask(user_id, among=options.item_ids))


@router.get("/users/{user_id}/rows")
async def user_rows(service: Served, user_id: PathId, options: Annotated[RowOptions, Query()]) -> RowPage:
    """A home page: titled rows of intents, "buy again", "because you…" and trends, with no item twice."""
    return cast("RowPage", await service.lists.answer(options.ask(user_id, rows=options.rows)))


@router.get("/lists/trending")
async def list_trending(service: Served, options: Annotated[ChartOptions, Query()]) -> ItemList:
    """What most people took lately. `user` drops what that user had."""
    return await service.lists.answer(options.ask(options.user, chart="trending", repeats=options.repeats))


@router.get("/lists/new")
async def list_new(service: Served, options: Annotated[ChartOptions, Query()]) -> ItemList:
    """The newest items: by `created_at`, else by when they were added or first taken."""
    return await service.lists.answer(options.ask(options.user, chart="new", repeats=options.repeats))
