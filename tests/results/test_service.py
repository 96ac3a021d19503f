"""Statistics and experiments over HTTP, with two workers."""

import shutil
from collections import Counter

import pytest

from app.limits import MAX_SCENARIOS
from ddcf_core.artifact import publish
from harness.processes import eventually
from harness.product import add_twin
from tests.service.lists import ok, problem
from tests.support.models import QUICK, planted, train_model
from training.config import Config

USERS = [str(user) for user in range(1, 41)]


@pytest.fixture(scope="module")
def deployment(trained, tmp_path_factory):
    """With a second model, whose intents have other numbers."""
    deployment = trained.copy(tmp_path_factory.mktemp("results") / "home")
    other = train_model(planted()[0].ratings, Config(seed=3, **QUICK)).described(id="other")
    publish(other, deployment.settings.models)
    with deployment.store() as store:
        store.add_model("other", 1, 1, {})
    return deployment


@pytest.fixture(scope="module")
def service(deployment):
    with deployment.serve("--workers", 2) as service:
        eventually(lambda: service.log.read_text().count("Model loaded") == 2)
        yield service


@pytest.fixture
def http(service):
    """A new connection for each request, so that both workers get some."""
    with service.new_client(headers={"Connection": "close"}) as http:
        yield http
        http.delete("/experiments/current")


def listed(http, user, **options):
    return ok(http.get(f"/users/{user}/recommendations", params=options))


def stats(http, by):
    return {row["key"]: row for row in ok(http.get("/stats", params={"by": by}))["rows"]}


def start(http, model, **options):
    started = http.post("/experiments", json={"model": model, "share": 0.5} | options)
    assert started.status_code == 201, started.text
    eventually(lambda: all(listed(http, user)["arm"] for user in USERS))


def assert_other_lists_work(http, user):
    page = ok(http.get(f"/users/{user}/rows?explain=true"))
    ranked = ok(http.post(f"/users/{user}/rank", json={"item_ids": ["1", "2", "unheard of"]}))
    assert (page["arm"], ranked["arm"], len(ranked["items"])) == ("test", "test", 3)
    assert (themed := [row for row in page["rows"] if row["intent"] is not None])
    assert all(item["intent"] == row["intent"] for row in themed for item in row["items"])


def test_events_are_credited_to_their_lists_and_bad_ids_lose_nothing(http):
    scenario = 'côté "A"'
    lists = [listed(http, user, scenario=scenario) for user in USERS]
    assert len({each["list_id"] for each in lists}) == len(USERS)
    assert {each["arm"] for each in lists} == {None}
    ids = [each["list_id"] for each in lists[:10]] + [
        "junk",
        lists[0]["list_id"][1:],
        "x" * 999,
        {},
        "a.b.c.d",
    ]
    events = [
        {"item_id": "1", "kind": "click", "list_id": id, "event_id": str(n)} for n, id in enumerate(ids)
    ]
    assert [ok(http.post("/events", json={"events": events}))["changed"] for _ in range(2)] == [len(ids), 0]

    eventually(lambda: stats(http, "scenario")[scenario]["lists"] == len(USERS), timeout=10)
    row = stats(http, "scenario")[scenario]
    assert row["events"] == {"click": 10}
    assert (
        row["rates"]["click"]["low"] < row["rates"]["click"]["value"] == 0.25 < row["rates"]["click"]["high"]
    )
    for by, key in {"strategy": "weighted_average", "model": lists[0]["model"], "arm": None}.items():
        assert stats(http, by)[key]["events"]["click"] >= 10
    labels = r'arm="",kind="click",scenario="côté \"A\"",strategy="weighted_average"'
    eventually(lambda: f"ddcf_list_events_total{{{labels}}} 10.0" in http.get("/metrics").text)
    [today] = ok(http.get("/stats/activity?days=1"))["rows"]
    assert today["day"] == [*stats(http, "day")][-1] and today["events"]["click"] >= len(ids)


def test_the_trending_arm_gets_the_same_list_and_can_still_steer(http):
    start(http, "trending", goal="purchase")
    lists = {user: listed(http, user) for user in USERS}
    assert all(listed(http, user)["arm"] == lists[user]["arm"] for user in USERS)
    assert {(each["arm"], each["strategy"]) for each in lists.values()} == {
        ("control", "weighted_average"),
        ("test", "trending"),
    }
    tested = next(user for user in USERS if lists[user]["arm"] == "test")
    assert {item["intent"] for item in listed(http, tested, intent=2)["items"]} == {2}
    assert ok(http.post("/recommendations", json={}))["arm"] is None
    assert lists[tested]["items"] == ok(http.get(f"/lists/trending?user={tested}"))["items"]
    ok(http.post(f"/users/{tested}/intent-mix", json={"weights": {"3": 1}, "save": True}))
    assert {item["intent"] for item in listed(http, tested)["items"]} == {3}
    ok(http.delete(f"/users/{tested}/intent-mix"))
    assert_other_lists_work(http, tested)

    events = [
        {"item_id": "1", "kind": kind, "list_id": lists[tested]["list_id"]} for kind in ("click", "purchase")
    ]
    ok(http.post("/events", json={"events": events}))
    arms = lambda: ok(http.get("/experiments"))["experiments"][0]["arms"]  # noqa: E731
    sizes = Counter(each["arm"] for each in lists.values())
    eventually(lambda: {name: arm["users"] for name, arm in arms().items()} == sizes, timeout=10)
    assert (arms()["test"]["events"], arms()["control"]["events"]) == (1, 0)
    assert ok(http.get("/experiments"))["experiments"][0]["verdict"].startswith("too early: about")
    assert ok(http.delete("/experiments/current"))["ended_at"]
    assert {listed(http, user)["arm"] for user in USERS} == {None}


