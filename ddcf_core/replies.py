"""A list as its caller gets it: plain dictionaries, the same in Python and over HTTP."""

from collections.abc import Mapping
from typing import NotRequired

from typing_extensions import TypedDict

from ddcf_core.catalogue import Catalogue
from ddcf_core.strategies import Listing


class Mention(TypedDict):
    item_id: str
    title: str | None


class IntentWeight(TypedDict):
    intent: int
    weight: float


class Reason(TypedDict):
    signal: str
    text: str


class ListedItem(Mention):
    score: float
    intent: int | None
    because: NotRequired[list[Mention]]
    reason: NotRequired[Reason]


class ItemList(TypedDict):
    """`strategy` is weighted_average, single_intent, intent_mix, similar or popular."""

    user_id: str | None
    item_id: NotRequired[str]  # Only for similar items.
    model: str
    strategy: str
    intents: list[IntentWeight]
    items: list[ListedItem]
    next: str | None  # The `cursor` of the next page.
    list_id: NotRequired[str]  # This and `arm` come from the service.
    arm: NotRequired[str | None]


def listed(catalogue: Catalogue, listing: Listing) -> list[ListedItem]:
    """The listing's items, with their scores to four decimals."""
    ids, titles = catalogue.ids, catalogue.titles
    intents = catalogue.scene.channels.intents.take(listing.items).tolist()
    # round(score, 4) takes four times as long.
    return [
        {
            "item_id": ids[at],
            "title": titles[at],
            "score": round(score * 1e4) / 1e4,
            "intent": None if k < 0 else k,
        }
        for at, score, k in zip(listing.items, listing.scores, intents, strict=True)
    ]


def mention(catalogue: Catalogue, position: int) -> Mention:
    return {"item_id": catalogue.ids[position], "title": catalogue.titles[position]}


def heaviest_first(weights: Mapping[int, float]) -> list[IntentWeight]:
    ordered = sorted(weights.items(), key=lambda pair: -pair[1])
    return [{"intent": intent, "weight": round(weight, 4)} for intent, weight in ordered]
