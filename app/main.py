"""Builds the ASGI application."""

from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic import TypeAdapter
from starlette.types import ASGIApp

from app.http.dispatcher import Dispatcher
from app.http.responses import PROBLEM_JSON
from app.http.routes import (
    events,
    intents,
    items,
    lists,
    models,
    operations,
    pages,
    pictures,
    ratings,
    results,
    users,
)
from app.http.schemas.replies import Problem
from app.serving.lifespan import lifespan
from app.settings import Settings

# Paths are tried in this order, so the busiest come first.
RESOURCES = (lists, events, ratings, users, intents, items, pictures, models, results, operations, pages)
ROUTERS = [resource.router for resource in RESOURCES]


def create_app(settings: Settings) -> ASGIApp:
    problem = {
        "description": "Problem details",
        "content": {PROBLEM_JSON: {"schema": TypeAdapter(Problem).json_schema()}},
    }
    api = FastAPI(
        title="DDCF",
        summary="Recommendations that people can steer.",
        version=version("ddcf"),
        lifespan=partial(lifespan, settings),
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
