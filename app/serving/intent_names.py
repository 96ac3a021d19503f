"""The intents' names: a given one if there is one, else one made from the items."""

from app.serving.threads import Threads
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Store
from ddcf_core.model.names import name_intents


class IntentNames:
    def __init__(self, store: Store, threads: Threads) -> None:
        self._store, self._threads = store, threads
        self._made: dict[tuple[str, int], list[str]] = {}  # Only for the latest model and catalogue.

    async def of(self, catalogue: Catalogue) -> list[str]:
        return await self._threads.for_reads(self._names, catalogue)

    def _names(self, catalogue: Catalogue) -> list[str]:
        model, size = catalogue.model, len(catalogue.model.item_ids)
        version = model.id, catalogue.revision
        if not (made := self._made.get(version)):
            listed = zip(catalogue.titles[:size], catalogue.allowed()[:size].tolist(), strict=True)
            titles = [title if title and visible else "" for title, visible in listed]
            made = name_intents(model, titles, catalogue.categories[:size])
            self._made = {version: made}
        given = self._store.intent_names()
        return [given.get(key, name) for key, name in zip(model.intent_keys, made, strict=True)]
