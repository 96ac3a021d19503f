"""Redis, as a cache that may fail at any moment without harm."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from app import metrics
from app.limits import CACHE_SECONDS
from app.logs import log
from ddcf_core.errors import InputError

TIMEOUT = 0.25
PROBE_INTERVAL = 1.0
FAILURES = (RedisError, OSError)  # A timeout is an OSError.
# One command for a whole batch: in Python, a command costs more than Redis takes to run it.
REPLACE = f"""
for i, value in ipairs(ARGV) do
    local user_key, key = KEYS[i], KEYS[#ARGV + i]
    local earlier = redis.call('GET', user_key)
    if earlier then redis.call('DEL', earlier) end
    redis.call('SET', user_key, key, 'EX', {CACHE_SECONDS})
    redis.call('SET', key, value, 'EX', {CACHE_SECONDS})
end"""


def connect(url: str) -> Redis:
    try:
        # One retry, at once, replaces a connection that dates from before a restart of Redis.
        client: Redis = Redis.from_url(url, retry=Retry(NoBackoff(), 1), socket_timeout=None, protocol=2)
    except ValueError:  # Its message may quote the password.
        raise InputError(
            "DDCF_REDIS_URL cannot be read. Write it as redis://:password@host:6379/0, "
            "with any @ / % in the password as %40 %2F %25."
        ) from None
    return client


class SharedCache:
    """Values keyed by deployment, user, model and revision, so that an old one is never asked for.

    A second key names each user's present value, which lets a newer one or forgetting remove it.
    After a failure, requests leave Redis alone until a probe in the background gets an answer.
    """

    def __init__(self, url: str, deployment: str) -> None:
        self._redis = connect(url)
        self._replace = self._redis.register_script(REPLACE)
        self._deployment = deployment
        self._up = True
        self._unforgotten: set[str] = set()
        self._writes: set[asyncio.Task[None]] = set()
        self._probe: asyncio.Task[None] | None = None

    async def get(self, model_id: str, revisions: Mapping[str, int]) -> list[bytes | None]:
        _, keys = self._keys(model_id, revisions)
        return await self._attempt(partial(self._redis.mget, keys)) or [None] * len(keys)

    def put(self, model_id: str, revisions: Mapping[str, int], values: list[bytes]) -> None:
        """Store a value for each user, without keeping the caller waiting."""
        user_keys, keys = self._keys(model_id, revisions)
        task = asyncio.create_task(self._attempt(partial(self._replace, user_keys + keys, values)))
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)

    async def forget(self, user_id: str) -> None:
        """Remove the user's entries now, or as soon as Redis is back."""
        self._unforgotten.add(self._user_key(user_id))
        await asyncio.gather(*self._writes)
        await self._attempt(self._purge)

    async def _purge(self) -> None:
        if user_keys := [*self._unforgotten]:
            await self._redis.delete(*user_keys, *filter(None, await self._redis.mget(user_keys)))
            self._unforgotten.difference_update(user_keys)

    def _keys(self, model_id: str, revisions: Mapping[str, int]) -> tuple[list[str], list[str]]:
        keys = {self._user_key(user_id): revision for user_id, revision in revisions.items()}
        return [*keys], [f"{key}:{model_id}:{revision}" for key, revision in keys.items()]

    def _user_key(self, user_id: str) -> str:
        digest = hashlib.blake2b(f"{self._deployment}:{user_id}".encode(), digest_size=16).hexdigest()
        return f"ddcf:{self._deployment}:{digest}"

    async def _attempt(self, call: Callable[[], Awaitable[Any]]) -> Any:
        """The call's result, or None if Redis is down."""
        if not self._up:
            return None
        try:
            async with asyncio.timeout(TIMEOUT):
                return await call()
        except FAILURES as error:
            metrics.REDIS_ERRORS.inc()
            if self._up:
                self._up = False
                log.warning("Redis failed; serving without it", extra={"cause": type(error).__name__})
                self._probe = asyncio.create_task(self._await_recovery())
            return None

    async def _await_recovery(self) -> None:
        while not self._up:
            await asyncio.sleep(PROBE_INTERVAL)
            try:
                async with asyncio.timeout(PROBE_INTERVAL):
                    await self._redis.ping()
                    await self._purge()
                self._up = True
            except FAILURES:
                metrics.REDIS_ERRORS.inc()
        log.info("Redis is back")

    async def close(self) -> None:
        await asyncio.gather(*self._writes)
        if self._probe:
            self._probe.cancel()
        await self._redis.aclose()
