"""What clients send."""

import time
from collections.abc import Collection
from functools import partial
from typing import Annotated, Any, ClassVar, NotRequired

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    StringConstraints,
    model_validator,
    with_config,
)
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from app import limits
from app.http.schemas.fields import (
    Id,
    LooseId,
    Name,
    Number,
    OneOrMany,
    Stars,
    Storable,
    Timestamp,
    Title,
    check_names,
)
from ddcf_core.limits import MAX_ID
from ddcf_core.lists.cursors import MAX_CURSOR
from ddcf_core.ratings import History, Rating, standing
from ddcf_core.recommender import Ask
from ddcf_core.strategies import Repeating

ASK_FIELDS = frozenset(Ask.__slots__)

Weights = Annotated[
    dict[int, Number],
    Field(fail_fast=True, description="Intent → weight; normalised", examples=[{"3": 0.7, "12": 0.3}]),
]
Words = Annotated[str, Field(max_length=MAX_ID), Storable]
Categories = Annotated[list[Name], Field(max_length=limits.MAX_CATEGORIES), FailFast(), OneOrMany]


def _example(body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


def _only(known: Collection[str], given: object) -> object:
    if isinstance(given, dict):
        check_names(given, known)
    return given


def _row(fields: type) -> BeforeValidator:
    """For the rows of a list, what Body does for itself."""
    return BeforeValidator(partial(_only, fields.__annotations__))


class Body(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")
    limit: ClassVar[int] = limits.MAX_BODY

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: object) -> object:
        return _only(cls.__pydantic_fields__, given)

    @property
    def stores(self) -> bool:
        """Whether sending this needs the full key."""
        return True


class Page(BaseModel):
    n: int = Field(10, ge=1, le=limits.MAX_N, description="How many entries")
    offset: int = Field(0, ge=0, le=limits.MAX_OFFSET, description="How many to skip")


class Filters(Page):
    category: Categories = Field(default_factory=list, description="Only items in any of these")
    exclude: Annotated[list[LooseId], Field(max_length=limits.MAX_EXCLUDED), FailFast(), OneOrMany] = Field(
        default_factory=list, description="Item ids to leave out"
    )


class ListOptions(Filters):
    diversity: float = Field(0, ge=0, le=1, description="Spreads the list over more intents")
    explain: bool = Field(False, description="Adds each item's reason, and the user's items behind it")
    repeats: Repeating = Field("auto", description="Whether items that the user had may come back")
    cursor: str | None = Field(None, max_length=MAX_CURSOR, description="The `next` of the page before")

    def ask(self, user_id: str | None = None, **subject: Any) -> Ask:
        """The list that these options describe."""
        ask = Ask(user_id, **subject)
        for name in self.__pydantic_fields_set__ & ASK_FIELDS:
            setattr(ask, name, getattr(self, name))
        return ask


class UserListOptions(ListOptions):
    intent: int | None = Field(None, description="Only this intent")


class SimilarOptions(ListOptions):
    user: Name | None = Field(None, description="Drops what this user has rated")


class Mix(ListOptions, Body):
    model_config = _example({"weights": {"0": 0.7, "1": 0.3}, "n": 10})
    weights: Weights
    save: bool = Field(False, description="Makes this the user's standing mix")

    @property
    def stores(self) -> bool:
        return self.save


@with_config(extra="forbid")
class VisitorRating(TypedDict):
    item_id: Id
    rating: Stars
    timestamp: NotRequired[Timestamp | None]


class Visit(ListOptions, Body):
    model_config = _example({"ratings": [{"item_id": "1", "rating": 5}]})
    ratings: Annotated[
        list[Annotated[VisitorRating, _row(VisitorRating)]],
        Field(max_length=limits.MAX_VISITOR_RATINGS),
        FailFast(),
    ]
    weights: Weights | None = None
    stores: ClassVar[bool] = False

    def history(self) -> History:
        """The newest rating of each item, as if they had all been stored by one bulk write."""
        now = time.time()
        rows = standing([Rating("", r["item_id"], r["rating"], r.get("timestamp")) for r in self.ratings])
        times = [now if row.time is None else row.time for row in rows]
        return History([row.item_id for row in rows], [row.value for row in rows], times)


class NewRating(Body):
    model_config = _example({"rating": 4.5})
    rating: Stars
    timestamp: Timestamp | None = None


@with_config(extra="forbid")
class BulkRating(VisitorRating):
    user_id: Id


class NewRatings(Body):
    model_config = _example({"ratings": [{"user_id": "42", "item_id": "1", "rating": 4.5}]})
    limit = limits.MAX_BULK_BODY
    ratings: Annotated[
        list[Annotated[BulkRating, _row(BulkRating)]], Field(max_length=limits.MAX_BULK_RATINGS), FailFast()
    ]


class RatingsPage(Page):
    n: int = Field(100, ge=1, le=limits.MAX_N, description="How many entries")


class UserSearch(Page):
    q: Words = Field("", description="The start of an id")


class ItemSearch(Filters):
    q: Words = Field("", description="Words of a title")
    hidden: bool = Field(False, description="Lists hidden items too")


class ItemFields(Body):
    model_config = _example({"title": "Alien (1979)", "categories": ["Horror", "Sci-Fi"]})
    title: Title | None = None
    categories: Categories = Field(default_factory=list)
    hidden: bool = False
    # Tolerated, so that an item can be read, changed and sent back.
    item_id: SkipJsonSchema[Id | None] = None
    intent: SkipJsonSchema[object] = None
    intents: SkipJsonSchema[object] = None


class Renaming(Body):
    name: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), Storable]
        | None
    ) = Field(description="null brings back the automatic name", examples=["Space operas"])
