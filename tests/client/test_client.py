"""The Python client, both blocking and on asyncio, against a real server."""

import asyncio
import inspect
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import is_typeddict

import httpx
import pytest

import ddcf_client
from ddcf_client import ApiError, AsyncClient, Client, Unreachable, api, calls, options, replies
from harness.processes import eventually, free_port

KEY = "a key"


@pytest.fixture(scope="module")
def service(trained, tmp_path_factory):
    with trained.copy(tmp_path_factory.mktemp("client") / "home", api_key=KEY).serve() as service:
        yield service


class Line(httpx.HTTPTransport, httpx.AsyncBaseTransport):
    """The real connection. Each of `faults` replaces one answer, after the server has given it."""

    def __init__(self):
        super().__init__(verify=False)
        self.requests, self.faults = [], []

    def handle_request(self, request):
        self.requests.append(request)
        (answer := super().handle_request(request)).read()
        answer = self.faults.pop(0) if self.faults else answer
        if isinstance(answer, BaseException):
            raise answer
        return httpx.Response(answer.status_code, headers=answer.headers, content=answer.content)

    async def handle_async_request(self, request):
        return self.handle_request(request)

    async def aclose(self):
        self.close()


class Awaited:
    """An AsyncClient that is called like a Client."""

    def __init__(self, *arguments, **settings):
        self.client, self.runner = AsyncClient(*arguments, **settings), asyncio.Runner()

    def __getattr__(self, name):
        return lambda *arguments, **named: self.runner.run(getattr(self.client, name)(*arguments, **named))

    def close(self):
        with self.runner:
            self.aclose()


@pytest.fixture
def line(monkeypatch):
    monkeypatch.setattr(calls, "FIRST_PAUSE", 0.001)
    return Line()


@pytest.fixture(params=[Client, Awaited])
def ddcf(request, service, line):
    client = request.param(service.url, KEY, transport=line, timeout=60, flush_every=600)
    yield client
    client.close()


@pytest.fixture
def user(request):
    return f"a/b ?é%{request.node.name}"


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


def refusal(call, *arguments, **named):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **named)
    return caught.value


