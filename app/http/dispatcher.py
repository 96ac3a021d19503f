"""The one path of a request: match it, admit it, read its body, call its endpoint, and time it.

FastAPI declares and documents the routes. Its router and dependency solver are passed by, because they cost
more than ranking a list does.
"""

import re
from asyncio import CancelledError
from collections.abc import Iterable
from time import perf_counter

from fastapi import APIRouter
from starlette.exceptions import HTTPException

from app import limits, metrics
from app.http.connections import Reply, Request
from app.http.endpoints import Endpoint
from app.http.keys import KeyCheck
from app.http.responses import NO_CONTENT, as_json, problem_for
from app.logs import log
from app.serving.service import Service

JSON_TYPE = re.compile(rb"application/(\S+\+)?json\s*(;|$)", re.IGNORECASE)
METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
NEVER_SHED = frozenset({"/healthz", "/metrics"})
NO_ROUTE = "No such route or method; /docs lists them. In an id, write / as %2F."


class Dispatcher:
    def __init__(self, routers: Iterable[APIRouter], service: Service) -> None:
        self._keys, self._access_log = KeyCheck(service.settings), service.settings.access_log
        self._endpoints: dict[str, list[Endpoint]] = {}
        for endpoint in (Endpoint(route, service) for router in routers for route in router.routes):
            for method in endpoint.methods:
                self._endpoints.setdefault(method, []).append(endpoint)
        self._requests = self._held_bytes = 0

    async def answer(self, request: Request) -> Reply:
        start, method, path = perf_counter(), request.method, request.path
        route, match = "other", None
        for endpoint in self._endpoints.get(method, ()):
            if match := endpoint.match(path):
                route = endpoint.template
                break
        self._requests += 1
        try:
            may_write = self._keys.admit(method, path, request.headers)
            if not match:
                raise self._no_route(path)
            room = limits.MAX_REQUESTS if method == "GET" else limits.MAX_NON_GETS
            if self._requests > room and path not in NEVER_SHED:
                raise limits.OverloadedError
            if method in ("POST", "PUT", "PATCH"):
                await self._read_body(request, endpoint.body_limit)
            result = await endpoint.call(request, match.groupdict(), may_write)
            reply = result if type(result) is tuple else NO_CONTENT if result is None else as_json(result)
        except Exception as error:
            reply = problem_for(error)
        except CancelledError:  # The time for a graceful shutdown is up.
            reply = problem_for(HTTPException(503, "The server is stopping. Try again."))
            request.keep_alive = False
        finally:
            self._requests -= 1
            self._held_bytes -= request.held_bytes
        self._record(method, route, reply[0], perf_counter() - start)
        return reply

    def _no_route(self, path: str) -> HTTPException:
        allowed = sorted(m for m, each in self._endpoints.items() if any(e.match(path) for e in each))
        return HTTPException(
            405 if allowed else 404, NO_ROUTE, {"Allow": ", ".join(allowed)} if allowed else {}
        )

    async def _read_body(self, request: Request, limit: int) -> None:
        body, declared = request.body, int(request.headers.get(b"content-length", 0))
        while True:
            if declared > limit or len(body) > limit:
                raise HTTPException(413, f"The body is over {limit // limits.MIB} MiB. Send it in parts.")
            self._held_bytes += len(body) - request.held_bytes
            request.held_bytes = len(body)
            if self._held_bytes > limits.MAX_HELD_BYTES:
                raise limits.OverloadedError
            if not request.more_body:
                break
            if not await request.connection.more_body(request):
                raise HTTPException(408, "The connection closed before the body's end.")
        if body and not JSON_TYPE.match(request.headers.get(b"content-type", b"")):
            raise HTTPException(415, "Send JSON, with the header 'Content-Type: application/json'.")

    def _record(self, method: str, route: str, status: int, seconds: float) -> None:
        # Only known methods and route templates: clients must not be able to mint labels.
        method = method if method in METHODS else "other"
        metrics.latency_of(method, route, status).observe(seconds)
        if self._access_log:
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 5)}
            log.info("Request", extra=fields)
