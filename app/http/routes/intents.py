"""The intent channels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from app.http.schemas.options import ListOptions, Renaming
from app.http.schemas.replies import Intent, Intents
from app.serving.service import Served, Service
from ddcf_core.lists.steering import check_weights

router = APIRouter(tags=["Intents"])


@router.get("/intents")
def list_intents(service: Served, options: Annotated[ListOptions, Query()]) -> Intents:
    """Every intent, with its share of the users' attention and its most liked items."""
    return _describe(service, options)


@router.get("/intents/{intent}")
def get_intent(service: Served, intent: int, options: Annotated[ListOptions, Query()]) -> Intent:
    return _describe(service, options, [intent])["intents"][0]


@router.patch("/intents/{intent}")
def rename_intent(service: Served, intent: int, options: Renaming) -> Intent:
    """The name stays with the intent through retraining and rollback."""
    model = service.follower.require().model
    service.check_meanings(model, options.model, [intent])
    check_weights(model, {intent: 1})
    service.store.rename_intent(model.intent_keys[intent], options.name)
    return get_intent(service, intent, ListOptions.model_validate({}))


def _describe(service: Service, options: ListOptions, intents: Sequence[int] = ()) -> Intents:
    recommender = service.follower.require()
    model, names = recommender.model, recommender.intent_names()
    intents = intents or range(model.channels)
    lists = recommender.recommend_all([replace(options.ask(), intent=intent) for intent in intents])
    return {
        "model": model.id,
        "intents": [
            {"intent": k, "name": names[k], "share": float(model.shares[k]), "items": listed["items"]}
            for k, listed in zip(intents, lists, strict=True)
        ],
    }
