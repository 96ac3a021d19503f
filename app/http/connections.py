"""Uvicorn's HTTP protocol, with one system call for each reply, and limits on how a request arrives."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.limits import ARRIVAL_SECONDS, MAX_HEAD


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
    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, CorkedTransport(transport)))

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        in_head = self.cycle is None or self.cycle.scope is not self.scope
        self._head_bytes = self._head_bytes + len(data) if in_head else 0
        if self._head_bytes > MAX_HEAD:
            self.send_400_response("The request's headers are too long.")
        # Most requests arrive in one piece, and so cost no timer.
        if in_head or (self.cycle.more_body and not self.cycle.response_complete):
            self._patience = self._patience or self.loop.call_later(ARRIVAL_SECONDS, self.transport.close)
        elif self._patience:
            self._patience.cancel()
            self._patience = None
