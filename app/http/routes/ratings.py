"""Ratings. A write is on disk when it is acknowledged, and counts from the next request on."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.http.schemas.fields import PathId
from app.http.schemas.history import NewRating, NewRatings, as_rating
from app.http.schemas.options import HistoryPage
from app.http.schemas.replies import Ratings, Received
from app.serving.service import Served
from ddcf_core.ratings import Rating

router = APIRouter(tags=["Ratings"])


@router.put("/users/{user_id}/ratings/{item_id}")
async def rate(service: Served, user_id: PathId, item_id: PathId, options: NewRating) -> Received:
    """The newest rating of a pair stands. An unknown user or item is created."""
    rating = Rating(user_id, item_id, options.rating, options.timestamp)
    service.tally.note_items([item_id])
    return {"received": 1, "changed": await service.writer.rate([rating])}


@router.post("/ratings")
async def rate_in_bulk(service: Served, options: NewRatings) -> Received:
    """Stores all of the ratings, or none."""
    ratings = [*map(as_rating, options.ratings)]
    service.tally.note_items([rating.item_id for rating in ratings])
    return {"received": len(ratings), "changed": await service.writer.rate(ratings)}


@router.delete("/users/{user_id}/ratings/{item_id}", status_code=204)
def delete_rating(service: Served, user_id: PathId, item_id: PathId) -> None:
    """Succeeds also if there is no such rating."""
    service.store.delete_rating(user_id, item_id)


@router.get("/users/{user_id}/ratings")
def list_ratings(service: Served, user_id: PathId, options: Annotated[HistoryPage, Query()]) -> Ratings:
    """Newest first."""
    ratings, total = service.store.user_ratings(user_id, options.n, options.offset)
    titles = service.store.titles([rating.item_id for rating in ratings])
    return {
        "user_id": user_id,
        "total": total,
        "ratings": [
            {"item_id": item, "title": titles.get(item) or None, "rating": value, "timestamp": time or 0.0}
            for _, item, value, time in ratings
        ],
    }