def test_every_route_has_a_method_that_works(ddcf, user, line, service):
    assert ddcf.rate(user, 1, 5, datetime(2024, 1, 2, tzinfo=UTC))["changed"] == 1
    assert ddcf.add_ratings({"user_id": user, "item_id": item, "rating": 4} for item in "23")["changed"] == 2
    ddcf.delete_rating(user, 3)
    assert [row["timestamp"] for row in ddcf.ratings(user, offset=1)["ratings"]] == [1_704_153_600]

    place = type(ddcf).__name__.lower()
    shown = ddcf.recommend(user, n=3, exclude={"9"}, category="Horror", explain=True, q=None, scenario=place)
    assert [item["reason"].keys() for item in shown["items"]] == [{"signal", "text"}] * 3
    ddcf.track(user_id="cookie", item_id=ids(shown)[0], kind="click", list_id=shown["list_id"])
    ddcf.flush()
    assert ddcf.merge(user, from_id="cookie")["moved"] == ddcf.events(user)["total"] == 1
    eventually(lambda: {"click": 1} in [r["events"] for r in ddcf.stats()["rows"] if r["key"] == place])
    assert ddcf.activity(days=1)["rows"][0]["events"]["click"] >= 1
    ddcf.delete_events(user, ids(shown)[0])
    assert ddcf.users(user)["users"] == [{"user_id": user, "ratings": 2, "events": 0}]

    lists = {
        "intent_mix": ddcf.mix(user, {0: 3, 1: 1}, save=True),
        "together": ddcf.for_visitor(basket=["1"], events=[{"item_id": 2, "kind": "view"}]),
        "similar": ddcf.similar(1, user=user),
        "ranked": ddcf.rank(user, [4, 5]),
        "trending": ddcf.trending(user=user),
        "new": ddcf.new(),
    }
    assert [reply["strategy"] for reply in lists.values()] == [*lists]
    assert ids(ddcf.together(1)) == ids(ddcf.for_visitor(basket=[1]))
    assert ddcf.recommend(user, basket=[1, 2])["strategy"] == "together"
    assert ddcf.saved_mix(user)["weights"] == {"0": 0.75, "1": 0.25}
    ddcf.delete_mix(user)
    assert len(ddcf.rows(user, rows=2)["rows"]) == len(ddcf.similar_users(user, n=2)["users"]) == 2
    assert len(ddcf.user_intents(user)["intents"]) == len(ddcf.intents(n=1)["intents"])
    assert ddcf.rename_intent(0, "Mine")["name"] == ddcf.intent(0)["name"] == "Mine"

    assert ddcf.put_item("..", title="Zyzzyva", attributes={"price": 3, "old": True})["item_id"] == ".."
    assert ddcf.edit_item("..", attributes={"old": None})["attributes"] == {"price": 3}
    assert ddcf.edit_items([{"item_id": "..", "description": "A weevil"}])["changed"] == 1
    assert ddcf.search("zyzzyva")["items"] == [ddcf.item("..")]
    ddcf.edit_item("..", attributes={"image": "https://shop.example/1"})
    assert ddcf.pictures(["..", 1, "missing"]) == {"pictures": {"..": "https://shop.example/1"}}
    assert [(row["ratings"], row["events"]) for row in ddcf.activity(1, item="..")["rows"]] == [(0, {})]
    assert ddcf.access() == {"may_write": True}
    ddcf.delete_item("..")
    ddcf.forget(user)
    assert ddcf.users(user)["users"] == ddcf.search("zyzzyva")["items"] == []

    assert ddcf.activate(ddcf.models()["active"])["active"] == ddcf.ready()["model"]
    started = ddcf.start_experiment("trending", share=0.5)
    assert ddcf.experiments()["experiments"][0]["id"] == started["id"] == ddcf.end_experiment()["id"]

    called = "\n".join(
        f"{sent.method.lower()} {sent.url.raw_path.decode().partition('?')[0]}" for sent in line.requests
    )
    paths = service.http.get("/openapi.json").json()["paths"]
    routes = [f"{method} {re.sub('{.*?}', '[^/]+', path)}" for path in paths for method in paths[path]]
    assert {r for r in routes if not re.search(f"^{r}$", called, re.MULTILINE)} == {
        "get /healthz",
        "get /metrics",
    }


def test_the_types_have_the_fields_of_the_services_schema(service):
    schema = service.http.get("/openapi.json").json()
    fields = {name: {*each.get("properties", ())} for name, each in schema["components"]["schemas"].items()}
    fields["Mention"] = {"item_id", "title"}
    shapes = {name: {*shape.__annotations__} for name, shape in vars(replies).items() if is_typeddict(shape)}
    del shapes["Finding"]  # Only a part of another.
    assert shapes == {name: fields[name] for name in shapes}
    assert {*options.Event.__annotations__} == fields["BulkEvent"]
    assert {*options.ItemEdit.__annotations__} == fields["BulkItem"]
    for path, shape in {"/intents": options.ListOptions, "/users/{user_id}/rows": options.RowOptions}.items():
        named = schema["paths"][path]["get"]["parameters"]
        assert {*shape.__annotations__} == {each["name"] for each in named if each["in"] == "query"}


def test_pages_follow_the_cursors_to_the_end(service):
    async def awaited():
        async with AsyncClient(service.url, KEY, trust_env=False, timeout=60) as ddcf:
            return [
                item async for page in ddcf.pages(ddcf.recommend, 1, n=70, offset=5) for item in ids(page)
            ]

    with Client(service.url, KEY, trust_env=False, timeout=60) as ddcf:
        paged = [item for page in ddcf.pages(ddcf.recommend, 1, n=70, offset=5) for item in ids(page)]
        assert paged == asyncio.run(awaited()) == ids(ddcf.recommend(1, n=1000))[5:]
        assert "user_id" in inspect.signature(ddcf.recommend).parameters


