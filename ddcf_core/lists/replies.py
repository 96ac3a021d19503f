"""A list as its caller gets it: plain dictionaries, the same in Python and over HTTP."""

from collections.abc import Mapping
from typing import NotRequired

from typing_extensions import TypedDict

from ddcf_core.catalogue import Catalogue
from ddcf_core.lists.query import Listing, Query
from ddcf_core.lists.reasons import UNKNOWN, reasons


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
    promoted: NotRequired[bool]
    because: NotRequired[list[Mention]]
    reason: NotRequired[Reason]


class ItemList(TypedDict):
    """`strategy` is weighted_average, single_intent, intent_mix, popular, similar, together, ranked,
    trending or new.
    """

    user_id: str | None
    item_id: NotRequired[str]  # Only for similar items and those taken together.
    model: str
    strategy: str
    intents: list[IntentWeight]
    items: list[ListedItem]
    next: str | None  # The `cursor` of the next page.
    list_id: NotRequired[str]  # This and `arm` come from the service.
    arm: NotRequired[str | None]


class ItemRow(TypedDict):
    title: str
    strategy: str
    intent: int | None
    items: list[ListedItem]


class RowPage(TypedDict):
    """No item is in two rows."""

    user_id: str | None
    model: str
    strategy: str
    rows: list[ItemRow]
    list_id: NotRequired[str]
    arm: NotRequired[str | None]


class SimilarUser(TypedDict):
    user_id: str
    score: float


class SimilarUsers(TypedDict):
    user_id: str
    model: str
    users: list[SimilarUser]


def listed(catalogue: Catalogue, query: Query, listing: Listing, explain: bool) -> list[ListedItem]:
    """The listing's items, with their scores to four decimals."""
    ids, titles, intents = catalogue.ids, catalogue.titles, catalogue.scene.channels.intents.data
    # round(score, 4) takes four times as long.
    items: list[ListedItem] = [
        {
            "item_id": ids[at],
            "title": titles[at],
            "score": round(score * 1e4) / 1e4,
            "intent": None if (intent := intents[at]) < 0 else intent,
        }
        for at, score in zip(listing.items, listing.scores, strict=True)
    ]
    if query.unknown:
        lowest = min((item["score"] for item in items), default=0.0)
        items += [{"item_id": each, "title": None, "score": lowest, "intent": None} for each in query.unknown]
    if query.promotion:
        flags = query.promotion.items.take(listing.items).tolist() + [False] * len(query.unknown)
        for item, promoted in zip(items, flags, strict=True):
            item["promoted"] = promoted
    if explain:
        found = reasons(catalogue.model, query, listing.items, catalogue.name)
        for item, (signal, text, because) in zip(items, found + [UNKNOWN] * len(query.unknown), strict=True):
            item["because"] = [mention(catalogue, at) for at in because]
            item["reason"] = {"signal": signal, "text": text}
    return items


def mention(catalogue: Catalogue, position: int) -> Mention:
    return {"item_id": catalogue.ids[position], "title": catalogue.titles[position]}


def heaviest_first(weights: Mapping[int, float]) -> list[IntentWeight]:
    ordered = sorted(weights.items(), key=lambda pair: -pair[1])
    return [{"intent": intent, "weight": round(weight, 4)} for intent, weight in ordered]
