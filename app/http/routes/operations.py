"""Health and metrics."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from app import metrics
from app.http.connections import Reply
from app.http.keys import MayWrite
from app.http.responses import as_reply
from app.http.schemas.replies import Access, Health
from app.serving.service import Served
from app.serving.stored_metrics import stored_metrics
from ddcf_core.db import StorageError

router = APIRouter(tags=["Operations"])
OPEN: dict[str, list[str]] = {"security": []}


@router.get("/healthz", openapi_extra=OPEN)
async def alive() -> Health:
    return {"status": "alive"}


@router.get("/readyz", openapi_extra=OPEN)
async def ready(service: Served) -> Health:
    """200 when a model is loaded and the database answers, else 503."""
    return {"status": "ready", "model": (await service.follower.current()).model.id}


@router.get("/access")
async def access(may_write: MayWrite) -> Access:
    """What the key of this request may do."""
    return {"may_write": may_write}


@router.get("/metrics", response_class=PlainTextResponse, response_model=None)
async def prometheus_metrics(service: Served) -> Reply:
    stored = None
    with suppress(StorageError):
        await service.follower.catch_up()
        stored = await asyncio.to_thread(stored_metrics, service.reports)
    text = await asyncio.to_thread(metrics.exposition, service.follower.serving, stored)
    return as_reply(text, b"text/plain; version=0.0.4; charset=utf-8")
