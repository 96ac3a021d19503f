"""Who may call what."""

import ipaddress
from contextlib import suppress
from functools import lru_cache
from hmac import compare_digest
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends
from starlette.exceptions import HTTPException

from app.http.connections import Headers
from app.settings import Settings

OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/docs", "/openapi.json"})
OPEN_FOLDERS = ("/static/", "/docs/")
READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})

MayWrite = Annotated[bool, Depends(lambda: None)]  # The endpoint supplies it, like `Served`.


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def require_full_key(may_write: bool) -> None:
    if not may_write:
        raise HTTPException(403, "The read key cannot store or delete anything. Send DDCF_API_KEY instead.")


class KeyCheck:
    def __init__(self, settings: Settings) -> None:
        self._full_key = (settings.api_key or "").encode()
        self._read_key = (settings.read_key or "").encode()

    def admit(self, method: str, path: str, headers: Headers) -> bool:
        """Refuse the request, or tell whether its sender may write."""
        if not (self._full_key or self._read_key):
            _require_local(method, headers)
            return True
        if method in READING_METHODS and (path in OPEN_PATHS or path.startswith(OPEN_FOLDERS)):
            return False
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and (key := key.strip()):
            if compare_digest(key, self._full_key):
                return True
            if compare_digest(key, self._read_key):
                # A POST may be a mere question, which only its body tells.
                require_full_key(method in READING_METHODS or method == "POST")
                return False
        message = "The key is missing or wrong. Send it in the header 'Authorization: Bearer KEY'."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _require_local(method: str, headers: Headers) -> None:
    """With no key, any page in the user's browser can reach the port. Such requests give themselves away."""
    host = headers.get(b"host", b"localhost")
    if not _names_loopback(host):
        raise HTTPException(
            403, "Without a key, only localhost is served. Set DDCF_API_KEY to serve under another name."
        )
    if method not in READING_METHODS:
        origin = headers.get(b"origin")
        foreign = origin is not None and origin.partition(b"://")[2] != host
        if foreign or headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
            raise HTTPException(
                403, "Without a key, other sites may not write. Set DDCF_API_KEY and send it."
            )


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False
