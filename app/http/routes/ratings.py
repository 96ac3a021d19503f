"""Ratings. A write is on disk when it is acknowledged, and counts from the next request on."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.http.keys import require_full_key
from app.http.responses import Json
from app.http.schemas.fields import PathId
from app.http.schemas.replies import Ratings, Received
from app.http.schemas.requests import NewRating, NewRatings, RatingsPage
from app.serving.service import Served, Service, service_of
from ddcf_core.db import Rating

hot = APIRouter(tags=["Ratings"])
router = APIRouter(tags=["Ratings"])


@hot.put("/users/{user_id}/ratings/{item_id}", response_model=Received)
async def rate(request: Request, user_id: PathId, item_id: PathId, options: NewRating) -> Json:
    """The newest rating of a pair stands. An unknown user or item is created."""
    return await _write(service_of(request), [Rating(user_id, item_id, options.rating, options.timestamp)])


@hot.post("/ratings", response_model=Received)
async def rate_in_bulk(request: Request, options: NewRatings) -> Json:
    """Stores all of the ratings, or none."""
    require_full_key(request.scope["may_write"])
    ratings = [Rating(r["user_id"], r["item_id"], r["rating"], r.get("timestamp")) for r in options.ratings]
    return await _write(service_of(request), ratings)


async def _write(service: Service, ratings: list[Rating]) -> Json:
    return Json(Received(received=len(ratings), changed=await service.writer.write(ratings)))


@router.delete("/users/{user_id}/ratings/{item_id}", status_code=204)
async def delete_rating(service: Served, user_id: PathId, item_id: PathId) -> None:
    """Succeeds also if there is no such rating."""
    await service.threads.for_writes(service.store.delete_rating, user_id, item_id)


@router.get("/users/{user_id}/ratings")
async def list_ratings(service: Served, user_id: PathId, page: Annotated[RatingsPage, Query()]) -> Ratings:
    """Newest first."""
    read, store = service.threads.for_reads, service.store
    ratings, total = await read(store.user_ratings, user_id, page.n, page.offset)
    titles = await read(store.titles, [rating.item_id for rating in ratings])
    return {
        "user_id": user_id,
        "total": total,
        "ratings": [
            {
                "item_id": item_id,
                "title": titles.get(item_id) or None,
                "rating": value,
                "timestamp": time or 0,
            }
            for _, item_id, value, time in ratings
        ],
    }
