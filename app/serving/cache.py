"""What ranking needs of each user: from this process, else from Redis, else from the database."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import orjson
from cachetools import TTLCache

from app import metrics
from app.limits import CACHE_BYTES, CACHE_SECONDS
from app.serving.threads import Threads
from ddcf_core.db import Store
from ddcf_core.profiles import Profile
from ddcf_core.recommender import Person, Recommender

ENTRY_OVERHEAD = 500  # Bytes, for the id and the cache's own bookkeeping.
LARGE_USER = 3_000  # Ratings and events. Reading and profiling more would hold up a whole batch.

Entry = tuple[str, Person]  # With the id of the model that made it.


class ProfileCache:
    def __init__(self, store: Store, threads: Threads, redis_url: str | None) -> None:
        self._store, self._threads = store, threads
        self._memory: TTLCache[str, Entry] = TTLCache(CACHE_BYTES, CACHE_SECONDS, getsizeof=_size)
        self._large: dict[tuple[str, str, int], asyncio.Task[dict[str, Person]]] = {}
        self._shared = None
        if redis_url:
            from app.serving.shared_cache import SharedCache  # The Redis client takes memory even unused.

            self._shared = SharedCache(redis_url, store.deployment, self._known)

    async def get(self, recommender: Recommender, revisions: Mapping[str, int]) -> dict[str, Person]:
        """These users, none older than the given revision. Large ones are left out unless they are cached."""
        found, missing, model_id = {}, {}, recommender.model.id
        for user_id, revision in revisions.items():
            try:
                made_by, person = self._memory[user_id]  # Half the cost of `get`, which looks twice.
                if person.revision == revision and made_by == model_id:
                    found[user_id] = person
                    continue
            except KeyError:
                pass
            missing[user_id] = revision
        metrics.MEMORY_HITS.inc(len(found))
        if missing and self._shared:
            values = await self._shared.get(missing)
            for (user_id, revision), value in zip([*missing.items()], values, strict=True):
                if value:
                    with suppress(ValueError, TypeError):  # Out of date, or not one of ours.
                        found[user_id] = person = _unpacked(value, model_id, revision)
                        self._memory[user_id] = model_id, person
                        del missing[user_id]
            metrics.REDIS_HITS.inc(len(values) - len(missing))
        if missing:
            found |= await self._make(self._threads.look_up, recommender, missing, most=LARGE_USER)
        return found

    async def get_large(self, recommender: Recommender, user_id: str, revision: int) -> Person | None:
        """A user whom `get` left out, profiled in a thread, and once for all who ask meanwhile."""
        key = recommender.model.id, user_id, revision
        if key not in self._large:
            self._large[key] = asyncio.create_task(
                self._make(self._threads.for_large_users, recommender, [user_id])
            )
            self._large[key].add_done_callback(lambda _: self._large.pop(key))
        return (await asyncio.shield(self._large[key])).get(user_id)

    async def _make(
        self, run: Any, recommender: Recommender, user_ids: Collection[str], **limit: int
    ) -> dict[str, Person]:
        model = recommender.model
        made: dict[str, Person] = await run(lambda: recommender.people(self._store.users(user_ids, **limit)))
        metrics.CACHE_MISSES.inc(len(made))
        self._memory.update((user_id, (model.id, person)) for user_id, person in made.items())
        if self._shared:
            self._shared.put({user_id: _packed(model.id, person) for user_id, person in made.items()})
        return made

    async def _known(self, user_ids: Collection[str]) -> Collection[str]:
        return (await self._threads.look_up(self._store.revisions, user_ids))[1]

    async def forget(self, user_id: str) -> None:
        self._memory.pop(user_id, None)
        if self._shared:
            await self._shared.forget(user_id)

    async def close(self) -> None:
        if self._shared:
            await self._shared.close()


def _size(entry: Entry) -> int:
    return min(entry[1].profile.nbytes + ENTRY_OVERHEAD, CACHE_BYTES)


def _packed(model_id: str, person: Person) -> bytes:
    head = orjson.dumps([model_id, person.revision, [*(person.mix or {}).items()]])
    return head + b"\n" + person.profile.blob


def _unpacked(value: bytes, model_id: str, revision: int) -> Person:
    """Raises ValueError unless the value is of this model and revision."""
    head, _, profile = value.partition(b"\n")
    *version, mix = orjson.loads(head)
    if version != [model_id, revision]:
        raise ValueError(version)
    return Person(Profile.from_bytes(profile), dict(mix) or None, revision)
