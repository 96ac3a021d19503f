"""What ranking needs of each user: from this process, else from Redis, else from the database."""

from collections.abc import Collection, Mapping
from contextlib import suppress

import orjson
from cachetools import TTLCache

from app import metrics
from app.limits import CACHE_BYTES, CACHE_SECONDS
from app.serving.threads import Threads
from ddcf_core.db import Store
from ddcf_core.profiles import Profile
from ddcf_core.recommender import Person, Recommender

ENTRY_OVERHEAD = 500  # Bytes, for the id and the cache's own bookkeeping.

Entry = tuple[str, Person]  # With the id of the model that made it.


class ProfileCache:
    def __init__(self, store: Store, threads: Threads, redis_url: str | None) -> None:
        self._store, self._threads = store, threads
        self._memory: TTLCache[str, Entry] = TTLCache(CACHE_BYTES, CACHE_SECONDS, getsizeof=_size)
        self._shared = None
        if redis_url:
            from app.serving.shared_cache import SharedCache  # The Redis client takes memory even unused.

            self._shared = SharedCache(redis_url, store.deployment, self._known)

    async def get(self, recommender: Recommender, revisions: Mapping[str, int]) -> dict[str, Person]:
        """These users, none older than the given revision."""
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
        if missing:
            for user_id, person in (await self._fetch(recommender, missing)).items():
                found[user_id], self._memory[user_id] = person, (model_id, person)
        return found

    async def _fetch(self, recommender: Recommender, revisions: dict[str, int]) -> dict[str, Person]:
        found, model = {}, recommender.model
        if self._shared:
            values = await self._shared.get(revisions)
            for (user_id, revision), value in zip(revisions.items(), values, strict=True):
                if value:
                    with suppress(ValueError, TypeError):  # Out of date, or not one of ours.
                        found[user_id] = _unpacked(value, model.id, revision)
            metrics.REDIS_HITS.inc(len(found))
        if missing := [user_id for user_id in revisions if user_id not in found]:
            metrics.CACHE_MISSES.inc(len(missing))
            made = await self._threads.look_up(lambda: recommender.people(self._store.users(missing)))
            if self._shared:
                self._shared.put({user_id: _packed(model.id, person) for user_id, person in made.items()})
            found |= made
        return found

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
    return head + b"\n" + person.profile.to_bytes()


def _unpacked(value: bytes, model_id: str, revision: int) -> Person:
    """Raises ValueError unless the value is of this model and revision."""
    head, _, profile = value.partition(b"\n")
    *version, mix = orjson.loads(head)
    if version != [model_id, revision]:
        raise ValueError(version)
    return Person(Profile.from_bytes(profile), dict(mix) or None, revision)
