"""The one path of a request: match it, admit it, read its body, call its endpoint, and time it.

FastAPI declares and documents the routes, and runs the lifespan. Its router and dependency solver are
passed by, because they cost more than ranking a list does.
"""

import re
from asyncio import CancelledError
from collections.abc import Iterable
from time import perf_counter

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from app import limits, metrics
from app.http.endpoints import Endpoint
from app.http.keys import Headers, KeyCheck
from app.http.responses import problem_for
from app.logs import log
from app.settings import Settings

JSON_TYPE = re.compile(rb"application/(\S+\+)?json\s*(;|$)", re.IGNORECASE)
METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
NEVER_SHED = frozenset({"/healthz", "/metrics"})
NO_ROUTE = "No such route or method; /docs lists them. In an id, write / as %2F."


class Dispatcher:
    def __init__(self, lifespan: ASGIApp, routers: Iterable[APIRouter], settings: Settings) -> None:
        self._lifespan, self._keys, self._access_log = lifespan, KeyCheck(settings), settings.access_log
        self._endpoints: dict[str, list[Endpoint]] = {}
        for endpoint in (Endpoint(route) for router in routers for route in router.routes):
            for method in endpoint.methods:
                self._endpoints.setdefault(method, []).append(endpoint)
        self._requests = self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._lifespan(scope, receive, send)
        start, body = perf_counter(), bytearray()
        self._requests += 1
        try:
            try:
                reply = await self._dispatch(scope, receive, body)
            except Exception as error:
                reply = problem_for(error)
            except CancelledError:  # The time for a graceful shutdown is up.
                reply = problem_for(HTTPException(503, "The server is stopping. Try again."))
            await reply(scope, receive, send)
        finally:
            self._requests -= 1
            self._held_bytes -= len(body)
        return self._record(scope, reply.status_code, perf_counter() - start)

    async def _dispatch(self, scope: Scope, receive: Receive, body: bytearray) -> Response:
        method, headers = scope["method"], dict(scope["headers"])
        path = scope["raw_path"].decode()  # Left escaped, so that %2F splits no id.
        match = None
        for endpoint in self._endpoints.get(method, ()):
            if match := endpoint.match(path):
                scope["template"] = endpoint.template
                break
        may_write = self._keys.admit(method, path, headers)
        if not match:
            raise self._no_route(path)
        room = limits.MAX_REQUESTS if method == "GET" else limits.MAX_NON_GETS
        if self._requests > room and path not in NEVER_SHED:
            raise limits.OverloadedError
        if method in ("POST", "PUT", "PATCH"):
            await self._read_body(receive, headers, endpoint.body_limit, body)
        return await endpoint.call(scope, match.groupdict(), body, may_write)

    def _no_route(self, path: str) -> HTTPException:
        allowed = sorted(m for m, each in self._endpoints.items() if any(e.match(path) for e in each))
        return HTTPException(
            405 if allowed else 404, NO_ROUTE, {"Allow": ", ".join(allowed)} if allowed else {}
        )

    async def _read_body(self, receive: Receive, headers: Headers, limit: int, body: bytearray) -> None:
        more, declared = True, int(headers.get(b"content-length", 0))
        while more and max(declared, len(body)) <= limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise HTTPException(408, "The connection closed before the body's end.")
            body += message["body"]
            self._held_bytes += len(message["body"])
            if self._held_bytes > limits.MAX_HELD_BYTES:
                raise limits.OverloadedError
            more = message["more_body"]
        if more or len(body) > limit:
            raise HTTPException(413, f"The body is over {limit // limits.MIB} MiB. Send it in parts.")
        if body and not JSON_TYPE.match(headers.get(b"content-type", b"")):
            raise HTTPException(415, "Send JSON, with the header 'Content-Type: application/json'.")

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Only known methods and route templates: clients must not be able to mint labels.
        method = scope["method"] if scope["method"] in METHODS else "other"
        route = scope.get("template", "other")
        metrics.latency_of(method, route, status).observe(seconds)
        if self._access_log:
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 5)}
            log.info("Request", extra=fields)
