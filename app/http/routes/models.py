"""Model versions."""

from typing import cast

from fastapi import APIRouter

from app.http.schemas.fields import PathId
from app.http.schemas.replies import Models, ModelVersion
from app.serving.service import Served

router = APIRouter(tags=["Models"])


@router.get("/models")
def list_models(service: Served) -> Models:
    """Newest first, with the scale of the stored ratings once a model is being served."""
    models = [cast(ModelVersion, record._asdict()) for record in service.store.models()]
    active = service.store.active_model()
    reply: Models = {
        "active": active,
        "serving": service.follower.serving,
        "failure": service.follower.failure_of(active),
        "pinned": service.store.is_pinned(),
        "training": service.reports.training(),
        "scale": None,
        "models": models,
    }
    if (recommender := service.follower.recommender) and (scale := service.follower.scale):
        reply["scale"] = {"low": scale[0], "high": scale[1], "like": recommender.model.scale.like}
    return reply


@router.post("/models/{model_id}/activate")
async def activate_model(service: Served, model_id: PathId) -> Models:
    """All workers and replicas switch to it, with no restart. Going back pins it. A damaged one gets 409."""
    await service.activate(model_id)
    return await service.run(lambda: list_models(service))
