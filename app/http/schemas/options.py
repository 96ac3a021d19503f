"""The options of lists, pages and searches."""

import time
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field, StringConstraints

from app import limits
from app.http.schemas.bodies import Body, at_most, example, known_fields
from app.http.schemas.fields import (
    Categories,
    Id,
    LooseId,
    Name,
    Number,
    OneOrMany,
    Scenario,
    SeenModel,
    Storable,
    Words,
)
from app.http.schemas.history import VisitorEvent, VisitorRating, as_event, as_rating
from ddcf_core.events import Activity, Event
from ddcf_core.lists.cursors import MAX_CURSOR
from ddcf_core.ratings import History, standing
from ddcf_core.recommender import Ask
from ddcf_core.strategies import Repeating

ASK_FIELDS = frozenset(Ask.__slots__)
BASKET_KIND = "purchase"

Weights = Annotated[
    dict[int, Number],
    Field(fail_fast=True, description="Intent → weight; normalised", examples=[{"3": 0.7, "12": 0.3}]),
]
VISIT = at_most(limits.MAX_VISITOR_ROWS)


class Page(BaseModel):
    n: int = Field(10, ge=1, le=limits.MAX_N, description="How many entries")
    offset: int = Field(0, ge=0, le=limits.MAX_OFFSET, description="How many to skip")


class Filters(Page):
    category: Categories = Field(default_factory=list, description="Only items in any of these")
    exclude: Annotated[list[LooseId], at_most(limits.MAX_EXCLUDED), OneOrMany] = Field(
        default_factory=list, description="Item ids to leave out"
    )


class ListOptions(Filters):
    diversity: float = Field(0, ge=0, le=1, description="Spreads the list over more intents")
    explain: bool = Field(False, description="Adds each item's reason, and the user's items behind it")
    repeats: Repeating = Field("auto", description="Whether items that the user had may come back")
    cursor: str | None = Field(None, max_length=MAX_CURSOR, description="The `next` of the page before")
    scenario: Scenario | None = Field(None, description="Where the list is shown, for the statistics")

    def ask(self, user_id: str | None = None, **subject: Any) -> Ask:
        """The list that these options describe."""
        ask = Ask(user_id, **subject)
        for name in self.__pydantic_fields_set__ & ASK_FIELDS:
            setattr(ask, name, getattr(self, name))
        return ask


class UserListOptions(ListOptions):
    intent: int | None = Field(None, description="Only this intent")


class SimilarOptions(ListOptions):
    user: Name | None = Field(None, description="Drops what this user has had")


class Mix(ListOptions, Body):
    model_config = example({"weights": {"0": 0.7, "1": 0.3}, "n": 10})
    weights: Weights
    save: bool = Field(False, description="Makes this the user's standing mix")
    model: SeenModel = None

    @property
    def stores(self) -> bool:
        return self.save


class Visit(ListOptions, Body):
    model_config = example({"events": [{"item_id": "1", "kind": "view"}]})
    ratings: Annotated[list[Annotated[VisitorRating, known_fields(VisitorRating)]], VISIT] = []
    events: Annotated[list[Annotated[VisitorEvent, known_fields(VisitorEvent)]], VISIT] = []
    basket: Annotated[list[Id], VISIT] = Field(
        [], description="Items being bought now, which the list leaves out"
    )
    weights: Weights | None = None
    stores: ClassVar[bool] = False

    def ask(self, user_id: str | None = None, **subject: Any) -> Ask:
        """For the history that one bulk write of it all would store."""
        now, ratings = time.time(), standing([*map(as_rating, self.ratings)])
        bought = (Event(None, item_id, BASKET_KIND) for item_id in self.basket)
        history = History(
            [rating.item_id for rating in ratings],
            [rating.value for rating in ratings],
            [now if rating.time is None else rating.time for rating in ratings],
            activity=Activity.of([*map(as_event, self.events), *bought]),
        )
        ask = super().ask(history=history)
        ask.exclude = [*self.exclude, *self.basket]
        return ask


class HistoryPage(Page):
    n: int = Field(100, ge=1, le=limits.MAX_N, description="How many entries")


class UserSearch(Page):
    q: Words = Field("", description="The start of an id")


class ItemSearch(Filters):
    q: Words = Field("", description="Words of a title")
    hidden: bool = Field(False, description="Lists hidden items too")


class Renaming(Body):
    model: SeenModel = None
    name: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), Storable]
        | None
    ) = Field(description="null brings back the automatic name", examples=["Space operas"])
