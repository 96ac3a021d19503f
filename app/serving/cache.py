"""What ranking needs of each user: from this process, else from Redis, else from the database."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

import orjson

from app import metrics
from app.limits import CACHE_BYTES, CACHE_SECONDS
from app.serving.threads import Threads
from ddcf_core.db import Store
from ddcf_core.profiles import Profile
from ddcf_core.recommender import Person, Recommender

ENTRY_OVERHEAD = 300  # Bytes, for the id and the cache's own bookkeeping.
LAYOUT = 2  # Of a value in Redis, which replicas of different releases may share.
LARGE_USER = 3_000  # Ratings and events. Reading and profiling more would hold up a whole batch.


class Memory:
    """People leave in the order of their arrival, so a look-up costs no more than a dict's."""

    def __init__(self) -> None:
        self._entries = OrderedDict[str, tuple[str, Person, float]]()  # with the model's id and the expiry
        self._bytes = 0

    def get(self, model_id: str, user_ids: Collection[str]) -> dict[str, Person]:
        """Those that this model made, of whatever revision."""
        self._trim()
        entries = zip(user_ids, map(self._entries.get, user_ids), strict=True)
        return {user_id: entry[1] for user_id, entry in entries if entry and entry[0] == model_id}

    def put(self, model_id: str, people: Mapping[str, Person]) -> None:
        expiry = time.monotonic() + CACHE_SECONDS
        for user_id, person in people.items():
            self.remove(user_id)
            self._entries[user_id] = model_id, person, expiry
            self._bytes += _size(person)
        self._trim()

    def remove(self, user_id: str) -> None:
        if entry := self._entries.pop(user_id, None):
            self._bytes -= _size(entry[1])

    def _trim(self) -> None:
        while self._entries:
            user_id, (_, _, expiry) = next(iter(self._entries.items()))
            if self._bytes <= CACHE_BYTES and expiry > time.monotonic():
                return
            self.remove(user_id)


class ProfileCache:
    def __init__(self, store: Store, threads: Threads, redis_url: str | None) -> None:
        self._store, self._threads, self._memory = store, threads, Memory()
        self._large: dict[tuple[str, str, int], asyncio.Task[dict[str, Person]]] = {}
        self._shared = None
        if redis_url:
            from app.serving.shared_cache import SharedCache  # The Redis client takes memory even unused.

            self._shared = SharedCache(redis_url, store.deployment, self._known)

    async def get(self, recommender: Recommender, revisions: Mapping[str, int]) -> dict[str, Person]:
        """These users, none older than the given revision. Large ones are left out unless they are cached."""
        model_id = recommender.model.id
        held = self._memory.get(model_id, revisions)
        found = {user_id: person for user_id, person in held.items() if person.revision == revisions[user_id]}
        metrics.MEMORY_HITS.inc(len(found))
        if len(found) < len(revisions) and self._shared:
            missing, shared = [user_id for user_id in revisions if user_id not in found], {}
            for user_id, value in zip(missing, await self._shared.get(missing), strict=True):
                if value:
                    with suppress(ValueError, TypeError):  # Of another model, or not one of ours.
                        shared[user_id] = _unpacked(value, model_id)
            self._memory.put(model_id, shared)  # One that is out of date may yet be updated.
            fresh = {user_id: each for user_id, each in shared.items() if each.revision == revisions[user_id]}
            metrics.REDIS_HITS.inc(len(fresh))
            found |= fresh
        if len(found) < len(revisions):
            missing = [user_id for user_id in revisions if user_id not in found]
            found |= await self._make(recommender, missing)
        return found

    async def get_large(self, recommender: Recommender, user_id: str, revision: int) -> Person | None:
        """A user whom `get` left out, profiled in a thread, and once for all who ask meanwhile."""
        key = recommender.model.id, user_id, revision
        if key not in self._large:
            self._large[key] = asyncio.create_task(self._make(recommender, [user_id], large=True))
            self._large[key].add_done_callback(lambda _: self._large.pop(key))
        return (await asyncio.shield(self._large[key])).get(user_id)

    async def _make(
        self, recommender: Recommender, user_ids: Collection[str], large: bool = False
    ) -> dict[str, Person]:
        """From the database: from their changes alone, where it knows those since an earlier profile."""
        model_id = recommender.model.id
        earlier = self._memory.get(model_id, user_ids)
        since = {
            user_id: each.revision for user_id, each in earlier.items() if each.profile.times is not None
        }
        read = partial(self._store.users, user_ids, since=since)
        if large:
            made = await self._threads.for_large_users(lambda: recommender.people(read(), earlier))
        else:
            made = recommender.people(await self._threads.look_up(read, most=LARGE_USER), earlier)
        metrics.CACHE_MISSES.inc(len(made))
        self._memory.put(model_id, made)
        if self._shared:
            self._shared.put({user_id: _packed(model_id, person) for user_id, person in made.items()})
        return made

    async def _known(self, user_ids: Collection[str]) -> Collection[str]:
        return (await self._threads.look_up(self._store.revisions, user_ids))[1]

    async def forget(self, user_id: str) -> None:
        self._memory.remove(user_id)
        if self._shared:
            await self._shared.forget(user_id)

    async def close(self) -> None:
        if self._shared:
            await self._shared.close()


def _size(person: Person) -> int:
    return min(person.profile.nbytes + ENTRY_OVERHEAD, CACHE_BYTES)


def _packed(model_id: str, person: Person) -> bytes:
    head = orjson.dumps([LAYOUT, model_id, person.revision, [*(person.mix or {}).items()]])
    return b"\n".join((head, person.profile.blob))


def _unpacked(value: bytes, model_id: str) -> Person:
    """Raises ValueError unless the value is of this model."""
    head, _, blob = value.partition(b"\n")
    *version, revision, mix = orjson.loads(head)
    if version != [LAYOUT, model_id]:
        raise ValueError(version)
    return Person(Profile.from_bytes(blob), dict(mix) or None, revision)
