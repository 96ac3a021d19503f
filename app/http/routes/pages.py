"""The explorer and Swagger UI: static files that load nothing from other hosts but items' own pictures."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.staticfiles import StaticFiles
from starlette.requests import empty_receive
from starlette.types import Message

from app.http.connections import Reply, Request

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: http: https:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
EXPLORER = StaticFiles(directory=Path(__file__).parents[2] / "static")
SWAGGER = StaticFiles(packages=[("fastapi_swagger", "resources")])

Asked = Annotated[Request, Depends(lambda: None)]  # The endpoint supplies it, like `Served`.

router = APIRouter(include_in_schema=False)


@router.get("/")
async def explorer(request: Asked) -> Reply:
    return await _file(EXPLORER, request, "index.html")


@router.get("/static/{name:path}")
async def explorer_file(request: Asked, name: str) -> Reply:
    return await _file(EXPLORER, request, name)


@router.get("/docs")
async def docs(request: Asked) -> Reply:
    """FastAPI's own page starts Swagger UI with an inline script, which the policy forbids."""
    return await _file(EXPLORER, request, "docs.html")


@router.get("/docs/{name}")
async def docs_file(request: Asked, name: str) -> Reply:
    return await _file(SWAGGER, request, name)


async def _file(files: StaticFiles, request: Request, name: str) -> Reply:
    """All that Starlette would send. From version 2.4 of ASGI on, it receives nothing meanwhile."""
    sent: list[Message] = []

    async def send(message: Message) -> None:
        sent.append(message)

    headers = [*request.headers.items()]
    scope = {"type": "http", "asgi": {"spec_version": "2.4"}, "method": request.method, "headers": headers}
    response = await files.get_response(name, scope)
    response.headers.update(HEADERS)
    await response(scope, empty_receive, send)
    head, *parts = sent
    lines = b"".join(b"%b: %b\r\n" % header for header in head["headers"])
    return head["status"], lines, b"".join(part["body"] for part in parts)
