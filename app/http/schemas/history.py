"""Ratings and events, as clients send them."""

from typing import Annotated, Any, NotRequired

from pydantic import Field, OnErrorOmit, with_config
from typing_extensions import TypedDict

from app.http.schemas.bodies import Body, at_most, example, known_fields
from app.http.schemas.fields import Id, Kind, Quantity, Stars, Timestamp
from app.limits import MAX_BULK_BODY, MAX_BULK_ROWS, MAX_EVENT_KEY
from ddcf_core.errors import InputError
from ddcf_core.ratings import Rating
from ddcf_core.records.events import Event


@with_config(extra="forbid")
class VisitorRating(TypedDict):
    item_id: Id
    rating: Stars
    timestamp: NotRequired[Timestamp | None]


@with_config(extra="forbid")
class BulkRating(VisitorRating):
    user_id: Id


@with_config(extra="forbid")
class VisitorEvent(TypedDict):
    item_id: Id
    kind: Kind
    timestamp: NotRequired[Timestamp | None]
    quantity: NotRequired[Quantity | None]


@with_config(extra="forbid")
class BulkEvent(VisitorEvent):
    """Without `user_id` it is a guest's, and counts only for trends."""

    user_id: NotRequired[Id | None]
    order_id: NotRequired[Id | None]
    event_id: NotRequired[Id | None]
    list_id: NotRequired[OnErrorOmit[Id | None]]  # A bad one must not lose the event.


def as_rating(row: Any) -> Rating:
    return Rating(row.get("user_id", ""), row["item_id"], row["rating"], row.get("timestamp"))


def as_event(row: Any) -> Event:
    get = row.get
    ids = get("user_id"), row["item_id"], row["kind"], get("order_id"), get("event_id")
    user, item, kind, order, event = ids
    if (order or event) and len("".join(filter(None, ids)).encode()) > MAX_EVENT_KEY:
        raise InputError(
            f"An event's ids and kind take over {MAX_EVENT_KEY:,} bytes together. Use shorter ids."
        )
    return Event(user, item, kind, get("timestamp"), get("quantity") or 1.0, order, event, get("list_id"))


class NewRating(Body):
    model_config = example({"rating": 4.5})
    rating: Stars
    timestamp: Timestamp | None = None


class NewRatings(Body):
    model_config = example({"ratings": [{"user_id": "42", "item_id": "1", "rating": 4.5}]})
    limit = MAX_BULK_BODY
    ratings: Annotated[list[Annotated[BulkRating, known_fields(BulkRating)]], at_most(MAX_BULK_ROWS)]


class NewEvents(Body):
    model_config = example({"events": [{"user_id": "42", "item_id": "1", "kind": "purchase", "quantity": 2}]})
    limit = MAX_BULK_BODY
    events: Annotated[list[Annotated[BulkEvent, known_fields(BulkEvent)]], at_most(MAX_BULK_ROWS)]


class Merging(Body):
    model_config = example({"from": "cookie-1f3"})
    from_id: Id = Field(alias="from", description="The id whose history moves")
