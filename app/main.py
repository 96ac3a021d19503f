"""Puts the routes, their schema and a worker's lifespan together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic import TypeAdapter
from starlette.routing import Router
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

described = APIRouter()


def create_app(settings: Settings) -> ASGIApp:
    """Only its lifespan is called through ASGI. That tells each connection what answers its requests."""

    @asynccontextmanager
    async def serving(app: object) -> AsyncIterator[dict[str, Any]]:
        async with lifespan(settings, app) as state:
            yield {"answer": Dispatcher([*ROUTERS, described], state["service"]).answer}

    return Router(lifespan=serving)


@described.get("/openapi.json", include_in_schema=False)
async def openapi() -> dict[str, Any]:
    return _schema()


@cache
def _schema() -> dict[str, Any]:
    problem = {
        "description": "Problem details",
        "content": {PROBLEM_JSON: {"schema": TypeAdapter(Problem).json_schema()}},
    }
    api = FastAPI(
        title="DDCF",
        summary="Recommendations that people can steer.",
        version=version("ddcf"),
        responses={"4XX": problem, "5XX": problem},
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        api.include_router(router)
    schema = api.openapi()
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return schema | {"security": [{"key": []}, {}]}
