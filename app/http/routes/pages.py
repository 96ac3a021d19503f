"""The explorer and Swagger UI: static files that load nothing from other hosts."""

from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
# FastAPI's own page starts Swagger UI with an inline script, which the policy forbids.
DOCS_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>DDCF API</title>
<link rel="icon" href="docs/favicon-32x32.png"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="swagger-ui"></div>
<script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script>
</html>
"""
DOCS_SCRIPT = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#swagger-ui", deepLinking: true});'


EXPLORER = StaticFiles(directory=Path(__file__).parents[2] / "static")
SWAGGER = StaticFiles(packages=[("fastapi_swagger", "resources")])

router = APIRouter(include_in_schema=False)
page = partial(router.api_route, methods=["GET", "HEAD"])


@page("/")
async def explorer(request: Request) -> Response:
    return await explorer_file(request, "index.html")


@page("/static/{name:path}")
async def explorer_file(request: Request, name: str) -> Response:
    return await _file(EXPLORER, request, name)


@page("/docs")
async def docs() -> Response:
    return HTMLResponse(DOCS_PAGE, headers=HEADERS)


@page("/docs/{name}")
async def docs_file(request: Request, name: str) -> Response:
    if name == "start.js":
        return Response(DOCS_SCRIPT, headers=HEADERS, media_type="text/javascript")
    return await _file(SWAGGER, request, name)


async def _file(files: StaticFiles, request: Request, name: str) -> Response:
    response = await files.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response
