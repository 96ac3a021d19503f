"""The explorer and Swagger UI: static files that load nothing from other hosts but items' own pictures."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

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

router = APIRouter(include_in_schema=False)


@router.get("/")
async def explorer(request: Request) -> Response:
    return await _file(EXPLORER, request, "index.html")


@router.get("/static/{name:path}")
async def explorer_file(request: Request, name: str) -> Response:
    return await _file(EXPLORER, request, name)


@router.get("/docs")
async def docs(request: Request) -> Response:
    """FastAPI's own page starts Swagger UI with an inline script, which the policy forbids."""
    return await _file(EXPLORER, request, "docs.html")


@router.get("/docs/{name}")
async def docs_file(request: Request, name: str) -> Response:
    return await _file(SWAGGER, request, name)


async def _file(files: StaticFiles, request: Request, name: str) -> Response:
    response = await files.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response
