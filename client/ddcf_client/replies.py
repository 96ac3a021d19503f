"""What is answered: plain dictionaries. A test holds them to the service's schema."""

from typing import Any, NotRequired, TypedDict

from ddcf_client.options import Attribute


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
    user_id: str | None
    item_id: NotRequired[str]
    model: str
    strategy: str
    intents: list[IntentWeight]
    items: list[ListedItem]
    next: str | None
    list_id: str
    arm: str | None


class ItemRow(TypedDict):
    title: str
    strategy: str
    intent: int | None
    items: list[ListedItem]


class RowPage(TypedDict):
    user_id: str | None
    model: str
    strategy: str
    rows: list[ItemRow]
    list_id: str
    arm: str | None


class SimilarUser(TypedDict):
    user_id: str
    score: float


class SimilarUsers(TypedDict):
    user_id: str
    model: str
    users: list[SimilarUser]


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
    user_id: str
    moved: int


class Received(TypedDict):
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
    created_at: str
    users: int
    items: int
    metrics: dict[str, Any]
    rejected: str | None


class RatingScale(TypedDict):
    low: float
    high: float
    like: float


class TrainingRun(TypedDict):
    at: str
    outcome: str
    detail: str


class Training(TypedDict):
    last_success: str | None
    last_run: TrainingRun | None
    every: float | None


class Models(TypedDict):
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


class Interval(TypedDict):
    value: float
    low: float
    high: float | None


class ArmResult(TypedDict):
    users: int
    takers: int
    events: int
    per_user: float


class Finding(TypedDict):
    arms: dict[str, ArmResult]
    lift: Interval | None
    winner: str | None
    verdict: str


class StatsRow(TypedDict):
    key: str | None
    lists: int
    events: dict[str, int]
    rates: dict[str, Interval]


class Stats(TypedDict):
    by: str
    days: int
    rows: list[StatsRow]


class DayActivity(TypedDict):
    day: str
    ratings: int
    events: dict[str, int]


class Activity(TypedDict):
    rows: list[DayActivity]


class ExperimentResult(Finding):
    id: int
    model: str
    control: str
    share: float
    goal: str | None
    started_at: str
    ended_at: str | None


class Experiments(TypedDict):
    experiments: list[ExperimentResult]
