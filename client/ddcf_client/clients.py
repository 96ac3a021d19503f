"""The two ways to run a call: blocking, and on asyncio."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import closing
from typing import Any, Self, cast

import httpx

from ddcf_client.api import Api
from ddcf_client.calls import Arguments, Call, Outcome, Reply
from ddcf_client.replies import ItemList


class Client(Api):
    """Threads may share one. Close it, or use `with`, to send the last queued events."""

    _http: httpx.Client

    def pages(
        self,
        method: Callable[Arguments, ItemList],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Iterator[ItemList]:
        """Each page of a list, by its cursors: `ddcf.pages(ddcf.recommend, "42", n=50)`."""
        while True:
            yield (page := method(*arguments, **options))
            if not _turned(options, page):
                return

    def close(self) -> None:
        with closing(self._http):
            self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, **options: Any) -> httpx.Client:
        return httpx.Client(**options)

    def _run(self, call: Call[Reply]) -> Reply:
        with closing(call):
            try:
                step = next(call)
                while True:
                    if step.pause:
                        time.sleep(step.pause)
                    try:
                        outcome: Outcome = self._http.send(step.request)
                    except httpx.RequestError as error:
                        outcome = error
                    step = call.send(outcome)
            except StopIteration as end:
                return cast(Reply, end.value)


class AsyncClient(Api):
    """The same methods, to be awaited. Close it, or use `async with`, to send the last queued events."""

    _http: httpx.AsyncClient

    async def pages(
        self,
        method: Callable[Arguments, Awaitable[ItemList]],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> AsyncIterator[ItemList]:
        """Each page of a list, by its cursors."""
        while True:
            yield (page := await method(*arguments, **options))
            if not _turned(options, page):
                return

    async def aclose(self) -> None:
        try:
            await self.flush()
        finally:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _connect(self, **options: Any) -> httpx.AsyncClient:
        return httpx.AsyncClient(**options)

    async def _run(self, call: Call[Reply]) -> Reply:
        with closing(call):
            try:
                step = next(call)
                while True:
                    if step.pause:
                        await asyncio.sleep(step.pause)
                    try:
                        outcome: Outcome = await self._http.send(step.request)
                    except httpx.RequestError as error:
                        outcome = error
                    step = call.send(outcome)
            except StopIteration as end:
                return cast(Reply, end.value)


def _turned(options: dict[str, Any], page: ItemList) -> bool:
    """Point the options at the next page, if there is one."""
    options.update(cursor=page["next"], offset=0)
    return page["next"] is not None
