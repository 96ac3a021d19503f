"""Calls a route's function with what it names: the parts of its path, `options`, `service` and so on.

`options` is a Pydantic model, read from the query of a GET and from the body of anything else. An `async`
function runs on the event loop. A plain one may block: it gets a thread, in a worker that has caught up.
It returns what is to be sent as JSON, None for no content, or a whole `Reply`.
"""

from collections.abc import Awaitable
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, get_type_hints

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from app.http.connections import Request
from app.http.keys import require_full_key
from app.http.parsing import parse_body, parse_query, repeatable
from app.http.schemas.fields import PathId
from app.limits import MAX_BODY
from app.serving.service import Service
from ddcf_core.errors import InputError
from ddcf_core.records.limits import MAX_ID

SMALL_BODY = 250_000  # Bytes. A larger body is parsed in a thread, where it holds up nobody.


class Endpoint:
    def __init__(self, route: Any, service: Service) -> None:
        self.template, self.match = route.path, route.path_regex.match
        self.methods = {"GET", "HEAD"} if "GET" in route.methods else route.methods
        self._function, self._blocks = route.endpoint, not iscoroutinefunction(route.endpoint)
        self._service, self._takes = service, get_type_hints(route.endpoint, include_extras=True)
        parts = {name: self._takes[name] for name in route.param_convertors}
        self._only_ids = all(kind == PathId for kind in parts.values())
        self._check_path = TypeAdapter(TypedDict("parts", parts)).validator.validate_python  # type: ignore[operator]
        self._options = get_type_hints(route.endpoint).get("options")
        self._check_query = self._options and self._options.__pydantic_validator__.validate_python
        self._fields = self._options.model_fields if self._options else {}
        self._lists = repeatable(self._options) if self._options else set()
        # Browsers, probes and scrapers add parameters of their own.
        self._reads_query = route.include_in_schema and "Operations" not in route.tags
        self.body_limit: int = getattr(self._options, "limit", MAX_BODY)

    def call(self, request: Request, parts: dict[str, Any], may_write: bool) -> Awaitable[Any]:
        plain = self._only_ids and "%" not in request.path and len(request.path) <= MAX_ID
        arguments = parts if plain else self._check_path(parts)
        if "service" in self._takes:
            arguments["service"] = self._service
        if "may_write" in self._takes:
            arguments["may_write"] = may_write
        if "request" in self._takes:
            arguments["request"] = request
        query = parse_query(request.query, self._fields, self._lists) if self._reads_query else {}
        writes = request.method not in ("GET", "HEAD")
        if self._check_query and not writes:
            arguments["options"] = self._check_query(query)
        elif query:
            raise InputError(f"This route takes {min(query)} in its JSON body, not in the query.")
        elif self._options:
            if len(request.body) > SMALL_BODY:
                return self._run_large(request.body, self._options, arguments, may_write)
            arguments["options"] = options = parse_body(request.body, self._options)
            writes = options.stores
        return self._run(arguments, writes, may_write)

    async def _run_large(self, body: bytearray, kind: Any, arguments: dict[str, Any], may_write: bool) -> Any:
        options = await self._service.threads.for_bodies(parse_body, body, kind)
        return await self._run(arguments | {"options": options}, options.stores, may_write)

    def _run(self, arguments: dict[str, Any], writes: bool, may_write: bool) -> Awaitable[Any]:
        if writes:
            require_full_key(may_write)
        if self._blocks:
            return self._service.run(partial(self._function, **arguments), writes)
        return self._function(**arguments)  # type: ignore[no-any-return]
