"""Builds the ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic import TypeAdapter
from starlette.types import ASGIApp

from app.http.dispatcher import Dispatcher
from app.http.responses import PROBLEM_JSON
from app.http.routes import intents, items, lists, models, operations, pages, ratings, users
from app.http.schemas.replies import Problem
from app.logs import log
from app.serving.service import Service
from app.settings import Settings

# Paths are tried in this order, so the busiest come first.
ROUTERS = [module.router for module in (lists, ratings, users, intents, items, models, operations, pages)]


def create_app(settings: Settings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        async with aclosing(Service(settings)) as service:
            await service.follower.catch_up()
            if service.follower.recommender is None:
                log.warning("No model is loaded: lists get 503 until `ddcf train` has made one")
            # Or every full collection would walk all that was imported, in the middle of some request.
            gc.freeze()
            gc.set_threshold(20_000)  # A batch keeps more objects alive than the default allows for.
            yield {"service": service}
        log.info("Stopped")

    problem = {
        "description": "Problem details",
        "content": {PROBLEM_JSON: {"schema": TypeAdapter(Problem).json_schema()}},
    }
    api = FastAPI(
        title="DDCF",
        summary="Recommendations that people can steer.",
        version=version("ddcf"),
        lifespan=lifespan,
        responses={"4XX": problem, "5XX": problem},
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        api.include_router(router)
    described = APIRouter()

    @described.get("/openapi.json", include_in_schema=False)
    async def openapi() -> dict[str, Any]:
        schema = api.openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}, {}]}

    return Dispatcher(api, [*ROUTERS, described], settings)
