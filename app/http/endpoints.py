"""Calls a route's function with what it names: the parts of its path, `options`, `service` and so on.

`options` is a Pydantic model, read from the query of a GET and from the body of anything else. An `async`
function runs on the event loop. A plain one may block: it gets a thread, in a worker that has caught up.
"""

from functools import partial
from inspect import iscoroutinefunction
from typing import Any, get_type_hints

from fastapi import Request, Response
from pydantic import TypeAdapter
from starlette.types import Scope
from typing_extensions import TypedDict

from app.http.keys import require_full_key
from app.http.parsing import parse_body, parse_query, repeatable
from app.http.responses import Json
from app.limits import MAX_BODY
from ddcf_core.errors import InputError

SMALL_BODY = 250_000  # Bytes. A larger body is parsed in a thread, where it holds up nobody.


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
        self._lists = repeatable(self._options) if self._options else set()
        # Browsers, probes and scrapers add parameters of their own.
        self._reads_query = route.include_in_schema and "Operations" not in route.tags
        self.body_limit: int = getattr(self._options, "limit", MAX_BODY)

    async def call(self, scope: Scope, path: dict[str, str], body: bytearray, may_write: bool) -> Response:
        arguments, service = self._check_path(path), scope["state"]["service"]
        query = parse_query(scope["query_string"], self._fields, self._lists) if self._reads_query else {}
        writes = scope["method"] not in ("GET", "HEAD")
        if self._options and not writes:
            arguments["options"] = self._options.__pydantic_validator__.validate_python(query)
        elif query:
            raise InputError(f"This route takes {min(query)} in its JSON body, not in the query.")
        elif self._options:
            parse = partial(parse_body, body, self._options)
            options = parse() if len(body) <= SMALL_BODY else await service.threads.for_bodies(parse)
            arguments["options"], writes = options, options.stores
        if writes:
            require_full_key(may_write)
        if "service" in self._takes:
            arguments["service"] = service
        if "may_write" in self._takes:
            arguments["may_write"] = may_write
        if "request" in self._takes:
            arguments["request"] = Request(scope)
        work = partial(self._function, **arguments)
        reply = await (service.run(work, writes) if self._blocks else work())
        if reply is None:
            return Response(status_code=204)
        return reply if isinstance(reply, Response) else Json(reply)
