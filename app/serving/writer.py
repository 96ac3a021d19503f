"""Live ratings on their way to the database. The writes that arrive during one commit share the next."""

from collections.abc import Iterable

from app import metrics
from app.serving.batcher import Batcher
from app.serving.freshness import Live
from app.serving.threads import Threads
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Rating, Store
from ddcf_core.errors import InputError

WRITES_PER_COMMIT = 256


class RatingWriter:
    def __init__(self, store: Store, live: Live, threads: Threads) -> None:
        self._store, self._live, self._threads = store, live, threads
        self._batcher: Batcher[list[Rating], int] = Batcher(self._commit, WRITES_PER_COMMIT, lanes=1)

    async def write(self, ratings: list[Rating]) -> int:
        """Store all of the ratings or none. Returns how many changed something."""
        return await self._batcher.submit(ratings)

    async def _commit(self, writes: list[list[Rating]]) -> list[int | Exception]:
        await self._live.refresh()
        refusals = [off_scale(self._live.catalogue, (rating.value for rating in write)) for write in writes]
        accepted = [write for write, refusal in zip(writes, refusals, strict=True) if not refusal]
        changes = iter(await self._threads.for_writes(self._store.rate, accepted) if accepted else ())
        metrics.RATINGS_WRITTEN.inc(sum(map(len, accepted)))
        return [refusal or next(changes) for refusal in refusals]


def off_scale(catalogue: Catalogue | None, values: Iterable[float]) -> InputError | None:
    """The refusal of the first value that lies off the model's scale. Before any model, none does."""
    if catalogue:
        low, high = catalogue.model.scale.accepted
        for value in values:
            if not low <= value <= high:
                return InputError(
                    f"The rating {value:g} is off the scale, which runs from {low:g} to {high:g}. "
                    "To change the scale, import ratings on the new one and train again."
                )
    return None
