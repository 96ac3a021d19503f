"""Calls the hot routes without FastAPI's router and dependency solver, which cost more than their work.

The routes stay ordinary FastAPI endpoints, so the same Pydantic models validate here and document there.
"""

from collections.abc import Callable
from typing import Any, get_origin, get_type_hints
from urllib.parse import unquote_plus

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter
from starlette.types import Scope

from app.http.schemas.fields import PathId
from ddcf_core.errors import InputError

_validate_id: Callable[[str], str] = TypeAdapter(PathId).validator.validate_python


class Shortcut:
    """For an endpoint that takes `request`, the ids in its path and `options`, and returns a Response."""

    def __init__(self, route: APIRoute) -> None:
        options: type[BaseModel] = get_type_hints(route.endpoint)["options"]
        self.route = route
        self._validator = options.__pydantic_validator__
        self._fields = {*options.model_fields}
        self._lists = {n for n, field in options.model_fields.items() if get_origin(field.annotation) is list}

    async def call(self, scope: Scope, ids: tuple[str, ...], body: bytearray) -> Response:
        if scope["method"] == "GET":
            options = self._validator.validate_python(self._parameters(scope["query_string"]))
        elif scope["query_string"] and (
            misplaced := self._fields & {*self._parameters(scope["query_string"])}
        ):
            raise InputError(
                f"A {scope['method']} takes {min(misplaced)} in its JSON body, not in the query."
            )
        else:
            options = self._validator.validate_json(body)
        reply: Response = await self.route.endpoint(Request(scope), *map(_validate_id, ids), options)
        return reply

    def _parameters(self, query: bytes) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for pair in query.decode(errors="replace").split("&"):
            name, _, value = pair.partition("=")
            if "%" in value or "+" in value:
                value = unquote_plus(value)
            if name in self._lists:
                found.setdefault(name, []).append(value)
            else:
                found[name] = value
        return found
