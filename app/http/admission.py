"""The outermost ASGI application: admits a request, reads its body, dispatches it and times it."""

import re
from collections.abc import Iterable
from time import perf_counter

from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits, metrics
from app.http.hot_routes import Shortcut
from app.http.keys import Guard, Headers
from app.http.responses import problem_for
from app.logs import log
from app.settings import Settings

JSON_TYPE = re.compile(rb"application/(\S+\+)?json\s*(;|$)", re.IGNORECASE)
METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
NEVER_SHED = frozenset({"/healthz", "/metrics"})


class Gate:
    def __init__(self, app: ASGIApp, hot_routes: Iterable[APIRoute], settings: Settings) -> None:
        self._app = app
        self._guard = Guard(settings)
        self._access_log = settings.access_log
        self._shortcuts: dict[str, list[Shortcut]] = {}
        for route in hot_routes:
            for method in route.methods or ():
                self._shortcuts.setdefault(method, []).append(Shortcut(route))
        self._requests = self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status, body, replayed = perf_counter(), 500, bytearray(), False

        async def replay() -> Message:
            nonlocal replayed
            if replayed:
                return await receive()  # From here on, only a disconnection is left to tell.
            replayed = True
            return {"type": "http.request", "body": bytes(body)}

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self._requests += 1
        try:
            try:
                reply = await self._dispatch(scope, receive, body)
            except Exception as error:
                reply = problem_for(error)
            await reply(scope, replay, note_status)
        finally:
            self._requests -= 1
            self._held_bytes -= len(body)
            self._record(scope, status, perf_counter() - start)
        return None

    async def _dispatch(self, scope: Scope, receive: Receive, body: bytearray) -> ASGIApp:
        """A hot route's reply, or FastAPI to find one."""
        method, headers = scope["method"], dict(scope["headers"])
        path = scope["path"] = scope["raw_path"].decode()  # Left escaped, so that %2F splits no id.
        shortcut = None
        for candidate in self._shortcuts.get(method, ()):
            if match := candidate.route.path_regex.match(path):
                shortcut, scope["route"] = candidate, candidate.route
                break

        scope["may_write"] = self._guard.admit(method, path, headers)
        room = limits.MAX_REQUESTS if method == "GET" else limits.MAX_NON_GETS
        if self._requests > room and path not in NEVER_SHED:
            raise limits.OverloadedError
        if method in ("POST", "PUT", "PATCH"):
            limit = limits.MAX_BULK_BODY if path == "/ratings" else limits.MAX_BODY
            await self._read_body(receive, headers, limit, body)
        return await shortcut.call(scope, match.groups(), body) if shortcut and match else self._app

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
        route = getattr(scope.get("route"), "path", "other")
        metrics.latency_of(method, route, status).observe(seconds)
        if self._access_log:
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 5)}
            log.info("Request", extra=fields)
