"""Every route and command, one at a time: `python -m benchmarks.routes HOME`, on a copy of it.

Each repeat has another user, item, filter and words, so nothing is answered from a cache of the one before.
"""

import re
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import click
import numpy as np
import pyarrow.csv

from benchmarks.datasets import heading, row
from benchmarks.processes import DDCF, apart, cost
from ddcf_core.artifact import load
from ddcf_core.records.items import Item
from harness.product import Deployment, add_twin

REPEATS, SECONDS = 15, 5  # A request is repeated so often, or for so long.
BULK, SAMPLE = 1_000, 2_000
COMMANDS = (
    "--help",
    "status",
    "models list",
    "models prune",
    "migrate",
    "prune-events --older-than 100y",
    "recommend --users {}/users.txt -o {}/lists.csv",
    "recommend -o {}/lists.csv",
    "export {}/export",
    "backup {}/backup",
)
INTO_ANOTHER_HOME = {
    "restored": ["restore {}/backup"],
    "imported": ["import {}/export", "import {}/export --dry-run", "undo-import"],
}


class Subject(NamedTuple):
    """What one repeat is about."""

    number: int
    user: str
    items: list[Item]
    top_rating: float

    @property
    def item(self) -> Item:
        return self.items[0]

    @property
    def word(self) -> str:
        return max(self.item.title.split() or [self.item.id], key=len)

    @property
    def filter(self) -> str:
        numeric = [name for name, value in self.item.attributes.items() if type(value) is float]
        return f"attributes[{numeric[0]!r}] < 3.{self.number}" if numeric else f"item_id != '{self.number}'"


class Call(NamedTuple):
    route: str  # The method and the path.
    detail: str = ""
    options: Callable[[Subject], Any] = lambda _: None  # The query of a GET, else the body.
    before: "Call | None" = None  # It is sent first, and not timed.


def calls() -> Iterator[Call]:
    """Reads, then writes, then what takes things away."""
    own = "GET /users/{user_id}/recommendations"
    yield Call(own)
    for name, value in {"n": 1000, "offset": 5000, "explain": True, "diversity": 0.5, "intent": 0}.items():
        yield Call(own, f"{name}={value}", lambda _, given={name: value}: given)  # type: ignore[misc]
    yield Call(own, "a new filter", lambda s: {"filter": s.filter})
    yield Call(own, "a new promotion", lambda s: {"promote": f"not {s.filter}"})
    yield Call(own, "a category", lambda s: {"category": s.item.categories[:1]})
    yield Call(own, "new words", lambda s: {"q": s.word})
    yield Call(own, "a basket of 5", lambda s: {"basket": [item.id for item in s.items[:5]]})
    yield Call(own, "the next page", before=Call(own))
    yield Call("POST /users/{user_id}/intent-mix", options=lambda _: {"weights": {"0": 2, "1": 1}})
    yield Call(
        "POST /users/{user_id}/rank", "100 items", lambda s: {"item_ids": [i.id for i in s.items[:100]]}
    )
    yield Call("POST /recommendations", "20 events", lambda s: {"events": _events(s, 20, {})})
    yield Call("POST /pictures", "100 items", lambda s: {"item_ids": [i.id for i in s.items[:100]]})
    yield Call("GET /items", "a word", lambda s: {"q": s.word})
    yield Call("GET /items", "a category", lambda s: {"category": s.item.categories[:1]})
    yield Call("GET /users", "an id's start", lambda s: {"q": s.user[:2]})
    yield Call("GET /stats/activity", "of an item", lambda s: {"item": s.item.id})
    reads = {
        "/users/{user_id}": "/rows /similar /intents /ratings /events",
        "/items/{item_id}": "/ /similar /together",
        "": "/lists/trending /lists/new /items /intents /intents/{intent} /stats /stats/activity /experiments"
        " /models /metrics /healthz /readyz /access",
    }
    yield from (
        Call(f"GET {start}{end}".rstrip("/")) for start, ends in reads.items() for end in ends.split()
    )

    event = Call("POST /events", "one", lambda s: {"events": _events(s, 1, {"user_id": s.user})})
    price = Call("PATCH /items/{item_id}", "a price", lambda s: {"attributes": {"price": s.number + 0.25}})
    new = Call("POST /items", "a new one", lambda s: {"items": [{"item_id": s.user + "+", "title": s.word}]})
    prices = Call("POST /items", f"{BULK:,} prices", lambda s: {"items": _prices(s)})
    for write in event, price, new, prices:
        yield write
        then = f"filtered, after {write.route} of {write.detail}"
        yield Call(own, then, lambda s: {"filter": "item_id != ''"}, before=write)
    many = Call(
        "POST /events", f"{BULK:,}", lambda s: {"events": _events(s, BULK, {"user_id": s.user + "+"})}
    )
    rating = Call("PUT /users/{user_id}/ratings/{item_id}", options=lambda s: {"rating": s.top_rating})
    mix = Call("POST /users/{user_id}/intent-mix", "saved", lambda _: {"weights": {"0": 1}, "save": True})
    yield from (many, rating, mix)
    yield Call("POST /ratings", f"{BULK:,}", lambda s: {"ratings": _ratings(s)})
    yield Call("PUT /items/{item_id}", options=lambda s: {"title": f"Renamed {s.number}"})
    yield Call("PATCH /intents/{intent}", options=lambda s: {"name": f"Renamed {s.number}"})
    yield Call("GET /users/{user_id}/intent-mix", before=mix)
    yield Call(
        "POST /users/{user_id}/merge", f"{BULK:,} events", lambda s: {"from": s.user + "+"}, before=many
    )
    start = Call("POST /experiments", options=lambda _: {"model": "trending"})
    yield start._replace(before=Call("DELETE /experiments/current"))
    yield Call("DELETE /experiments/current", before=start)
    yield Call("POST /models/{model_id}/activate")
    yield Call("DELETE /users/{user_id}/intent-mix", before=mix)
    yield Call("DELETE /users/{user_id}/ratings/{item_id}", before=rating)
    yield Call("DELETE /users/{user_id}/events/{item_id}", before=event)
    yield Call("DELETE /users/{user_id}")
    yield Call("DELETE /items/{item_id}", before=event)