def test_an_event_whose_answer_was_lost_counts_once(ddcf, user, line):
    line.faults = [httpx.ReadTimeout("lost"), httpx.Response(502)]
    ddcf.add_events([{"user_id": user, "item_id": "1", "kind": "view"}] * 2)
    assert (len(line.requests), ddcf.events(user)["total"]) == (3, 2)
    assert [sent.extensions["timeout"]["read"] for sent in line.requests[2:]] == [65, 60]


def test_what_cannot_be_repeated_is_sent_once(ddcf, line):
    line.faults = [httpx.ReadTimeout("lost")]
    with pytest.raises(Unreachable, match="POST /experiments"):
        ddcf.start_experiment("trending")
    assert len(line.requests) == 1
    assert ddcf.end_experiment()["model"] == "trending"


def test_a_refusal_gives_the_services_words_and_is_not_retried(ddcf, line):
    error = refusal(ddcf.recommend, 1, intent=99)
    assert (error.status, len(line.requests)) == (422, 1)
    assert "There is no intent 99" in error.detail
    line.faults = [httpx.Response(200, html="<p>Sign in")]
    assert "Check the URL" in refusal(ddcf.ready).detail
    with pytest.raises(ValueError, match="for_visitor"):
        ddcf.recommend(None)


def test_retries_end_and_heed_the_pause_that_is_asked_for(line):
    steps = calls.exchange(request := httpx.Request("GET", "http://localhost/"), retries=2, repeatable=True)
    busy = [httpx.Response(503, headers={"Retry-After": wait}, request=request) for wait in ("2", "900")]
    first, second, third = (steps.send(outcome).pause for outcome in [None, *busy])
    assert first == 0 and 2 <= second <= 3 and 5 <= third <= 7.5
    assert refusal(steps.send, busy[0]).status == 503
    with Client(f"http://127.0.0.1:{free_port()}", transport=line) as ddcf, pytest.raises(Unreachable):
        ddcf.end_experiment()
    assert len(line.requests) == 3


def test_queued_events_go_in_batches_and_outlast_an_outage(ddcf, user, line, monkeypatch):
    monkeypatch.setattr(api, "BATCH", 3)
    for item in range(1, 5):
        ddcf.track(user_id=user, item_id=item, kind="view")
    assert len(line.requests) == 1
    line.faults = [httpx.ReadError("down")] * 3
    with pytest.raises(Unreachable):
        ddcf.flush()
    ddcf.flush()
    assert len(line.requests) == 5
    assert [event["item_id"] for event in ddcf.events(user)["events"]] == [*"4321"]

    ddcf.track(user_id=user, item_id=1, kind="view", quantity=-1)
    assert [event["quantity"] for event in refusal(ddcf.flush).unsent] == [-1]
    rows = [{"user_id": user, "item_id": 1, "kind": kind} for kind in ["a", "b", "c", ""]]
    assert refusal(ddcf.add_events, rows).__notes__ == ["The 3 events before this batch are stored."]


def test_the_queue_is_sent_when_it_is_old_and_on_closing(service, user):
    with Client(service.url, KEY, trust_env=False, timeout=60, flush_every=0) as eager:
        eager.track(user_id=user, item_id=1, kind="view")
        with Client(service.url, KEY, trust_env=False, flush_every=600) as patient:
            patient.track(user_id=user, item_id=2, kind="view")
            assert eager.events(user)["total"] == 1
        assert eager.events(user)["total"] == 2


def test_the_package_installs_and_needs_nothing_of_the_service(tmp_path):
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--quiet"]
    source = Path(ddcf_client.__file__).parents[1]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path, source], check=True
    )
    code = "import ddcf_client, sys; assert not {'ddcf_core', 'numpy', 'pydantic'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "ddcf_client" / "py.typed").is_file()
