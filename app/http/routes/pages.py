"""The explorer and Swagger UI: static files that load nothing from other hosts."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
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


class Files(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(HEADERS)
        return response


explorer_files = Files(directory=Path(__file__).parents[2] / "static", check_dir=False)
router = APIRouter(include_in_schema=False)


@router.get("/")
async def explorer(request: Request) -> Response:
    return await explorer_files.get_response("index.html", request.scope)


@router.get("/docs")
async def docs() -> Response:
    return HTMLResponse(DOCS_PAGE, headers=HEADERS)


@router.get("/docs/start.js")
async def docs_script() -> Response:
    return Response(DOCS_SCRIPT, headers=HEADERS, media_type="text/javascript")


def add_to(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/static", explorer_files)
    app.mount("/docs", Files(packages=[("fastapi_swagger", "resources")]))
