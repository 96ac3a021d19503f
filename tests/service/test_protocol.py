"""How long a request may take to arrive."""

import asyncio

import pytest
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from app.http import connections as protocol
from harness.processes import free_port

HEAD = b"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n"


async def echo(scope, receive, send):
    try:
        await Response(await Request(scope, receive).body())(scope, receive, send)
    except ClientDisconnect:
        return


def talk(conversation):
    async def run():
        config = uvicorn.Config(
            echo, port=free_port(), http=protocol.HttpProtocol, ws="none", lifespan="off", log_config=None
        )
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve())
        async with asyncio.timeout(30):
            while not server.started:
                await asyncio.sleep(0.01)
            reader, writer = await asyncio.open_connection("127.0.0.1", config.port)
            result = await conversation(reader, writer)
            writer.close()
            await writer.wait_closed()
            server.should_exit = True
            await serving
        return result

    return asyncio.run(run())


@pytest.mark.parametrize("part", [HEAD[:10], HEAD + b"ab"])
def test_a_request_that_stalls_loses_its_connection(monkeypatch, part):
    monkeypatch.setattr(protocol, "ARRIVAL_SECONDS", 0.01)

    async def stall(reader, writer):
        writer.write(part)
        return await reader.read()

    assert talk(stall) == b""


def test_a_request_that_arrives_in_parts_keeps_its_connection(monkeypatch):
    monkeypatch.setattr(protocol, "ARRIVAL_SECONDS", 1)

    async def twice(reader, writer):
        writer.write(HEAD.replace(b"\r\n", b"\r\nExpect: 100-continue\r\n", 1))
        await reader.readuntil(b"Continue")
        writer.write(b"one.")
        await reader.readuntil(b"one.")
        await asyncio.sleep(1.1)  # Past the first request's deadline.
        writer.write(HEAD + b"two.")
        return await reader.readuntil(b"two.")

    assert b"200 OK" in talk(twice)
