"""JSON replies, and errors as RFC 9457 problem details."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from cachetools.func import ttl_cache
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from app.http.connections import Reply
from app.http.schemas.replies import Problem
from app.limits import OverloadedError
from app.logs import log
from ddcf_core.catalogue import UnknownItemError
from ddcf_core.db import DiskFullError, StorageError, UnknownModelError
from ddcf_core.errors import ArtifactError, ConflictError, DDCFError
from ddcf_core.recommender import NoModelError

NO_CONTENT: Reply = 204, b"", b""
PROBLEM_JSON = "application/problem+json"
STATUSES: dict[type[DDCFError], int] = {  # The first that fits.
    UnknownItemError: 404,
    UnknownModelError: 404,
    ArtifactError: 409,
    ConflictError: 409,
    DiskFullError: 507,
    StorageError: 503,
    NoModelError: 503,
    OverloadedError: 503,
    DDCFError: 422,
}


def as_json(content: Any, status: int = 200) -> Reply:
    return as_reply(orjson.dumps(content, option=orjson.OPT_UTC_Z), b"application/json", status)


def as_reply(body: bytes, media_type: bytes, status: int = 200, lines: bytes = b"") -> Reply:
    return status, b"%bcontent-type: %b\r\ncontent-length: %d\r\n" % (lines, media_type, len(body)), body


def problem_for(error: Exception) -> Reply:
    """The reply to any failure. One that the client cannot put right is logged too."""
    match error:
        case DDCFError():
            status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
            if isinstance(error, StorageError):
                _log_outage(str(error))
            return _problem(status, str(error))
        case ValidationError():
            return _problem(422, _describe(error.errors(include_url=False, include_input=False)))
        case HTTPException():
            return _problem(error.status_code, error.detail, error.headers)
    log.error("A request failed", exc_info=error)
    return _problem(500, "This is a fault in DDCF. The server's log has the details.")


@ttl_cache(ttl=10)  # A line now and then, not one for each request.
def _log_outage(cause: str) -> None:
    log.error("The database failed", extra={"cause": cause})


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Reply:
    problem = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail)
    headers = {"Retry-After": "1"} if status == 503 else headers or {}
    lines = "".join(f"{name.lower()}: {value}\r\n" for name, value in headers.items())
    return as_reply(orjson.dumps(problem), PROBLEM_JSON.encode(), status, lines.encode())


def _describe(errors: Sequence[Any]) -> str:
    """The first few faults, each after the name of its field. The input itself may be huge, or secret."""
    faults = []
    for error in errors[:5]:
        field = ".".join(str(part)[:60] for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults).encode(errors="replace").decode()
