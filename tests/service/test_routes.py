"""What each route does."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.lists import ANCHOR, MIX, ok, problem, unique


def test_a_mix_shares_out_the_places_by_its_normalised_weights(http):
    reply = ok(http.post("/users/1/intent-mix", json={"weights": {"0": 14, "1": 6, "2": 0}}))
    assert Counter(item["intent"] for item in reply["items"]) == {0: 7, 1: 3}
    assert {part["intent"]: part["weight"] for part in reply["intents"]} == pytest.approx({0: 0.7, 1: 0.3})
    assert ok(http.post("/users/1/intent-mix", json={"weights": {"0": 1}}))["strategy"] == "intent_mix"


def test_every_intent_can_be_asked_for(http):
    listed = ok(http.get("/intents", params={"n": 3}))["intents"]
    assert sum(intent["share"] for intent in listed) == pytest.approx(1, abs=0.01)
    assert len({intent["name"] for intent in listed}) == len(listed)
    for k, intent in enumerate(listed):
        assert ok(http.get(f"/intents/{k}", params={"n": 3})) == intent
        first = ok(http.get("/users/1/recommendations", params={"intent": k}))["items"][0]
        assert first["intent"] == intent["items"][0]["intent"] == k


def test_diversity_spreads_a_list_over_more_intents(client):
    def spread(diversity):
        return len({item["intent"] for item in client.list("blend", "1", diversity=diversity)["items"]})

    assert spread(0) <= spread(0.5) <= spread(1)
    assert spread(0) < spread(1)


def test_a_saved_mix_stands_until_it_is_deleted(client, http):
    user = client.new_user()
    path, own = f"/users/{user}/intent-mix", client.ids("blend", user)
    mixed = client.ids("mix", user)
    problem(http.get(path), 404)
    ok(http.post(path, json={"weights": {"0": 7, "1": 3}, "save": True}))
    problem(http.post(path, json={"weights": {"0": -1}, "save": True}), 422)
    assert ok(http.get(path))["weights"] == pytest.approx(MIX)
    assert client.ids("blend", user) == mixed != own
    assert client.list("intent", user)["strategy"] == "single_intent"
    assert client.list("similar", user)["strategy"] == "similar"
    ok(http.delete(path))
    problem(http.get(path), 404)
    assert client.ids("blend", user) == own


def test_a_users_intents_show_the_ratings_behind_them(client, http):
    user = client.new_user({ANCHOR: 5})
    intents = ok(http.get(f"/users/{user}/intents"))["intents"]
    weights = [intent["weight"] for intent in intents]
    assert weights == sorted(weights, reverse=True)
    assert sum(weights) == pytest.approx(1, abs=0.01)
    item = ok(http.get(f"/items/{ANCHOR}"))
    [own] = [intent for intent in intents if intent["intent"] == item["intent"]]
    assert own["items"] == [{"item_id": ANCHOR, "title": item["title"], "rating": 5}]
    assert item["intents"][0]["intent"] == item["intent"]


def test_a_forgotten_user_looks_like_one_who_never_came(client, http):
    def everything(user):
        routes = ("recommendations", "intents", "ratings", "events", "intent-mix")
        return [
            http.get(f"/users/{user}/{route}").json() | {"user_id": None, "list_id": None} for route in routes
        ]

    client.ids("saved mix", "77")
    assert client.ratings("77")
    ok(http.post("/events", json={"events": [{"user_id": "77", "item_id": "9", "kind": "view"}]}))
    ok(http.delete("/users/77"))
    assert everything("77") == everything("nobody")
    assert "77" not in [user["user_id"] for user in ok(http.get("/users", params={"q": "77"}))["users"]]
    client.rate("77", {"5": 5})
    assert everything("77")[1] == everything(client.new_user({"5": 5}))[1]


def test_the_newest_rating_stands_however_its_time_is_written(client, http):
    path = f"/users/{(user := unique('user'))}/ratings"
    ok(http.put(f"{path}/1", json={"rating": 4, "timestamp": "2020-01-01T01:00:00+01:00"}))
    assert ok(http.put(f"{path}/1", json={"rating": 1, "timestamp": 1577836799_000}))["changed"] == 0
    ok(http.put(f"{path}/2", json={"rating": 3, "timestamp": 1577836801}))
    title = ok(http.get("/items/1"))["title"]
    assert ok(http.get(path, params={"offset": 1})) == {
        "user_id": user,
        "total": 2,
        "ratings": [{"item_id": "1", "title": title, "rating": 4, "timestamp": 1577836800}],
    }
    assert ok(http.get("/users", params={"q": user}))["users"] == [
        {"user_id": user, "ratings": 2, "events": 0}
    ]


def test_a_visitors_newest_rating_stands_and_nothing_is_stored(http):
    def visit(*ratings):
        rows = [{"item_id": item, "rating": value, "timestamp": time} for item, value, time in ratings]
        return ok(http.post("/recommendations", json={"ratings": rows})) | {"list_id": None}

    assert visit(("1", 5, 20), ("1", 1, 10), ("unheard of", 5, 5)) == visit(("1", 5, 20))
    assert visit()["strategy"] == "popular"
    problem(http.get("/items/unheard of"), 404)


def test_a_bulk_write_is_all_or_nothing(client, http):
    user = unique("user")
    rows = [{"user_id": user, "item_id": item, "rating": value} for item, value in (("1", 5), ("2", 55))]
    scale = ok(http.get("/models"))["scale"]
    assert f"from {scale['low']:g} to {scale['high']:g}" in problem(
        http.post("/ratings", json={"ratings": rows}), 422
    )
    assert client.ratings(user) == {}


def test_an_item_can_be_created_edited_found_and_deleted(http):
    path = f"/items/{(item := unique('item'))}"
    problem(http.patch(path, json={"title": "x"}), 404)
    created = http.put(path, json={"title": f"Amélie {item}", "categories": ["Film", "Film"]})
    assert (created.status_code, created.json()["categories"], created.json()["intent"]) == (
        201,
        ["Film"],
        None,
    )

    def found(**filters):
        return ok(http.get("/items", params={"q": f"{item} AMELIE"} | filters))["items"]

    assert found() == found(category="Film") == [created.json()]
    assert found(category="Book") == found(exclude=item) == []
    hidden = created.json() | {"hidden": True}
    assert ok(http.patch(path, json={"hidden": True})) == ok(http.put(path, json=hidden)) == hidden
    assert (found(), found(hidden=True)) == ([], [hidden])
    problem(http.put(path, json={"item_id": "another"}), 422)
    replaced = http.put(path, json={})
    assert (replaced.status_code, replaced.json()["title"], replaced.json()["hidden"]) == (200, None, False)
    ok(http.delete(path))
    for reply in (http.get(path), http.get(f"{path}/similar"), http.delete(path)):
        assert item in problem(reply, 404)


def test_an_item_that_nothing_is_known_of_gets_the_popular_items_of_its_categories(server, http):
    item, categories = unique("item"), [unique("category")]
    for each in (item, unique("item"), unique("item")):
        ok(http.put(f"/items/{each}", json={"categories": categories}))
    popular = server.ids("/users/nobody/recommendations", category=categories, exclude=item, n=1000)
    assert server.ids(f"/items/{item}/similar", n=1000) == popular
    assert ANCHOR not in server.ids(f"/items/{ANCHOR}/similar", n=1000)


def test_an_intent_can_be_renamed_and_reset(http):
    automatic = ok(http.get("/intents/1"))["name"]
    assert ok(http.patch("/intents/1", json={"name": " Cosy <b> "}))["name"] == "Cosy <b>"
    assert ok(http.get("/intents"))["intents"][1]["name"] == "Cosy <b>"
    assert ok(http.patch("/intents/1", json={"name": None}))["name"] == automatic


def test_requests_that_share_a_batch_get_their_own_answers(http):
    def ask(number):
        intent = {0: {}, 1: {"intent": 1}, 2: {"intent": 9999}}[number % 3]
        reply = http.get(f"/users/{number}/recommendations", params=intent).json()
        return reply.get("status") or [item["item_id"] for item in reply["items"]]

    with ThreadPoolExecutor(16) as pool:
        together = [*pool.map(ask, range(100, 190))]
    assert together == [*map(ask, range(100, 190))]
    assert together.count(422) == 30


def test_before_the_first_model_lists_give_a_hint_and_writes_work(ddcf):
    with ddcf.serve(ready="/healthz") as service:
        http = service.http
        for path in ("/readyz", "/users/1/recommendations", "/items/1/similar", "/intents"):
            assert "ddcf train" in problem(http.get(path), 503)
        ok(http.put("/users/1/ratings/a", json={"rating": 70}))
        ok(http.patch("/items/a", json={"title": "A"}))
        assert ok(http.get("/users/1/ratings"))["ratings"][0]["title"] == "A"
        assert not any(ok(http.get("/models"))[field] for field in ("active", "serving", "scale", "models"))


def test_swagger_ui_is_served_from_here(http):
    page = http.get("/docs")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    files = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert len(files) == 4
    assert all(file.startswith(("docs/", "static/")) and http.get(f"/{file}").is_success for file in files)
