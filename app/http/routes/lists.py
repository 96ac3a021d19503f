"""Lists of items: the four strategies of Section 3.6."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.http.keys import require_full_key
from app.http.responses import Json
from app.http.schemas.fields import PathId
from app.http.schemas.replies import ItemList
from app.http.schemas.requests import Mix, SimilarOptions, UserListOptions, Visit, VisitorRating
from app.serving.lists import Ask
from app.serving.service import service_of
from app.serving.writer import off_scale
from ddcf_core.model.mixes import pinned
from ddcf_core.ratings import History, Rating, standing
from ddcf_core.strategies import check_weights

hot = APIRouter(tags=["Recommendations"])


@hot.get("/users/{user_id}/recommendations", response_model=ItemList)
async def recommend(request: Request, user_id: PathId, options: Annotated[UserListOptions, Query()]) -> Json:
    """A blend of the user's top intents, their saved mix, or one intent. Unknown users get `popular`."""
    weights = None if options.intent is None else {options.intent: 1.0}
    return Json(await service_of(request).recommender.answer(Ask(options, user_id, weights)))


@hot.post("/users/{user_id}/intent-mix", response_model=ItemList)
async def mix_intents(request: Request, user_id: PathId, options: Mix) -> Json:
    """A list whose places are shared out among intents by weight."""
    service = service_of(request)
    if options.save:
        require_full_key(request.scope["may_write"])
        model = (await service.live.current()).model
        mix = pinned(model, check_weights(model, options.weights))
        await service.threads.for_writes(service.store.save_mix, user_id, mix)
    return Json(await service.recommender.answer(Ask(options, user_id, options.weights, is_mix=True)))


@hot.get("/items/{item_id}/similar", response_model=ItemList)
async def similar_items(
    request: Request, item_id: PathId, options: Annotated[SimilarOptions, Query()]
) -> Json:
    """Items with like intents. For an item newer than the model, the popular ones of its categories."""
    reply = await service_of(request).recommender.answer(Ask(options, options.user, similar_to=item_id))
    return Json({"item_id": item_id, **reply})


@hot.post("/recommendations", response_model=ItemList)
async def recommend_to_visitor(request: Request, options: Visit) -> Json:
    """A list for someone with no id, from the ratings in the request. Stores nothing."""
    service = service_of(request)
    catalogue = await service.live.current()
    if refusal := off_scale(catalogue, (rating["rating"] for rating in options.ratings)):
        raise refusal
    ask = Ask(options, weights=options.weights, is_mix=True)
    return Json(await service.recommender.answer_visitor(ask, catalogue, _history(options.ratings)))


def _history(ratings: list[VisitorRating]) -> History:
    """The newest rating of each item, as if they had all been stored by one bulk write."""
    now = time.time()
    rows = standing([Rating("", r["item_id"], r["rating"], r.get("timestamp")) for r in ratings])
    times = [now if row.time is None else row.time for row in rows]
    return History([row.item_id for row in rows], [row.value for row in rows], times)
