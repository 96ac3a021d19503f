"""What ranking needs of each user: from this process, else from Redis, else from the database."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Self

import orjson
from cachetools import TTLCache

from app import metrics
from app.limits import CACHE_BYTES, CACHE_SECONDS
from app.serving.threads import Threads
from ddcf_core.db import Store
from ddcf_core.model.mixes import located
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, fold_in

ENTRY_OVERHEAD = 500  # Bytes, for the id and the cache's own bookkeeping.


class Entry(NamedTuple):
    """True for as long as both the model and the user's revision are the current ones."""

    model_id: str
    revision: int
    profile: Profile
    mix: dict[int, float] | None

    def size(self) -> int:
        return min(self.profile.nbytes + ENTRY_OVERHEAD, CACHE_BYTES)

    def to_bytes(self) -> bytes:
        return orjson.dumps([*(self.mix or {}).items()]) + b"\n" + self.profile.to_bytes()

    @classmethod
    def from_bytes(cls, model_id: str, revision: int, value: bytes) -> Self:
        mix, _, profile = value.partition(b"\n")
        return cls(model_id, revision, Profile.from_bytes(profile), dict(orjson.loads(mix)) or None)


class ProfileCache:
    def __init__(self, store: Store, threads: Threads, redis_url: str | None) -> None:
        self._store, self._threads = store, threads
        self._memory: TTLCache[str, Entry] = TTLCache(CACHE_BYTES, CACHE_SECONDS, getsizeof=Entry.size)
        self._shared = None
        if redis_url:
            from app.serving.shared_cache import SharedCache  # The Redis client takes memory even unused.

            self._shared = SharedCache(redis_url, store.deployment)

    async def get(self, model: Model, revisions: Mapping[str, int]) -> dict[str, Entry]:
        """The entries of these users, none older than the given revision."""
        found, missing = {}, {}
        for user_id, revision in revisions.items():
            try:
                entry = self._memory[user_id]  # Half the cost of `get`, which looks twice.
            except KeyError:
                entry = None
            if entry and entry.revision == revision and entry.model_id == model.id:
                found[user_id] = entry
            else:
                missing[user_id] = revision
        metrics.MEMORY_HITS.inc(len(found))
        if missing:
            fetched = await self._fetch(model, missing)
            self._memory.update(fetched)
            found |= fetched
        return found

    async def _fetch(self, model: Model, revisions: dict[str, int]) -> dict[str, Entry]:
        found = {}
        if self._shared:
            values = await self._shared.get(model.id, revisions)
            for (user_id, revision), value in zip(revisions.items(), values, strict=True):
                if value:
                    with suppress(ValueError, TypeError):  # Not one of ours: it counts as a miss.
                        found[user_id] = Entry.from_bytes(model.id, revision, value)
            metrics.REDIS_HITS.inc(len(found))
        if missing := [user_id for user_id in revisions if user_id not in found]:
            metrics.CACHE_MISSES.inc(len(missing))
            computed = await self._threads.look_up(self._compute, model, missing)
            if self._shared:
                present = {user_id: entry.revision for user_id, entry in computed.items()}
                self._shared.put(model.id, present, [entry.to_bytes() for entry in computed.values()])
            found |= computed
        return found

    def _compute(self, model: Model, user_ids: list[str]) -> dict[str, Entry]:
        users = self._store.users(user_ids, model.timed)
        profiles = fold_in(model, [user.history for user in users.values()])
        return {
            user_id: Entry(model.id, user.revision, profile, located(model, user.mix))
            for (user_id, user), profile in zip(users.items(), profiles, strict=True)
        }

    async def forget(self, user_id: str) -> None:
        self._memory.pop(user_id, None)
        if self._shared:
            await self._shared.forget(user_id)

    async def close(self) -> None:
        if self._shared:
            await self._shared.close()
