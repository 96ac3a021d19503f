"""Clients know the active model's intents, so a model under test is asked, and answers, in those numbers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ddcf_core.lists.replies import ItemList, heaviest_first
from ddcf_core.lists.steering import check_weights
from ddcf_core.model.lineage import locate, pin
from ddcf_core.model.mixes import added_up
from ddcf_core.model.tables import Model
from ddcf_core.recommender import Ask


def steering(active: Model, ask: Ask) -> dict[int, float]:
    """The intents that are asked for, if any. Raises InputError."""
    weights = ask.weights if ask.intent is None else {ask.intent: 1.0}
    return {} if weights is None else check_weights(active, weights)


class Renumbering:
    def __init__(self, active: Model, tested: Model) -> None:
        self._ids = active.id, tested.id
        self._forth = [locate(tested, pin(active, k)) for k in range(active.channels)]
        self._back = [locate(active, pin(tested, k)) for k in range(tested.channels)]

    def is_of(self, active: Model, tested: Model) -> bool:
        return self._ids == (active.id, tested.id)

    def forth(self, ask: Ask, asked: Mapping[int, float]) -> Ask:
        weights = added_up((self._forth[intent], weight) for intent, weight in asked.items())
        if ask.intent is not None:
            return replace(ask, intent=self._forth[ask.intent])
        return replace(ask, weights=weights) if weights else ask

    def back(self, reply: ItemList, asked: Mapping[int, float]) -> ItemList:
        """Intents that were asked for keep their numbers, also where the models split them differently."""
        numbers = dict(enumerate(self._back)) | {self._forth[k]: k for k in [*asked][::-1]}
        page: Any = reply  # Or a page of rows, which has neither intents nor items of its own.
        if "intents" in page:
            weights = added_up((numbers[part["intent"]], part["weight"]) for part in page["intents"])
            page["intents"] = heaviest_first(asked or weights)
        rows = page.get("rows", [])
        for entry in (*rows, *(item for listed in (page, *rows) for item in listed.get("items", ()))):
            entry["intent"] = numbers.get(entry["intent"])
        return reply
