"""Users: finding one, their intents, their saved mix, and forgetting them."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from app.http.schemas.fields import PathId
from app.http.schemas.replies import SavedMix, UserIntent, UserIntents, Users
from app.http.schemas.requests import UserSearch
from app.serving.lists import heaviest_first, mention
from app.serving.service import Served
from ddcf_core.model.mixes import located
from ddcf_core.profiles import intents_of

SHOWN_ITEMS = 10

router = APIRouter(tags=["Users"])


@router.get("/users")
async def list_users(service: Served, search: Annotated[UserSearch, Query()]) -> Users:
    """In the order of their ids, each with their number of ratings."""
    users = await service.threads.for_reads(service.store.list_users, search.n, search.offset, search.q)
    return {"users": [{"user_id": user_id, "ratings": count} for user_id, count in users]}


@router.delete("/users/{user_id}", status_code=204)
async def forget_user(service: Served, user_id: PathId) -> None:
    """Removes the user's ratings, mix and cache entries. Succeeds also for an unknown user."""
    await service.threads.for_writes(service.store.forget, user_id)
    await service.cache.forget(user_id)


@router.get("/users/{user_id}/intents")
async def user_intents(service: Served, user_id: PathId) -> UserIntents:
    """γ: the user's intents, heaviest first, with the rated items behind each. None for an unknown user."""
    catalogue = await service.live.current()
    model, read = catalogue.model, service.threads.for_reads
    intents: list[UserIntent] = []
    if user := (await read(service.store.users, [user_id])).get(user_id):
        names = await service.names.of(catalogue)
        for intent, weight, item_ids in await read(intents_of, model, user.history):
            items = [mention(catalogue, catalogue.positions[item_id]) for item_id in item_ids[:SHOWN_ITEMS]]
            intents.append({"intent": intent, "weight": weight, "name": names[intent], "items": items})
    return {"user_id": user_id, "model": model.id, "intents": intents}


@router.get("/users/{user_id}/intent-mix")
async def saved_mix(service: Served, user_id: PathId) -> SavedMix:
    """The saved mix, in the active model's intents; 404 if there is none."""
    model = (await service.live.current()).model
    user = (await service.threads.for_reads(service.store.users, [user_id])).get(user_id)
    if not (weights := located(model, user.mix if user else None)):
        raise HTTPException(404, 'This user has no saved mix. POST one here with "save": true.')
    by_key = {str(intent): weight for intent, weight in weights.items()}
    return {"user_id": user_id, "weights": by_key, "intents": heaviest_first(weights)}


@router.delete("/users/{user_id}/intent-mix", status_code=204)
async def delete_mix(service: Served, user_id: PathId) -> None:
    """Goes back to the user's own intents. Succeeds also if there is no saved mix."""
    await service.threads.for_writes(service.store.save_mix, user_id, None)
