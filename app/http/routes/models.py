"""Model versions."""

from typing import cast

from fastapi import APIRouter, Request

from app.http.keys import require_full_key
from app.http.schemas.fields import PathId
from app.http.schemas.replies import Models, ModelVersion
from app.serving.service import Served
from ddcf_core.artifact import load
from ddcf_core.db import UnknownModelError

router = APIRouter(tags=["Models"])


@router.get("/models")
async def list_models(service: Served) -> Models:
    """Newest first, with the rating scale of the one that is being served."""
    await service.live.refresh()
    read, catalogue = service.threads.for_reads, service.live.catalogue
    reply: Models = {
        "active": await read(service.store.active_model),
        "scale": None,
        "models": [cast(ModelVersion, record._asdict()) for record in await read(service.store.models)],
    }
    if catalogue:
        scale = catalogue.model.scale
        reply["scale"] = {"low": scale.accepted[0], "high": scale.accepted[1], "like": scale.like}
    return reply


@router.post("/models/{model_id}/activate")
async def activate_model(request: Request, service: Served, model_id: PathId) -> Models:
    """Every worker and replica switches to it, with no restart. A damaged model gets 409."""
    require_full_key(request.scope["may_write"])
    if model_id not in (record.id for record in await service.threads.for_reads(service.store.models)):
        raise UnknownModelError(model_id)
    await service.threads.for_reads(load, service.settings.models / model_id)
    await service.threads.for_writes(service.store.activate_model, model_id)
    await service.live.refresh(patient=True)
    return await list_models(service)
