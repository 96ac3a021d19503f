"""The intent channels."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query

from app.http.schemas.replies import Intent, Intents
from app.http.schemas.requests import ListOptions, Renaming
from app.serving.lists import Ask, carry_out, plan
from app.serving.service import Served, Service
from ddcf_core.catalogue import Catalogue
from ddcf_core.strategies import check_weights

router = APIRouter(tags=["Intents"])


@router.get("/intents")
async def list_intents(service: Served, options: Annotated[ListOptions, Query()]) -> Intents:
    """Every intent, with its share of the users' attention and its most liked items."""
    catalogue = await service.live.current()
    intents = await _describe(service, catalogue, range(catalogue.model.channels), options)
    return {"model": catalogue.model.id, "intents": intents}


@router.get("/intents/{intent}")
async def get_intent(service: Served, intent: int, options: Annotated[ListOptions, Query()]) -> Intent:
    return (await _describe(service, await service.live.current(), [intent], options))[0]


@router.patch("/intents/{intent}")
async def rename_intent(service: Served, intent: int, renaming: Renaming) -> Intent:
    """The name stays with the intent through retraining and rollback."""
    catalogue = await service.live.current()
    check_weights(catalogue.model, {intent: 1})
    key = catalogue.model.intent_keys[intent]
    await service.threads.for_writes(service.store.rename_intent, key, renaming.name)
    return (await _describe(service, catalogue, [intent], ListOptions.model_validate({})))[0]


async def _describe(
    service: Service, catalogue: Catalogue, intents: Sequence[int], options: ListOptions
) -> list[Intent]:
    plans = [plan(Ask(options, weights={intent: 1}), catalogue) for intent in intents]
    lists = await service.threads.for_long_lists(carry_out, plans)
    names, shares = await service.names.of(catalogue), catalogue.model.shares
    return [
        {"intent": k, "name": names[k], "share": float(shares[k]), "items": listed["items"]}
        for k, listed in zip(intents, lists, strict=True)
    ]
