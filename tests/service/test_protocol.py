"""How requests may arrive, and how long that may take."""

import asyncio
import gc
from contextlib import asynccontextmanager, suppress

import pytest
import uvicorn
from starlette.routing import Router

from app.http import connections as protocol
from harness.processes import free_port

HEAD = b"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n"


async def echo(request):
    assert request.path == "/"
    while request.more_body and await request.connection.more_body(request):
        pass
    body = bytes(request.body) + request.headers.get(b"echo", b"")
    return 200, b"content-length: %d\r\n" % len(body), body


@asynccontextmanager
async def lifespan(_):
    yield {"answer": echo}


def talk(conversation):
    async def run():
        config = uvicorn.Config(
            Router(lifespan=lifespan),
            port=free_port(),
            http=protocol.HttpProtocol,
            ws="none",
            log_config=None,
        )
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve())
        async with asyncio.timeout(30):
            while not server.started:
                await asyncio.sleep(0.01)
            reader, writer = await asyncio.open_connection("127.0.0.1", config.port)
            result = await conversation(reader, writer)
            writer.close()
            with suppress(ConnectionError):
                await writer.wait_closed()
            while server.server_state.tasks:  # Each ends with its connection.
                await asyncio.sleep(0.01)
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


@pytest.mark.parametrize("sent", [b"", b"\r\n", HEAD + b"one.", HEAD + b"one.\r\n"])
def test_an_idle_connection_is_closed(monkeypatch, sent):
    monkeypatch.setattr(protocol, "IDLE_SECONDS", 0.05)

    async def idle(reader, writer):
        writer.write(sent[: len(HEAD) + 4])
        reply = await reader.readuntil(b"one.") if b"one." in sent else b""
        writer.write(sent[len(HEAD) + 4 :])
        return reply, await reader.read()

    reply, rest = talk(idle)
    assert (b"200 OK" in reply, rest) == (b"one." in sent, b"")


OFFER = b"POST / HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n"
WITH_LENGTH = OFFER + b"Content-Length: 4\r\n\r\none."
CHUNKED = OFFER + b"Transfer-Encoding: chunked\r\n\r\n4\r\ntwo.\r\n0\r\n\r\n"


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_an_offer_of_h2c_is_declined_and_the_body_kept(piece):
    async def offer(reader, writer):
        sent = WITH_LENGTH + CHUNKED + HEAD + b"end."
        for start in range(0, len(sent), piece):
            writer.write(sent[start : start + piece])
            await asyncio.sleep(0.001)
        return await reader.readuntil(b"end.")

    assert [reply[-4:] for reply in talk(offer).split(b"HTTP/1.1 200 OK")] == [b"", b"one.", b"two.", b"end."]


def test_connect_is_refused():
    async def connect(reader, writer):
        writer.write(b"CONNECT localhost:1 HTTP/1.1\r\n\r\n")
        return await reader.read()

    assert b"400 Bad Request" in talk(connect)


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


def exchange(sent):
    """All that the server sends before it closes the connection."""

    async def send(reader, writer):
        writer.write(sent)
        return await reader.read()

    return talk(send)


def post(body, *lines):
    return b"\r\n".join([b"POST / HTTP/1.1", b"Content-Length: %d" % len(body), *lines, b"", body])


def test_a_pipeline_is_answered_in_order_until_a_request_closes_it():
    bodies = [b"%d." % number * size for number, size in enumerate([1, 200_000, 0, 3, 50_000] * 4)]
    sent = b"".join(map(post, bodies[:-1])) + post(bodies[-1], b"Connection: close") + post(b"unheard")
    replies = exchange(sent).split(b"HTTP/1.1 200 OK\r\n")[1:]
    assert [reply.partition(b"\r\n\r\n")[2] for reply in replies] == bodies
    assert [b"connection: close" in reply for reply in replies] == [False] * 19 + [True]


def test_head_gets_no_body_and_http_1_0_no_second_request():
    reply = exchange(b"HEAD / HTTP/1.0\r\nConnection: keep-alive\r\nEcho: body \r\n\r\n" + post(b"unheard"))
    assert b"content-length: 4\r\ndate: " in reply
    assert reply.endswith(b"\r\nconnection: close\r\n\r\n")


def test_a_trailer_is_no_header_and_has_the_same_limit(monkeypatch):
    start = b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n4\r\none.\r\n0\r\n"
    assert exchange(start + b"Echo: late\r\n\r\n").endswith(b"one.")
    monkeypatch.setattr(protocol, "MAX_HEAD", 100)

    async def endless(reader, writer):
        writer.write(start.replace(b"\r\n", b"\r\nExpect: 100-continue\r\n", 1))
        await reader.readuntil(b"Continue")
        writer.write(b"Echo: ".ljust(101, b"x"))
        return await reader.read()

    assert b"400 Bad Request" in talk(endless)


def test_a_client_that_does_not_read_loses_its_connection(monkeypatch):
    monkeypatch.setattr(protocol, "IDLE_SECONDS", 0.2)
    monkeypatch.setattr(protocol, "ARRIVAL_SECONDS", 0.2)

    async def deaf(reader, writer):
        with pytest.raises(ConnectionError):
            while True:
                writer.write(post(b"x" * 100_000))
                await writer.drain()

    talk(deaf)


def test_a_fault_closes_the_connection_and_is_logged(caplog):
    assert exchange(b"GET /fault HTTP/1.1\r\n\r\n") == b""
    gc.collect()
    assert "AssertionError" in caplog.text
