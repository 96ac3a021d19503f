"""What the service answers. Routes build plain dictionaries of these types."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict

from ddcf_core.db.runs import Outcome
from ddcf_core.lists.replies import IntentWeight, ListedItem, Mention
from ddcf_core.records.items import Attribute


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


class OwnItem(Mention):
    rating: float | None


class UserIntent(IntentWeight):
    name: str
    items: list[OwnItem]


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
    description: str | None
    attributes: dict[str, Attribute]
    created_at: float | None
    intent: int | None
    intents: list[IntentWeight]


class Items(TypedDict):
    """`more` says whether another page follows."""

    items: list[Item]
    more: bool


class Pictures(TypedDict):
    pictures: dict[str, str]


class Rating(Mention):
    rating: float
    timestamp: float


class Ratings(TypedDict):
    user_id: str
    total: int
    ratings: list[Rating]


class Event(Mention):
    kind: str
    timestamp: float | None
    quantity: float
    order_id: str | None
    event_id: str | None


class Events(TypedDict):
    user_id: str
    total: int
    events: list[Event]


class Merged(TypedDict):
    """`moved` counts the ratings and events that were new to the user."""

    user_id: str
    moved: int


class Received(TypedDict):
    """A replay changes nothing, nor does a rating that is older than the standing one."""

    received: int
    changed: int


class User(TypedDict):
    user_id: str
    ratings: int
    events: int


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


class TrainingRun(TypedDict):
    at: datetime
    outcome: Outcome
    detail: str


class Training(TypedDict):
    """A run that finds nothing new is a success. `every` is in seconds, and null without a schedule."""

    last_success: datetime | None
    last_run: TrainingRun | None
    every: float | None


class Models(TypedDict):
    """`serving` differs from `active` while that is being loaded, or cannot be: `failure` then says why."""

    active: str | None
    serving: str | None
    failure: str | None
    pinned: bool
    training: Training
    scale: RatingScale | None
    models: list[ModelVersion]


class Access(TypedDict):
    may_write: bool


class Health(TypedDict):
    status: str
    model: NotRequired[str]
