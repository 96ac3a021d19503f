"""Events over HTTP: storing, reading, merging, and the lists that follow them."""

import time

import pytest

from tests.service.lists import ok, problem, unique


def send(http, user, *events):
    return http.post("/events", json={"events": [{"user_id": user} | event for event in events]})


def stored(http, user, *fields):
    events = ok(http.get(f"/users/{user}/events"))["events"]
    return [tuple(event[field] for field in fields) for event in events]


def test_events_add_up_and_come_back_newest_first(http):
    user, title = unique("user"), ok(http.get("/items/1"))["title"]
    view = {"item_id": 1, "kind": " View ", "timestamp": "20240102", "list_id": ["stale"]}
    order = {"item_id": "1", "kind": "purchase", "timestamp": "2024-01-03", "quantity": 2.5, "order_id": 7}
    assert ok(send(http, user, view, order)) == {"received": 2, "changed": 2}
    common = {"item_id": "1", "title": title, "event_id": None}
    assert ok(http.get(f"/users/{user}/events")) == {
        "user_id": user,
        "total": 2,
        "events": [
            common | {"kind": "purchase", "timestamp": 1704240000, "quantity": 2.5, "order_id": "7"},
            common | {"kind": "view", "timestamp": 1704153600, "quantity": 1, "order_id": None},
        ],
    }
    assert [e["kind"] for e in ok(http.get(f"/users/{user}/events?n=1&offset=1"))["events"]] == ["view"]
    assert ok(http.get("/users", params={"q": user}))["users"] == [
        {"user_id": user, "ratings": 0, "events": 2}
    ]


@pytest.mark.parametrize(("mark", "again"), [("timestamp", 0), ("event_id", 0), ("order_id", 1)])
def test_a_retry_changes_nothing_if_it_has_a_time_or_an_id(http, mark, again):
    user, event = unique("user"), {"item_id": "1", "kind": "view", mark: 1_700_000_000}
    assert [ok(send(http, user, event))["changed"] for _ in range(2)] == [1, again]


def test_a_guests_event_makes_no_user(http):
    before = ok(http.get("/users?n=1000"))
    events = [{"item_id": "1", "kind": "view"}, {"user_id": None, "item_id": "2", "kind": "view"}]
    assert ok(http.post("/events", json={"events": events}))["changed"] == 2
    assert ok(http.get("/users?n=1000")) == before


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"kind": " "}, "events.1.kind"),
        ({"kind": "x" * 65}, "64"),
        ({"quantity": 0}, "greater than 0"),
        ({"timestamp": "2091-01-01"}, "events.1.timestamp"),
        (dict.fromkeys(["item_id", "order_id", "event_id"], "🙂" * 256), "shorter ids"),
        ({"quantiy": 1}, "Did you mean 'quantity'?"),
    ],
)
def test_one_bad_event_refuses_them_all(http, fault, cause):
    user, good = unique("user"), {"item_id": "1", "kind": "view"}
    assert cause in problem(send(http, user, good, good | fault), 422)
    assert stored(http, user) == []


def test_events_go_with_their_deletion_their_item_and_their_user(http):
    user, item = unique("user"), unique("item")
    ok(
        send(
            http,
            user,
            *({"item_id": id, "kind": kind} for id in ("1", "2", item) for kind in ("view", "like")),
        )
    )
    ok(http.delete(f"/users/{user}/events/1"))
    ok(http.delete(f"/items/{item}"))
    assert stored(http, user, "item_id") == [("2",), ("2",)]
    ok(http.delete(f"/users/{user}"))
    assert stored(http, user) == []


def test_signing_in_moves_a_cookies_history_to_the_account(client, http):
    cookie, account = client.new_user({"5": 5}), client.new_user({"6": 4})
    ok(send(http, cookie, {"item_id": "7", "kind": "view"}))
    assert client.list("blend", cookie)["strategy"] == "weighted_average"
    moved = [ok(http.post(f"/users/{account}/merge", json={"from": cookie}))["moved"] for _ in range(2)]
    assert (moved, client.ratings(account)) == ([2, 0], {"5": 5, "6": 4})
    assert (stored(http, account, "item_id"), stored(http, cookie)) == ([("7",)], [])
    assert client.list("blend", cookie)["strategy"] == "popular"
    assert "5" not in client.ids("blend", account, n=1000)


def test_a_visitors_events_give_the_list_that_storing_them_would(http, server):
    user, now = unique("user"), time.time()
    events = [{"item_id": item, "kind": "view", "timestamp": now - 60 * int(item)} for item in "123"]
    ok(send(http, user, *events))
    visit = ok(http.post("/recommendations", json={"events": events}))
    assert visit["strategy"] == "weighted_average"
    assert [item["item_id"] for item in visit["items"]] == server.ids(f"/users/{user}/recommendations")


def test_a_basket_steers_the_list_and_is_not_in_it(http):
    reply = ok(http.post("/recommendations", json={"basket": [1, "2"], "exclude": "3", "n": 1000}))
    assert reply["strategy"] == "together"
    assert not {"1", "2", "3"} & {item["item_id"] for item in reply["items"]}


def test_a_rating_from_the_future_is_refused_and_blocks_nothing(client, http):
    path = f"/users/{(user := unique('user'))}/ratings/1"
    assert "timestamp" in problem(http.put(path, json={"rating": 1, "timestamp": "2091-01-01"}), 422)
    ok(http.put(path, json={"rating": 1, "timestamp": time.time() + 3600}))
    ok(http.delete(path))
    assert ok(http.put(path, json={"rating": 5, "timestamp": time.time()}))["changed"] == 1
    assert client.ratings(user) == {"1": 5}


def test_ratings_are_judged_by_what_is_stored_even_without_a_model(ddcf, tmp_path):
    rows = [f"{n // 20},{n % 20},{0 if n == 0 else n % 10 + 1}\n" for n in range(2000)]
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" + "".join(rows))
    ddcf.run("import", tmp_path / "ratings.csv")
    with ddcf.serve(ready="/healthz") as service:
        ok(service.http.put("/users/new/ratings/1", json={"rating": 0}))
        assert "from 0 to 10" in problem(service.http.put("/users/new/ratings/1", json={"rating": 999}), 422)
