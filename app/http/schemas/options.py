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
    Numbered,
    OneOrMany,
    Scenario,
    SeenModel,
    Storable,
    Words,
)
from app.http.schemas.history import VisitorEvent, VisitorRating, as_event, as_rating
from ddcf_core.lists.asks import Ask, Repeating
from ddcf_core.lists.cursors import MAX_CURSOR
from ddcf_core.lists.filters import EXAMPLE, MAX_FILTER
from ddcf_core.lists.similar_users import SHORTLIST
from ddcf_core.ratings import History, standing
from ddcf_core.records.events import Activity

ASK_FIELDS = frozenset(Ask.__slots__)

Weights = Annotated[
    dict[int, Number],
    Field(fail_fast=True, description="Intent → weight; normalised", examples=[{"3": 0.7, "12": 0.3}]),
]
Condition = Annotated[str | None, Field(max_length=MAX_FILTER)]
Repeats = Annotated[Repeating, Field(description="Whether items that the user had may come back")]
VISIT = at_most(limits.MAX_VISITOR_ROWS)


class Page(BaseModel):
    n: int = Field(10, ge=1, le=limits.MAX_N, description="How many entries")
    offset: int = Field(0, ge=0, le=limits.MAX_OFFSET, description="How many to skip")


class Selection(BaseModel):
    category: Categories = Field(default_factory=list, description="Only items in any of these")
    exclude: Annotated[list[LooseId], at_most(limits.MAX_EXCLUDED), Numbered, OneOrMany] = Field(
        default_factory=list, description="Item ids to leave out"
    )


class Shaping(Selection):
    """What every kind of list takes."""

    intent: int | None = Field(None, description="Steers to this intent")
    q: Words | None = Field(None, description="Steers by words, such as: christmas decorations")
    filter: Condition = Field(None, description=f"Only items that pass, such as: {EXAMPLE}")
    promote: Condition = Field(None, description="A filter whose items get a share of the places")
    promote_share: float = Field(0.2, ge=0, le=1, description="That share")
    diversity: float = Field(0, ge=0, le=1, description="Spreads the list over more intents")
    explain: bool = Field(False, description="Adds each item's reason, and the user's items behind it")
    scenario: Scenario | None = Field(None, description="Where the list is shown, for the statistics")

    def ask(self, user_id: str | None = None, **subject: Any) -> Ask:
        """The list that these options describe."""
        ask = Ask(user_id, **subject)
        for name in self.__pydantic_fields_set__ & ASK_FIELDS:
            setattr(ask, name, getattr(self, name))
        return ask


class ListOptions(Shaping, Page):
    repeats: Repeats = "auto"
    cursor: str | None = Field(None, max_length=MAX_CURSOR, description="The `next` of the page before")


class UserListOptions(ListOptions):
    basket: Annotated[list[LooseId], at_most(limits.MAX_EXCLUDED), Numbered] = Field(
        default_factory=list, description="Items being bought now: lists what goes with them"
    )


class ItemListOptions(ListOptions):
    user: Name | None = Field(None, description="Whom it is shown to")


class ChartOptions(ItemListOptions):
    repeats: Repeats = "never"


class RowOptions(Shaping):
    rows: int = Field(5, ge=1, le=limits.MAX_ROWS, description="How many rows, at most")
    n: int = Field(10, ge=1, le=limits.MAX_ROW, description="How many items in each")
    repeats: Repeats = "auto"


class Candidates(Shaping, Body):
    model_config = example({"item_ids": ["1", "2", "3"]})
    item_ids: Annotated[list[LooseId], at_most(limits.MAX_CANDIDATES), Numbered]
    weights: Weights | None = None
    stores: ClassVar[bool] = False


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
        [], description="Items being bought now: lists what goes with them"
    )
    weights: Weights | None = None
    stores: ClassVar[bool] = False

    def ask(self, user_id: str | None = None, **subject: Any) -> Ask:
        """For the history that one bulk write of it all would store."""
        if not (self.ratings or self.events):
            return super().ask()
        now, ratings = time.time(), standing([*map(as_rating, self.ratings)])
        history = History(
            [rating.item_id for rating in ratings],
            [rating.value for rating in ratings],
            [now if rating.time is None else rating.time for rating in ratings],
            activity=Activity.of([*map(as_event, self.events)]),
        )
        return super().ask(history=history)


class HistoryPage(Page):
    n: int = Field(100, ge=1, le=limits.MAX_N, description="How many entries")


class UserSearch(Page):
    q: Words = Field("", description="The start of an id")


class SimilarUserPage(Page):
    n: int = Field(10, ge=1, le=SHORTLIST, description="How many entries")


class ItemSearch(Selection, Page):
    q: Words = Field("", description="Words of a title, or an id")
    hidden: bool = Field(False, description="Lists hidden items too")


class Renaming(Body):
    model: SeenModel = None
    name: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), Storable]
        | None
    ) = Field(description="null brings back the automatic name", examples=["Space operas"])
