"""Users: finding and merging them, their intents, their saved mix, and forgetting them."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from app.http.schemas.fields import PathId
from app.http.schemas.history import Merging
from app.http.schemas.options import SimilarUserPage, UserSearch
from app.http.schemas.replies import Merged, OwnItem, SavedMix, UserIntent, UserIntents, Users
from app.serving.service import Served
from ddcf_core.lists.replies import SimilarUsers, heaviest_first, mention
from ddcf_core.model.mixes import located
from ddcf_core.profiles import intents_of

SHOWN_ITEMS = 10

router = APIRouter(tags=["Users"])


@router.get("/users")
def list_users(service: Served, options: Annotated[UserSearch, Query()]) -> Users:
    """In the order of their ids, each with their numbers of ratings and events."""
    users = service.store.list_users(options.n, options.offset, options.q)
    return {
        "users": [{"user_id": user, "ratings": ratings, "events": events} for user, ratings, events in users]
    }


@router.delete("/users/{user_id}", status_code=204)
async def forget_user(service: Served, user_id: PathId) -> None:
    """Removes the user's ratings, events, mix and cache entries. Succeeds also for an unknown user."""
    await service.forget(user_id)


@router.post("/users/{user_id}/merge")
async def merge_users(service: Served, user_id: PathId, options: Merging) -> Merged:
    """Moves another id's history to this user, as from a cookie at sign-in. A retry changes nothing."""
    return {"user_id": user_id, "moved": await service.merge(user_id, options.from_id)}


@router.get("/users/{user_id}/intents")
def user_intents(service: Served, user_id: PathId) -> UserIntents:
    """γ: the user's intents, heaviest first, with the items of theirs behind each. None for a stranger."""
    recommender = service.follower.require()
    catalogue = recommender.catalogue
    intents: list[UserIntent] = []
    if user := service.store.users([user_id]).get(user_id):
        names = recommender.intent_names()
        ratings = dict(zip(user.history.item_ids, map(float, user.history.values), strict=True))
        for intent, weight, item_ids in intents_of(catalogue.model, user.history):
            items: list[OwnItem] = [
                {**mention(catalogue, catalogue.positions[item_id]), "rating": ratings.get(item_id)}
                for item_id in item_ids[:SHOWN_ITEMS]
            ]
            intents.append({"intent": intent, "weight": weight, "name": names[intent], "items": items})
    return {"user_id": user_id, "model": catalogue.model.id, "intents": intents}


@router.get("/users/{user_id}/similar")
def similar_users(
    service: Served, user_id: PathId, options: Annotated[SimilarUserPage, Query()]
) -> SimilarUsers:
    """Users with like tastes, by their histories as they are now. None for a stranger."""
    return service.follower.require().similar_users(user_id, options.n, options.offset)


@router.get("/users/{user_id}/intent-mix")
def saved_mix(service: Served, user_id: PathId) -> SavedMix:
    """The saved mix, in the active model's intents; 404 if there is none."""
    model = service.follower.require().model
    user = service.store.users([user_id]).get(user_id)
    if not (weights := located(model, user.mix if user else None)):
        raise HTTPException(404, 'This user has no saved mix. POST one here with "save": true.')
    by_key = {str(intent): weight for intent, weight in weights.items()}
    return {"user_id": user_id, "weights": by_key, "intents": heaviest_first(weights)}


@router.delete("/users/{user_id}/intent-mix", status_code=204)
def delete_mix(service: Served, user_id: PathId) -> None:
    """Goes back to the user's own intents. Succeeds also if there is no saved mix."""
    service.store.save_mix(user_id, None)