def test_intent_numbers_mean_the_same_under_a_model_that_is_being_tested(http, deployment):
    intents = ok(http.get("/intents?n=1000"))["intents"]
    home = {item["item_id"]: item["intent"] for intent in intents for item in intent["items"]}
    start(http, "other")
    user = next(user for user in USERS if listed(http, user)["arm"] == "test")
    replies = [listed(http, user, intent=intent["intent"]) for intent in intents]
    replies.append(
        ok(http.post(f"/users/{user}/intent-mix", json={"weights": {"1": 7, "4": 3}, "save": True}))
    )
    replies.append(listed(http, user))
    assert {reply["model"] for reply in replies} == {"other"}
    asked = [{intent["intent"]} for intent in intents] + [{1, 4}] * 2
    assert [{part["intent"] for part in reply["intents"]} for reply in replies] == asked
    items = [item for reply in replies for item in reply["items"]]
    assert sum(home[item["item_id"]] == item["intent"] for item in items) > 0.8 * len(items)
    assert "no intent 99" in problem(http.get(f"/users/{user}/recommendations?intent=99"), 422)
    ok(http.delete(f"/users/{user}/intent-mix"))

    assert_other_lists_work(http, user)

    deployment.run("models", "prune")
    assert "under test" in deployment.run("models", "list")
    ok(http.delete("/experiments/current"))
    assert "other" not in {listed(http, user)["model"] for _ in range(10)}


def test_bad_experiments_and_scenarios_are_refused(http):
    assert "no model" in problem(http.post("/experiments", json={"model": "nothing"}), 404)
    assert "share" in problem(http.post("/experiments", json={"model": "trending", "share": 10}), 422)
    assert "No experiment" in problem(http.delete("/experiments/current"), 404)
    start(http, "trending")
    assert "End it first" in problem(http.post("/experiments", json={"model": "trending"}), 409)
    assert "scenario" in problem(http.get("/users/1/recommendations", params={"scenario": "é" * 40}), 422)


def test_a_write_is_refused_once_its_intents_have_other_numbers(http, deployment):
    seen = ok(http.get("/intents"))["model"]
    add_twin(deployment, "twin")

    def statuses():
        renamed = http.patch("/intents/1", json={"name": None, "model": seen})
        saved = http.post("/users/mixer/intent-mix", json={"weights": {"1": 1}, "save": True, "model": seen})
        return renamed.status_code, saved.status_code

    for model, expected in (("twin", 200), ("other", 409), (seen, 200)):
        ok(http.post(f"/models/{model}/activate"))
        eventually(lambda model=model: {ok(http.get("/models"))["serving"] for _ in range(10)} == {model})
        assert statuses() == (expected, expected)
    assert ok(http.get("/models"))["pinned"]


def test_a_model_that_cannot_be_loaded_is_not_said_to_serve(trained, tmp_path):
    deployment = trained.copy(tmp_path / "home")
    with deployment.serve() as service, deployment.store() as store:
        good = store.active_model()
        shutil.rmtree(add_twin(deployment, "lost"))
        store.start_experiment("lost", 0.5)
        assert {(each["model"], each["arm"]) for each in (listed(service.http, u) for u in USERS)} == {
            (good, None)
        }
        store.activate_model("lost")
        models = eventually(lambda: (found := ok(service.http.get("/models")))["failure"] and found)
        assert (models["active"], models["serving"]) == ("lost", good)
        assert "missing or damaged" in models["failure"]


def test_scenarios_are_bounded_and_counts_outlast_a_restart(trained, tmp_path):
    deployment = trained.copy(tmp_path / "home")
    for first in (0, 1000):
        with deployment.serve() as service:
            for number in range(first, first + MAX_SCENARIOS + 10):
                listed(service.http, "nobody", scenario=f"page-{number}")
    with deployment.store() as store:
        counts = {key: each.total() for (key,), each in store.results(["scenario"]).items()}
    assert (len(counts), counts["other"]) == (MAX_SCENARIOS + 1, MAX_SCENARIOS + 20)
    status = deployment.attempt("status")
    assert status.exit_code == 1
    assert "100% of the users' lists were for unknown users" in status.output
