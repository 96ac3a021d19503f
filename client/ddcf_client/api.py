"""Every route of the service, written once for both clients."""

import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, Unpack
from uuid import uuid4

import httpx

from ddcf_client import replies
from ddcf_client.calls import Call, exchange, json_of, path_of, query_of, route
from ddcf_client.errors import ApiError, ClientError
from ddcf_client.options import (
    Event,
    Id,
    Ids,
    ItemEdit,
    ItemFields,
    ItemSearch,
    ListOptions,
    Page,
    Rating,
    RowOptions,
    Shaping,
    Time,
    VisitorEvent,
    VisitorRating,
    Weights,
)
from ddcf_client.replies import ItemList, Received

BATCH = 1000  # rows in one request
MOST_QUEUED = 100_000


class Api:
    _http: httpx.Client | httpx.AsyncClient

    def __init__(
        self,
        url: str = "http://localhost:8000",
        key: str | None = None,
        *,
        timeout: float = 5,
        write_timeout: float = 65,
        retries: int = 2,
        flush_every: float = 5,
        **httpx_options: Any,
    ) -> None:
        """Times are seconds, for each attempt. The service lets a write wait a minute for its turn."""
        self._write_timeout, self._retries, self._flush_every = write_timeout, retries, flush_every
        self._queue, self._flush_at = deque[Event](), 0.0
        self._http = self._connect(base_url=url, timeout=timeout, **httpx_options)
        if key:
            self._http.headers["Authorization"] = f"Bearer {key.strip()}"

    def _connect(self, **options: Any) -> httpx.Client | httpx.AsyncClient:
        raise NotImplementedError

    # Lists

    @route
    def recommend(self, user_id: Id, *, basket: Ids = (), **options: Unpack[ListOptions]) -> Call[ItemList]:
        """The user's list or, with a `basket`, what goes with it."""
        return self._get(path_of("/users/{}/recommendations", user_id), basket=basket, **options)

    @route
    def for_visitor(
        self,
        *,
        basket: Ids = (),
        events: Sequence[VisitorEvent] = (),
        ratings: Sequence[VisitorRating] = (),
        weights: Weights | None = None,
        **options: Unpack[ListOptions],
    ) -> Call[ItemList]:
        """A list for someone with no id. Nothing is stored."""
        return self._ask(
            "/recommendations", basket=basket, events=events, ratings=ratings, weights=weights, **options
        )

    @route
    def mix(
        self,
        user_id: Id,
        weights: Weights,
        *,
        save: bool = False,
        model: str | None = None,
        **options: Unpack[ListOptions],
    ) -> Call[ItemList]:
        """A list whose places are shared out among intents. `save` makes it the user's standing mix."""
        return self._ask(
            path_of("/users/{}/intent-mix", user_id), weights=weights, save=save, model=model, **options
        )

    @route
    def rows(self, user_id: Id, **options: Unpack[RowOptions]) -> Call[replies.RowPage]:
        """A home page: titled rows, with no item twice."""
        return self._get(path_of("/users/{}/rows", user_id), **options)

    @route
    def rank(
        self, user_id: Id, item_ids: Ids, *, weights: Weights | None = None, **options: Unpack[Shaping]
    ) -> Call[ItemList]:
        """The given items, best first."""
        return self._ask(path_of("/users/{}/rank", user_id), item_ids=item_ids, weights=weights, **options)

    @route
    def similar(
        self, item_id: Id, *, user: Id | None = None, **options: Unpack[ListOptions]
    ) -> Call[ItemList]:
        return self._get(path_of("/items/{}/similar", item_id), user=user, **options)

    @route
    def together(
        self, item_id: Id, *, user: Id | None = None, **options: Unpack[ListOptions]
    ) -> Call[ItemList]:
        """What is taken with the item."""
        return self._get(path_of("/items/{}/together", item_id), user=user, **options)

    @route
    def trending(self, *, user: Id | None = None, **options: Unpack[ListOptions]) -> Call[ItemList]:
        return self._get("/lists/trending", user=user, **options)

    @route
    def new(self, *, user: Id | None = None, **options: Unpack[ListOptions]) -> Call[ItemList]:
        """The newest items."""
        return self._get("/lists/new", user=user, **options)

    # Events and ratings

    @route
    def add_events(self, events: Iterable[Event]) -> Call[Received]:
        """Store any number of events now. Each thousand is all or nothing."""
        return self._in_batches("events", map(_identified, events))

    @route
    def track(self, **event: Unpack[Event]) -> Call[None]:
        """Queue an event. The queue is sent once this fills a batch or finds it `flush_every` seconds old."""
        if len(self._queue) >= MOST_QUEUED:
            yield from self._flush()
        if not self._queue:
            self._flush_at = time.monotonic() + self._flush_every
        event = _identified(event)
        if event.get("timestamp") is None:
            event["timestamp"] = time.time()
        json_of(event)  # What cannot be sent fails here, and not its whole batch later.
        self._queue.append(event)
        if len(self._queue) % BATCH == 0 or time.monotonic() >= self._flush_at:
            yield from self._flush()

    @route
    def flush(self) -> Call[None]:
        """Send the queued events. After a failure they stay queued, unless they are its cause."""
        return self._flush()

    @route
    def events(self, user_id: Id, **page: Unpack[Page]) -> Call[replies.Events]:
        return self._get(path_of("/users/{}/events", user_id), **page)

    @route
    def delete_events(self, user_id: Id, item_id: Id) -> Call[None]:
        return self._write("DELETE", path_of("/users/{}/events/{}", user_id, item_id))

    @route
    def rate(self, user_id: Id, item_id: Id, rating: float, timestamp: Time | None = None) -> Call[Received]:
        body = {"rating": rating, "timestamp": timestamp}
        return self._write("PUT", path_of("/users/{}/ratings/{}", user_id, item_id), body)

    @route
    def add_ratings(self, ratings: Iterable[Rating]) -> Call[Received]:
        """Store any number of ratings. Each thousand is all or nothing."""
        return self._in_batches("ratings", ratings)

    @route
    def ratings(self, user_id: Id, **page: Unpack[Page]) -> Call[replies.Ratings]:
        return self._get(path_of("/users/{}/ratings", user_id), **page)

    @route
    def delete_rating(self, user_id: Id, item_id: Id) -> Call[None]:
        return self._write("DELETE", path_of("/users/{}/ratings/{}", user_id, item_id))

    # Users

    @route
    def users(self, q: str = "", **page: Unpack[Page]) -> Call[replies.Users]:
        """Those whose ids start with `q`."""
        return self._get("/users", q=q, **page)

    @route
    def similar_users(self, user_id: Id, **page: Unpack[Page]) -> Call[replies.SimilarUsers]:
        return self._get(path_of("/users/{}/similar", user_id), **page)

    @route
    def user_intents(self, user_id: Id) -> Call[replies.UserIntents]:
        return self._get(path_of("/users/{}/intents", user_id))

    @route
    def saved_mix(self, user_id: Id) -> Call[replies.SavedMix]:
        return self._get(path_of("/users/{}/intent-mix", user_id))

    @route
    def delete_mix(self, user_id: Id) -> Call[None]:
        return self._write("DELETE", path_of("/users/{}/intent-mix", user_id))

    @route
    def merge(self, user_id: Id, *, from_id: Id) -> Call[replies.Merged]:
        """Move another id's history to the user, as at sign-in."""
        return self._write("POST", path_of("/users/{}/merge", user_id), {"from": from_id})

    @route
    def forget(self, user_id: Id) -> Call[None]:
        return self._write("DELETE", path_of("/users/{}", user_id))

    # Items

    @route
    def search(self, q: str = "", **options: Unpack[ItemSearch]) -> Call[replies.Items]:
        """Items by the words of their titles."""
        return self._get("/items", q=q, **options)

    @route
    def item(self, item_id: Id) -> Call[replies.Item]:
        return self._get(path_of("/items/{}", item_id))

    @route
    def pictures(self, item_ids: Ids) -> Call[replies.Pictures]:
        """The image addresses of those that have one among their attributes."""
        return self._ask("/pictures", item_ids=item_ids)

    @route
    def put_item(self, item_id: Id, **fields: Unpack[ItemFields]) -> Call[replies.Item]:
        """Create or replace the item."""
        return self._write("PUT", path_of("/items/{}", item_id), fields)

    @route
    def edit_item(self, item_id: Id, **fields: Unpack[ItemFields]) -> Call[replies.Item]:
        """Change the given fields. None empties one, or deletes an attribute."""
        return self._write("PATCH", path_of("/items/{}", item_id), fields)

    @route
    def edit_items(self, items: Iterable[ItemEdit]) -> Call[Received]:
        """Create or change any number of items. Each thousand is all or nothing."""
        return self._in_batches("items", items)

    @route
    def delete_item(self, item_id: Id) -> Call[None]:
        """With its ratings and events. To keep those, hide it instead."""
        return self._write("DELETE", path_of("/items/{}", item_id), repeatable=False)

    # Intents, models and results

    @route
    def intents(self, **options: Unpack[ListOptions]) -> Call[replies.Intents]:
        return self._get("/intents", **options)

    @route
    def intent(self, number: int, **options: Unpack[ListOptions]) -> Call[replies.Intent]:
        return self._get(path_of("/intents/{}", number), **options)

    @route
    def rename_intent(
        self, number: int, name: str | None, *, model: str | None = None
    ) -> Call[replies.Intent]:
        """None brings back the automatic name."""
        return self._write("PATCH", path_of("/intents/{}", number), {"name": name, "model": model})

    @route
    def models(self) -> Call[replies.Models]:
        return self._get("/models")

    @route
    def activate(self, model_id: str) -> Call[replies.Models]:
        return self._write("POST", path_of("/models/{}/activate", model_id))

    @route
    def stats(
        self, by: Literal["scenario", "strategy", "model", "arm", "day"] = "scenario", days: int = 7
    ) -> Call[replies.Stats]:
        """Lists shown, and the events that came with their `list_id`."""
        return self._get("/stats", by=by, days=days)

    @route
    def activity(self, days: int = 30, *, item: Id | None = None) -> Call[replies.Activity]:
        """The stored ratings and events of each day: all, or one item's."""
        return self._get("/stats/activity", days=days, item=item)

    @route
    def start_experiment(
        self, model: str, share: float = 0.1, goal: str | None = None
    ) -> Call[replies.ExperimentResult]:
        """That share of the users get another model, or "trending"."""
        return self._write(
            "POST", "/experiments", {"model": model, "share": share, "goal": goal}, repeatable=False
        )

    @route
    def experiments(self) -> Call[replies.Experiments]:
        return self._get("/experiments")

    @route
    def end_experiment(self) -> Call[replies.ExperimentResult]:
        return self._write("DELETE", "/experiments/current", repeatable=False)

    @route
    def ready(self) -> Call[replies.Health]:
        """Raises unless a model is loaded and the database answers."""
        return self._get("/readyz")

    @route
    def access(self) -> Call[replies.Access]:
        """What the key may do."""
        return self._get("/access")

    def _get(self, path: str, /, **options: Any) -> Call[Any]:
        return exchange(self._http.build_request("GET", path, params=query_of(options)), self._retries, True)

    def _ask(self, path: str, /, **options: Any) -> Call[Any]:
        return exchange(self._with_body("POST", path, query_of(options)), self._retries, True)

    def _write(self, method: str, path: str, body: object = None, repeatable: bool = True) -> Call[Any]:
        timeout = httpx.Timeout(self._write_timeout, connect=self._http.timeout.connect)
        return exchange(self._with_body(method, path, body, timeout=timeout), self._retries, repeatable)

    def _with_body(self, method: str, path: str, body: object, **options: Any) -> httpx.Request:
        if body is not None:
            options |= {"content": json_of(body), "headers": {"Content-Type": "application/json"}}
        return self._http.build_request(method, path, **options)

    def _in_batches(self, name: str, rows: Iterable[Mapping[str, object]]) -> Call[Received]:
        total, rest = Received(received=0, changed=0), iter(rows)
        while batch := [*islice(rest, BATCH)]:
            try:
                reply = yield from self._write("POST", f"/{name}", {name: batch})
            except ClientError as error:
                error.add_note(f"The {total['received']:,} {name} before this batch are stored.")
                raise
            total["received"] += reply["received"]
            total["changed"] += reply["changed"]
        return total

    def _flush(self) -> Call[None]:
        while batch := self._take():
            try:
                yield from self._write("POST", "/events", {"events": batch})
            except BaseException as error:  # A cancelled task must not lose them either.
                self._flush_at = time.monotonic() + self._flush_every
                if isinstance(error, ApiError) and error.status in (413, 422):
                    error.unsent = batch
                else:
                    self._queue.extendleft(reversed(batch))
                raise

    def _take(self) -> list[Event]:
        """One by one, as other threads may take too."""
        batch: list[Event] = []
        with suppress(IndexError):
            while len(batch) < BATCH:
                batch.append(self._queue.popleft())
        return batch


def _identified(event: Event) -> Event:
    """With neither an id nor a time, it would count again at each retry."""
    if event.get("event_id") is None and event.get("timestamp") is None:
        return {**event, "event_id": uuid4().hex}
    return event
