"""What is sent. The service's manual, docs/api.md, describes each field."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NotRequired, Required, TypedDict

Id = str | int
Ids = list[str] | list[int] | tuple[Id, ...] | set[str]  # Not any sequence, which a lone text would be too.
Time = float | str | datetime
Weights = Mapping[int, float]
Attribute = bool | int | float | str | list[str]
Repeats = Literal["auto", "never", "allow", "only"]


class Page(TypedDict, total=False):
    n: int
    offset: int


class Selection(TypedDict, total=False):
    category: str | list[str]
    exclude: Ids


class Shaping(Selection, total=False):
    intent: int | None
    q: str | None
    filter: str | None
    promote: str | None
    promote_share: float
    diversity: float
    explain: bool
    scenario: str | None


class ListOptions(Shaping, Page, total=False):
    repeats: Repeats
    cursor: str | None


class RowOptions(Shaping, total=False):
    rows: int
    n: int
    repeats: Repeats


class ItemSearch(Selection, Page, total=False):
    hidden: bool


class VisitorRating(TypedDict):
    item_id: Id
    rating: float
    timestamp: NotRequired[Time | None]


class Rating(VisitorRating):
    user_id: Id


class VisitorEvent(TypedDict, total=False):
    item_id: Required[Id]
    kind: Required[str]
    timestamp: Time | None
    quantity: float


class Event(VisitorEvent, total=False):
    user_id: Id | None
    order_id: Id | None
    event_id: Id | None
    list_id: str | None


class ItemFields(TypedDict, total=False):
    title: str | None
    categories: list[str]
    hidden: bool
    description: str | None
    attributes: Mapping[str, Attribute | None] | None
    created_at: Time | None


class ItemEdit(ItemFields):
    item_id: Id
