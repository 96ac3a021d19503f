"""Redis, as a cache that may fail at any moment without harm."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ClusterCrossSlotError, ClusterDownError

from app import metrics
from app.limits import CACHE_SECONDS
from app.logs import log
from ddcf_core.errors import InputError

TIMEOUT = 0.25
PROBE_INTERVAL = 1.0
WRITE_DELAY = 0.025  # Seconds, in which the profiles of several batches gather for one command.
FAILURES = (RedisError, OSError)  # A timeout is an OSError.
# One command for a whole batch: in Python, a command costs more than Redis takes to run it.
SET_ALL = f"for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i], 'EX', {CACHE_SECONDS}) end"


def _connect(url: str) -> Redis:
    # One retry, at once, replaces a connection that dates from before a restart of Redis.
    client: Redis = Redis.from_url(url, retry=Retry(NoBackoff(), 1), socket_timeout=None, protocol=2)
    client.connection_pool.connection_kwargs["decode_responses"] = False  # Whatever the URL says.
    return client


async def _probe(client: Redis) -> None:
    """Two keys of different slots, which a cluster refuses as it would every batch."""
    async with asyncio.timeout(PROBE_INTERVAL):
        await client.mget("ddcf:a", "ddcf:b")


async def check(url: str) -> bool:
    """Whether Redis answers. Refuses a URL that can never work; one that is only down may come back."""
    try:
        async with _connect(url) as client:
            await _probe(client)
        return True
    except (ClusterCrossSlotError, ClusterDownError):
        raise InputError(
            "DDCF_REDIS_URL names a Redis Cluster, which cannot read a batch of users at once. "
            "Name a single Redis, or unset it: the cache is optional."
        ) from None
    except FAILURES:
        return False  # The workers say so when they first need it.
    except Exception:  # Its message may quote the password.
        raise InputError(
            "DDCF_REDIS_URL cannot be read, or has an unknown option after its ?. Write it as "
            "redis://:password@host:6379/0, with any @ / % in the password as %40 %2F %25."
        ) from None


class SharedCache:
    """One key for each user, so that deleting it leaves nothing of them.

    After a failure, requests leave Redis alone until a probe in the background gets an answer.
    """

    def __init__(
        self, url: str, deployment: str, known: Callable[[Collection[str]], Awaitable[Collection[str]]]
    ) -> None:
        """`known` asks the database which of some users exist."""
        self._redis, self._deployment, self._known = _connect(url), deployment, known
        self._set_all = self._redis.register_script(SET_ALL)
        self._up = True
        self._doomed: set[str] = set()
        self._unwritten: dict[str, bytes] = {}
        self._writes: set[asyncio.Task[None]] = set()
        self._recovery: asyncio.Task[None] | None = None

    async def get(self, user_ids: Collection[str]) -> list[bytes | None]:
        return await self._attempt(partial(self._redis.mget, self._keys(user_ids))) or [None] * len(user_ids)

    def put(self, values: Mapping[str, bytes]) -> None:
        """Store a value for each user, without keeping the caller waiting."""
        if self._up and values:
            if not self._unwritten:
                task = asyncio.create_task(self._put())
                self._writes.add(task)
                task.add_done_callback(self._writes.discard)
            self._unwritten |= values

    async def _put(self) -> None:
        await asyncio.sleep(WRITE_DELAY)
        values, self._unwritten = self._unwritten, {}
        # Any replica may have forgotten one of them since they were read. If the database still has a user
        # after the value is stored, their forgetting, and its deletion of the key, are yet to come.
        await self._attempt(partial(self._set_all, self._keys(values), [*values.values()]))
        present: Collection[str] = ()
        with suppress(Exception):
            present = await self._known(values) if self._up else ()
        await self._delete(user_id for user_id in values if user_id not in present)

    async def forget(self, user_id: str) -> None:
        """Remove the user's entry now, or as soon as Redis is back."""
        await asyncio.gather(*self._writes)
        await self._delete([user_id])

    async def _delete(self, user_ids: Iterable[str]) -> None:
        self._doomed.update(self._keys(user_ids))
        if self._doomed:
            await self._attempt(self._purge)

    async def _purge(self) -> None:
        while keys := [*self._doomed]:
            self._doomed.clear()
            try:
                await self._redis.delete(*keys)
            except BaseException:
                self._doomed.update(keys)
                raise

    def _keys(self, user_ids: Iterable[str]) -> list[str]:
        hashes = (hashlib.blake2b(f"{self._deployment}:{id}".encode(), digest_size=16) for id in user_ids)
        return [f"ddcf:{self._deployment}:{hashed.hexdigest()}" for hashed in hashes]

    async def _attempt(self, call: Callable[[], Awaitable[Any]]) -> Any:
        """The call's result, or None if Redis is down."""
        if not self._up:
            return None
        try:
            async with asyncio.timeout(TIMEOUT):
                return await call()
        except Exception as error:  # Whatever it is, a list does not depend on its cache.
            metrics.REDIS_ERRORS.inc()
            if self._up:
                self._up = False
                log.warning("Redis failed; serving without it", extra={"cause": type(error).__name__})
                self._recovery = asyncio.create_task(self._await_recovery())
            return None

    async def _await_recovery(self) -> None:
        while not self._up:
            await asyncio.sleep(PROBE_INTERVAL)
            try:
                await _probe(self._redis)
                async with asyncio.timeout(PROBE_INTERVAL):
                    await self._purge()
                self._up = True
            except Exception:
                metrics.REDIS_ERRORS.inc()
        log.info("Redis is back")

    async def close(self) -> None:
        await asyncio.gather(*self._writes)
        if self._recovery:
            self._recovery.cancel()
        with suppress(Exception):  # Redis may be back before the probe has noticed.
            await asyncio.wait_for(self._purge(), TIMEOUT)
        await self._redis.aclose()
