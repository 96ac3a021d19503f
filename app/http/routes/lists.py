"""Lists of items: the four strategies of Section 3.6."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.http.schemas.fields import PathId
from app.http.schemas.options import Mix, SimilarOptions, UserListOptions, Visit
from app.serving.service import Served
from app.serving.writer import off_scale
from ddcf_core.replies import ItemList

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
    if options.save:
        await service.save_mix(user_id, options.weights, options.model)
    return await service.lists.answer(options.ask(user_id))


@router.get("/items/{item_id}/similar")
async def similar_items(
    service: Served, item_id: PathId, options: Annotated[SimilarOptions, Query()]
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
