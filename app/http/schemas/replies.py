"""What the service answers. Routes build plain dictionaries of these types."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict

from ddcf_core.replies import IntentWeight, ListedItem, Mention


class Problem(TypedDict):
    """RFC 9457 problem details."""

    type: str
    title: str
    status: int
    detail: str


class SavedMix(TypedDict):
    user_id: str
    weights: dict[str, float]
    intents: list[IntentWeight]


class UserIntent(IntentWeight):
    name: str
    items: list[Mention]


class UserIntents(TypedDict):
    user_id: str
    model: str
    intents: list[UserIntent]


class Intent(TypedDict):
    intent: int
    name: str
    share: float
    items: list[ListedItem]


class Intents(TypedDict):
    model: str
    intents: list[Intent]


class Item(Mention):
    categories: list[str]
    hidden: bool
    intent: int | None
    intents: list[IntentWeight]


class Items(TypedDict):
    items: list[Item]


class Rating(Mention):
    rating: float
    timestamp: float


class Ratings(TypedDict):
    user_id: str
    total: int
    ratings: list[Rating]


class Received(TypedDict):
    """A rating changes nothing if it is a replay, or older than the standing one."""

    received: int
    changed: int


class User(TypedDict):
    user_id: str
    ratings: int


class Users(TypedDict):
    users: list[User]


class ModelVersion(TypedDict):
    id: str
    created_at: datetime
    users: int
    items: int
    metrics: dict[str, Any]
    rejected: str | None


class RatingScale(TypedDict):
    """New ratings must lie from `low` to `high`; from `like` on they count as likes."""

    low: float
    high: float
    like: float


class Models(TypedDict):
    active: str | None
    scale: RatingScale | None
    models: list[ModelVersion]


class Health(TypedDict):
    status: str
    model: NotRequired[str]
