"""Calls a route's function with what its signature names: the parts of its path, `options` and `service`.

`options` is a Pydantic model, read from the query of a GET and from the body of anything else. An `async`
function runs on the event loop. A plain one may block: it gets a thread, in a worker that has caught up.
"""

from codecs import BOM_UTF8
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, get_origin, get_type_hints
from urllib.parse import unquote_plus

from fastapi import Request, Response
from pydantic import TypeAdapter
from starlette.types import Scope
from typing_extensions import TypedDict

from app.http.keys import require_full_key
from app.http.responses import Json
from app.limits import MAX_BODY
from ddcf_core.errors import InputError


class Endpoint:
    def __init__(self, route: Any) -> None:
        self.template, self.match = route.path, route.path_regex.match
        self.methods = {"GET", "HEAD"} if "GET" in route.methods else route.methods
        self._function, self._blocks = route.endpoint, not iscoroutinefunction(route.endpoint)
        self._takes = get_type_hints(route.endpoint, include_extras=True)
        parts = TypedDict("parts", {name: self._takes[name] for name in route.param_convertors})  # type: ignore[misc]
        self._check_path = TypeAdapter(parts).validator.validate_python
        self._options = get_type_hints(route.endpoint).get("options")
        self._fields = self._options.model_fields if self._options else {}
        self._lists = {name for name, field in self._fields.items() if get_origin(field.annotation) is list}
        self.body_limit: int = getattr(self._options, "limit", MAX_BODY)

    async def call(self, scope: Scope, path: dict[str, str], body: bytearray, may_write: bool) -> Response:
        arguments, service = self._check_path(path), scope["state"]["service"]
        writes = scope["method"] not in ("GET", "HEAD")
        if self._options:
            validator, query = self._options.__pydantic_validator__, self._parameters(scope["query_string"])
            if not writes:
                arguments["options"] = validator.validate_python(query)
            elif misplaced := query.keys() & self._fields:
                raise InputError(f"This route takes {min(misplaced)} in its JSON body, not in the query.")
            else:
                arguments["options"] = options = validator.validate_json(body.removeprefix(BOM_UTF8))
                writes = options.stores
        if writes:
            require_full_key(may_write)
        if "service" in self._takes:
            arguments["service"] = service
        if "request" in self._takes:
            arguments["request"] = Request(scope)
        work = partial(self._function, **arguments)
        reply = await (service.run(work, writes) if self._blocks else work())
        if reply is None:
            return Response(status_code=204)
        return reply if isinstance(reply, Response) else Json(reply)

    def _parameters(self, query: bytes) -> dict[str, Any]:
        """Starlette's QueryParams takes several times as long."""
        found: dict[str, Any] = {}
        for pair in query.decode(errors="replace").split("&"):
            name, _, value = pair.partition("=")
            if "%" in value or "+" in value:
                value = unquote_plus(value)
            if name in self._lists:
                found.setdefault(name, []).append(value)
            elif name:
                found[name] = value
        return found
