"""The intents' names: a given one if there is one, else one made from the items."""

from threading import Lock

from cachetools import LRUCache, cached

from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Store
from ddcf_core.items import Item
from ddcf_core.model.names import name_intents


def intent_names(store: Store, catalogue: Catalogue) -> list[str]:
    given, keys = store.intent_names(), catalogue.model.intent_keys
    return [given.get(key, name) for key, name in zip(keys, _automatic(catalogue), strict=True)]


@cached(LRUCache(1), key=lambda catalogue: (catalogue.model.id, catalogue.revision), lock=Lock())
def _automatic(catalogue: Catalogue) -> list[str]:
    def describe(at: int) -> Item:
        hidden = not catalogue.allowed()[at]
        return Item(catalogue.ids[at], catalogue.titles[at] or "", catalogue.categories[at], hidden)

    return name_intents(catalogue.model, describe)