def _events(subject: Subject, count: int, whose: dict[str, str]) -> list[dict[str, str]]:
    return [{**whose, "item_id": item.id, "kind": "view"} for item in subject.items[:count]]


def _ratings(subject: Subject) -> list[dict[str, Any]]:
    said = {"user_id": f"critic{subject.number}", "rating": subject.top_rating}
    return [{**said, "item_id": item.id} for item in subject.items[:BULK]]


def _prices(subject: Subject) -> list[dict[str, Any]]:
    return [{"item_id": i.id, "attributes": {"price": subject.number + 0.5}} for i in subject.items[:BULK]]


def time_routes(deployment: Deployment, workers: int, only: str) -> None:
    with deployment.store() as store:
        model, rng = load(deployment.settings.models / store.active_model()), np.random.default_rng(0)
        users = [model.user_ids[at] for at in rng.permutation(len(model.user_ids))[:SAMPLE].tolist()]
        items = store.items_by_id(model.item_ids[at] for at in rng.permutation(len(model.item_ids))[:SAMPLE])
    models, top, number = cycle([add_twin(deployment, "twin").name, model.id]), model.scale.high, 0
    del model

    def send(call: Call, subject: Subject, earlier: Any = None) -> Any:
        method, path = call.route.split()
        model_id, options = "{model_id}" in path and next(models), call.options(subject)
        url = path.format(user_id=subject.user, item_id=subject.item.id, intent=0, model_id=model_id)
        if call.before and call.before.route == call.route:
            options = {"cursor": earlier.json()["next"]}
        return service.http.request(method, url, **{"params" if method == "GET" else "json": options})

    with deployment.serve("--workers", workers) as service:
        heading(["Request", "With", "Median ms", "Slowest ms"])
        for call in (call for call in calls() if re.search(only, f"{call.route} {call.detail}")):
            times: list[float] = []
            while len(times) < REPEATS and sum(times) < 1000 * SECONDS:
                number += 1
                shuffled = [items[at] for at in rng.permutation(len(items))]
                subject = Subject(number, users[number % len(users)], shuffled, top)
                earlier = call.before and send(call.before, subject)
                start = time.perf_counter()
                send(call, subject, earlier).raise_for_status()
                times.append(1000 * (time.perf_counter() - start))
            row(call.route, call.detail, f"{median(times):.1f}", f"{max(times):.0f}")
        print(f"\nEach process's own memory after all that: {_own_memory(service.process.pid)}")


def _own_memory(server: int) -> str:
    """What no file backs. The workers share the model, which is mapped."""
    processes = [server, *Path(f"/proc/{server}/task/{server}/children").read_text().split()]
    found = (
        re.findall(r"Anonymous: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()) for pid in processes
    )
    return ", ".join(f"{int(kilobytes) / 1024:,.0f} MB" for [kilobytes] in found)


def time_start(deployment: Deployment, workers: int, when: str) -> None:
    began = time.perf_counter()
    with deployment.serve("--workers", workers) as service:
        row(
            f"serve, until ready{when}",
            f"{time.perf_counter() - began:.1f} s, {_own_memory(service.process.pid)}",
        )


def write_inputs(home: Path, folder: Path, events: int) -> None:
    """Some of the model's users, and events of the last month by any of them."""
    with Deployment(home).store() as store:
        model, rng = load(home / "models" / store.active_model()), np.random.default_rng(0)
    (folder / "users.txt").write_text("\n".join(model.user_ids[:BULK]))
    users, items = (pyarrow.array([*ids]) for ids in (model.user_ids, model.item_ids))
    log = {
        "user_id": users.take(rng.integers(len(users), size=events)),
        "item_id": items.take(np.asarray(len(items) ** rng.random(events), int) - 1),
        "kind": pyarrow.repeat("view", events),
        "timestamp": int(time.time()) - rng.integers(30 * 86_400, size=events),
    }
    pyarrow.csv.write_csv(pyarrow.table(log), folder / "events.csv")


@click.command(help=__doc__)
@click.argument("home", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="", metavar="PATTERN", help="Only the requests and commands that match.")
@click.option("--workers", default=1, show_default=True)
@click.option("--events", default=0, help="Also start up with so many more, before and after a training.")
def main(home: Path, only: str, workers: int, events: int) -> None:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        deployment = Deployment(home).copy(scratch / "home")
        apart(write_inputs, deployment.home, scratch, events)

        def run(command: str, where: Path = deployment.home) -> None:
            words = [word.format(scratch) for word in command.split()]
            row(command.replace("{}/", ""), cost(where, *DDCF, *words, may_fail=command == "status"))

        heading(["Command", "Time and memory"])
        for name, commands in {"home": COMMANDS, **INTO_ANOTHER_HOME}.items():
            for command in filter(re.compile(only).search, commands):
                run(command, scratch / name)
        time_start(deployment, workers, "")
        if events:
            busy = deployment.copy(scratch / "busy")
            run("import {}/events.csv", busy.home)
            time_start(busy, workers, f", {events:,} events after the training")
            run("train", busy.home)
            time_start(busy, workers, ", and before it")
        time_routes(deployment, workers, only)


if __name__ == "__main__":
    main()
