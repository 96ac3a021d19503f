"""Uvicorn's HTTP protocol, with one system call for each reply, and limits on every wait for a client."""

import asyncio
from typing import Any, cast

import orjson
from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.limits import ARRIVAL_SECONDS, IDLE_SECONDS, MAX_HEAD

BAD_REQUEST = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\n"
    b"content-length: %d\r\nconnection: close\r\n\r\n%s"
)


class CorkedTransport:
    """Joins the writes of one turn of the event loop, such as a reply's head and its body."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held: list[bytes] = []
        self._call_soon = asyncio.get_running_loop().call_soon
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._held:
            self._call_soon(self._flush)
        self._held.append(data)

    def _flush(self) -> None:
        if not self.is_closing():
            self._transport.write(b"".join(self._held))
        self._held.clear()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class HttpProtocol(HttpToolsProtocol):
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, CorkedTransport(transport)))
        self._due = self.loop.time() + IDLE_SECONDS
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        self._due = self.loop.time() + ARRIVAL_SECONDS
        super().on_message_begin()

    def on_response_complete(self) -> None:
        self._due = self.loop.time() + IDLE_SECONDS
        super().on_response_complete()

    def _watch(self) -> None:
        """Drop a client that is late to ask, to send or to read. One timer serves all of its requests."""
        cycle, left = self.cycle, self._due - self.loop.time()
        our_turn = cycle and not (cycle.more_body or cycle.response_complete or self.flow.write_paused)
        if left <= 0 and not our_turn:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(
                left if 0 < left < ARRIVAL_SECONDS else ARRIVAL_SECONDS, self._watch
            )

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        size = len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except HttpParserUpgrade as upgrade:
                if self.scope["method"] == "CONNECT":
                    return self.send_400_response("This is no proxy.")
                data = self._decline_upgrade() + data[upgrade.args[0] :]
            except HttpParserError:
                return self.send_400_response("This is not valid HTTP/1.1, or its URL is over 64 KiB.")
        in_head = self.cycle is None or self.cycle.scope is not self.scope
        self._head_bytes = self._head_bytes + size if in_head else 0
        if self._head_bytes > MAX_HEAD:
            self.send_400_response("The request's headers are too long.")
        return None

    def send_400_response(self, msg: str) -> None:
        """As problem details. Not by app.http.responses, which would load the model's code in the parent."""
        body = orjson.dumps({"type": "about:blank", "title": "Bad Request", "status": 400, "detail": msg})
        self.transport.write(BAD_REQUEST % (len(body), body))
        self.transport.close()

    def _should_upgrade(self) -> bool:
        return True  # So that uvicorn starts nothing for a head that will be parsed again.

    def _decline_upgrade(self) -> bytes:
        """The head again, without its offer of h2c or the like, after which the parser skips any body."""
        self.parser = HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn does.
        line = b"%s %s HTTP/%s" % (
            self.scope["method"].encode(),
            self.url,
            self.scope["http_version"].encode(),
        )
        headers = [b": ".join(header) for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([line, *headers, b"\r\n"])
