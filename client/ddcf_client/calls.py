"""A call as a generator of steps. It does no input or output itself, so both clients can run it."""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Coroutine, Generator, Mapping
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, overload
from urllib.parse import quote

import httpx

from ddcf_client.errors import ApiError, Unreachable
from ddcf_client.options import Id

if TYPE_CHECKING:
    from ddcf_client.clients import AsyncClient, Client

PASSING = frozenset({429, 502, 503, 504})
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0  # seconds

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")


class Step(NamedTuple):
    pause: float
    request: httpx.Request


Outcome = httpx.Response | httpx.RequestError
Call = Generator[Step, Outcome, Reply]


class route(Generic[Arguments, Reply]):
    """Makes a call a plain method of `Client`, and a coroutine of `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, Arguments], Call[Reply]]) -> None:
        self._steps = steps

    @overload
    def __get__(self, client: Client, owner: type) -> Callable[Arguments, Reply]: ...
    @overload
    def __get__(
        self, client: AsyncClient, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Reply]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self._steps  # For help().
        steps = self._steps.__get__(client)
        return wraps(steps)(lambda *arguments, **options: client._run(steps(*arguments, **options)))


def exchange(request: httpx.Request, retries: int, repeatable: bool) -> Call[Any]:
    """The reply. A request that is not `repeatable` is tried again only if it cannot have arrived."""
    pause, attempt = 0.0, 0
    while True:
        outcome = yield Step(pause, request)
        attempt += 1
        pause = FIRST_PAUSE * 2**attempt
        if isinstance(outcome, httpx.RequestError):
            if attempt > retries or not (repeatable or isinstance(outcome, NEVER_SENT)):
                place = f"{request.method} {request.url.path} at {request.url.netloc.decode()}"
                raise Unreachable(f"No answer to {place}: {outcome!r}. Is the service running?") from outcome
        elif outcome.status_code == 204:
            return None
        elif outcome.is_success and "json" in outcome.headers.get("content-type", ""):
            return outcome.json()
        elif attempt > retries or not (repeatable and outcome.status_code in PASSING):
            raise ApiError(outcome)
        elif (asked := outcome.headers.get("retry-after", "")).isdecimal():
            pause = max(pause, int(asked))
        pause = min(pause, LONGEST_PAUSE) * random.uniform(1, 1.5)  # So that clients do not return at once.


def path_of(template: str, *ids: Id) -> str:
    """Each id stays one part of the path, even ".."."""
    if any(each is None or each == "" for each in ids):
        raise ValueError(f"An id for {template} is empty. For someone with no id, call `for_visitor`.")
    return template.format(*(quote(str(each), safe="").replace(".", "%2E") for each in ids))


def query_of(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: [*v] if isinstance(v, set) else v for name, v in options.items() if v is not None}


def json_of(body: object) -> bytes:
    return json.dumps(body, default=_plain, allow_nan=False, separators=(",", ":")).encode()


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping | set):
        return dict(value) if isinstance(value, Mapping) else [*value]
    raise TypeError(f"{value!r} cannot be sent as JSON. Give text, a number or a datetime.")
