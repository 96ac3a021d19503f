"""Builds the ASGI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.types import ASGIApp

from app.http.admission import Gate
from app.http.responses import EXPECTED, PROBLEM_JSON, problem_for
from app.http.routes import intents, items, lists, models, operations, pages, ratings, users
from app.http.schemas.replies import Problem
from app.logs import log
from app.serving.service import Service
from app.settings import Settings

HOT_ROUTERS = (lists.hot, ratings.hot)
ROUTERS = (ratings.router, users.router, intents.router, items.router, models.router, operations.router)


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds the key, which the gate checks before FastAPI sees a request."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}, {}]}


def create_app(settings: Settings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        async with aclosing(Service(settings)) as service:
            await service.live.refresh()
            if service.live.catalogue is None:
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
    api = Api(
        title="DDCF",
        summary="Recommendations that people can steer.",
        version=version("ddcf"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": problem, "5XX": problem},
        exception_handlers=dict.fromkeys((*EXPECTED, Exception), _handle),
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (*HOT_ROUTERS, *ROUTERS):
        api.include_router(router)
    pages.add_to(api)
    return Gate(api, [cast(APIRoute, route) for router in HOT_ROUTERS for route in router.routes], settings)


async def _handle(_: Request, error: Exception) -> Response:
    return problem_for(error)
