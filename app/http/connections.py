"""Uvicorn's HTTP protocol, with one task for each connection, and limits on every wait for a client.

Requests go to the function `answer` of the lifespan's state, and not through ASGI: its task, messages and
timer for each request cost more than ranking a list does.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

import orjson
from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser, parse_url
from uvicorn.protocols.http.flow_control import HIGH_WATER_LIMIT
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.limits import ARRIVAL_SECONDS, IDLE_SECONDS, MAX_HEAD

Headers = dict[bytes, bytes]  # By their names in lower case.
Reply = tuple[int, bytes, bytes]  # The status, the lines of the headers, and the body.


class Request:
    """As far as it has arrived."""

    def __init__(
        self, connection: "HttpProtocol", method: str, url: bytes, headers: Headers, keep_alive: bool
    ) -> None:
        parts = parse_url(url)
        self.connection, self.method, self.headers, self.keep_alive = connection, method, headers, keep_alive
        self.path = parts.path.decode("ascii")  # Left escaped, so that %2F splits no id.
        self.query = parts.query or b""
        self.body, self.held_bytes = bytearray(), 0  # The latter have been counted against the limit.
        self.more_body, self.response_complete = True, False


class HttpProtocol(HttpToolsProtocol):
    cycle: Request  # type: ignore[assignment]  # The latest, which uvicorn makes the last when it stops.
    headers: Headers  # type: ignore[assignment]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unanswered: deque[Request] = deque()
        self._arrival: asyncio.Future[None] = self.loop.create_future()
        self._head_bytes, self._due = 0, self.loop.time() + IDLE_SECONDS
        self._watch()
        self.tasks.add(task := self.loop.create_task(self._serve(self.app_state["answer"])))
        task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        self._unanswered.clear()
        self.transport.close()  # It is still open after a fault, which asyncio logs.

    def connection_lost(self, exc: Exception | None) -> None:
        self.connections.discard(self)
        self._timer.cancel()
        self.flow.resume_writing()
        self._wake()
        self.parser = self.cycle = None  # type: ignore[assignment]  # Both refer to this.

    async def _serve(self, answer: Callable[[Request], Awaitable[Reply]]) -> None:
        unanswered = self._unanswered
        while unanswered or not self.transport.is_closing():  # A client may send a write and leave.
            if not unanswered:
                await self._more_data()
                continue
            request = unanswered[0]
            self._send(await answer(request), request.method == "HEAD", request.keep_alive)
            unanswered.popleft().response_complete = True
            request.body, self._due = bytearray(), self.loop.time() + IDLE_SECONDS
            if self.flow.write_paused:
                await self.flow.drain()
            elif unanswered:
                await asyncio.sleep(0)  # A long pipeline holds up nobody else.
            if self.transport.is_closing():
                return

    def _send(self, reply: Reply, head_only: bool = False, keep_alive: bool = False) -> None:
        status, lines, body = reply
        if self.transport.is_closing():
            return
        for header in self.server_state.default_headers:
            lines += b"%b: %b\r\n" % header
        ending = b"\r\n" if keep_alive else b"connection: close\r\n\r\n"
        self.transport.write(b"".join((STATUS_LINE[status], lines, ending, b"" if head_only else body)))
        if not keep_alive:
            self.transport.close()

    async def more_body(self, request: Request) -> bool:
        """Wait for more of it. False if the client has gone."""
        if self.transport.is_closing():
            return False
        if request.headers.pop(b"expect", b"").lower() == b"100-continue":
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        await self._more_data()
        return True

    def _more_data(self) -> asyncio.Future[None]:
        self.flow.resume_reading()
        self._arrival = self.loop.create_future()
        return self._arrival

    def _wake(self) -> None:
        if not self._arrival.done():
            self._arrival.set_result(None)

    def _watch(self) -> None:
        """Drop a client that is late to ask, to send or to read. One timer serves all of its requests."""
        left = self._due - self.loop.time()
        our_turn = self._unanswered and not (self._unanswered[0].more_body or self.flow.write_paused)
        if left <= 0 and not our_turn:
            self.transport.abort()
        self._timer = self.loop.call_later(
            left if 0 < left < ARRIVAL_SECONDS else ARRIVAL_SECONDS, self._watch
        )

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except HttpParserUpgrade as upgrade:
                if self.parser.get_method() == b"CONNECT":
                    return self._refuse("This is no proxy.")
                data = self._decline_upgrade() + data[upgrade.args[0] :]
            except HttpParserError:
                return self._refuse("This is not valid HTTP/1.1, or its URL is over 64 KiB.")
        if self._head_bytes > MAX_HEAD:
            return self._refuse("The request's headers are too long.")
        return self._wake()

    def _refuse(self, detail: str) -> None:
        """As problem details. Not by app.http.responses, which would load the model's code in the parent."""
        body = orjson.dumps({"type": "about:blank", "title": "Bad Request", "status": 400, "detail": detail})
        self._send(
            (400, b"content-type: application/problem+json\r\ncontent-length: %d\r\n" % len(body), body)
        )

    def _decline_upgrade(self) -> bytes:
        """The head again, without its offer of h2c or the like, after which the parser skips any body."""
        line = b"%s %s HTTP/%s" % (
            self.parser.get_method(),
            self.url,
            self.parser.get_http_version().encode(),
        )
        headers = [b": ".join(header) for header in self.headers.items() if header[0] != b"upgrade"]
        self.parser = HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn does.
        return b"\r\n".join([line, *headers, b"\r\n"])

    # What the parser calls.

    def on_message_begin(self) -> None:
        self.url, self.headers, self._due = b"", {}, self.loop.time() + ARRIVAL_SECONDS

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value.rstrip(b" \t")

    def on_headers_complete(self) -> None:
        parser = self.parser
        if parser.should_upgrade():  # It will be parsed again.
            return
        keep_alive = parser.should_keep_alive() and parser.get_http_version() != "1.0"
        self.cycle = Request(self, parser.get_method().decode(), self.url, self.headers, keep_alive)
        self.headers, self._head_bytes = {}, 0  # A trailer is no header.
        if self._unanswered:
            self.flow.pause_reading()
        self._unanswered.append(self.cycle)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.response_complete:
            self.cycle.body += body
            if len(self.cycle.body) > HIGH_WATER_LIMIT:  # Until more is asked for.
                self.flow.pause_reading()

    def on_message_complete(self) -> None:
        if self.cycle:  # None, or complete already, after an offer of an upgrade.
            self.cycle.more_body = False
