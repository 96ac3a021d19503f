"""Events: what people do. They are added, never replaced, and are as durable as ratings."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.http.schemas.fields import PathId
from app.http.schemas.history import NewEvents, as_event
from app.http.schemas.options import HistoryPage
from app.http.schemas.replies import Events, Received
from app.serving.service import Served

router = APIRouter(tags=["Events"])


@router.post("/events")
async def record_events(service: Served, options: NewEvents) -> Received:
    """Stores all of the events, or none. A retry changes nothing if it has a time or an `event_id`."""
    events = [*map(as_event, options.events)]
    service.tally.note_items([event.item_id for event in events])
    return {"received": len(events), "changed": await service.writer.record(events)}


@router.get("/users/{user_id}/events")
def list_events(service: Served, user_id: PathId, options: Annotated[HistoryPage, Query()]) -> Events:
    """Newest first."""
    events, total = service.store.user_events(user_id, options.n, options.offset)
    titles = service.store.titles([event.item_id for event in events])
    return {
        "user_id": user_id,
        "total": total,
        "events": [
            {
                "item_id": event.item_id,
                "title": titles.get(event.item_id) or None,
                "kind": event.kind,
                "timestamp": event.time,
                "quantity": event.quantity,
                "order_id": event.order_id,
                "event_id": event.event_id,
            }
            for event in events
        ],
    }


@router.delete("/users/{user_id}/events/{item_id}", status_code=204)
def delete_events(service: Served, user_id: PathId, item_id: PathId) -> None:
    """Deletes the user's events of that item. Succeeds also if there are none."""
    service.store.delete_events(user_id, item_id)
