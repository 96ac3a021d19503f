"""Live ratings on their way to the database. The writes that arrive during one commit share the next."""

from collections.abc import Iterable

from app import metrics
from app.serving.batcher import Batcher
from app.serving.follower import Follower
from app.serving.threads import Threads
from ddcf_core.db import Rating, Store
from ddcf_core.errors import InputError
from ddcf_core.recommender import Recommender

WRITES_PER_COMMIT = 256


class RatingWriter:
    def __init__(self, store: Store, follower: Follower, threads: Threads) -> None:
        self._store, self._follower, self._threads = store, follower, threads
        self._batcher: Batcher[list[Rating], int] = Batcher(self._commit, WRITES_PER_COMMIT, lanes=1)

    async def write(self, ratings: list[Rating]) -> int:
        """Store all of the ratings or none. Returns how many changed something."""
        return await self._batcher.submit(ratings)

    async def _commit(self, writes: list[list[Rating]]) -> list[int | Exception]:
        await self._follower.catch_up()
        refusals = [
            off_scale(self._follower.recommender, (rating.value for rating in write)) for write in writes
        ]
        accepted = [write for write, refusal in zip(writes, refusals, strict=True) if not refusal]
        changes = iter(await self._threads.for_writes(self._store.rate, accepted) if accepted else ())
        metrics.RATINGS_WRITTEN.inc(sum(map(len, accepted)))
        return [refusal or next(changes) for refusal in refusals]


def off_scale(recommender: Recommender | None, values: Iterable[float]) -> InputError | None:
    """The refusal of the first value that lies off the model's scale. Before any model, none does."""
    if recommender:
        low, high = recommender.model.scale.accepted
        for value in values:
            if not low <= value <= high:
                return InputError(
                    f"The rating {value:g} is off the scale, which runs from {low:g} to {high:g}. "
                    "To change the scale, import ratings on the new one and train again."
                )
    return None
