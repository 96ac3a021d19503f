"""What the pages' lists promise while items and users change."""

from ddcf_core.lists.columns import BLOCK
from tests.service.lists import Client, ok, problem, unique


def test_a_change_of_price_counts_on_the_next_request_also_in_bulk(trained, tmp_path):
    with trained.copy(tmp_path / "home").serve("--workers", "2") as service:
        http = service.http

        def cheap():
            """From both workers, most likely."""
            asking = {"params": {"filter": "price < 5"}, "headers": {"Connection": "close"}}
            replies = (ok(http.get("/users/nobody/recommendations", **asking)) for _ in range(4))
            [found] = {frozenset(item["item_id"] for item in reply["items"]) for reply in replies}
            return found

        assert "'price'" in problem(http.get("/lists/new?filter=price<5"), 422)
        ok(http.patch("/items/1", json={"attributes": {"price": 4}}))
        assert cheap() == {"1"}
        prices = dict.fromkeys(map(str, range(BLOCK + 9)), 9) | {"2": 1, "last": 2}
        edits = [{"item_id": item, "attributes": {"price": price}} for item, price in prices.items()]
        ok(http.post("/items", json={"items": edits}))
        assert cheap() == {"2", "last"}
        ok(http.patch("/items/2", json={"attributes": {"price": None}}))
        assert cheap() == {"last"}


def test_an_item_that_is_added_leads_the_new_list(server, http):
    ok(http.put(f"/items/{(item := unique('item'))}", json={}))
    ok(http.patch("/items/1", json={"hidden": False}))
    assert server.ids("/lists/new", filter=f'item_id in ["1", "2", "{item}"]')[0] == item


def test_similar_users_are_judged_by_what_is_stored_now(trained, tmp_path):
    with trained.copy(tmp_path / "home").serve() as service:
        client = Client(service.http)

        def similar(user, **options):
            users = ok(service.http.get(f"/users/{user}/similar", params=options))["users"]
            return {each["user_id"]: each["score"] for each in users}

        twin = client.new_user(client.ratings("7"))
        before = similar(twin, n=200)
        assert [*before.items()][:1] == [("7", 1)]
        assert [*similar(twin, n=3, offset=2)] == [*before][2:5]
        assert "7" not in similar("7", n=200) and similar("nobody") == {}
        ok(service.http.delete("/users/7"))
        assert [*similar(twin)] == [*before][1:11]
        assert similar("7") == {}
        client.rate("7", {"an item of their new life": 5})
        assert "7" not in similar(twin, n=200)


def test_a_refused_mix_is_not_saved(client, http):
    path = f"/users/{client.new_user()}/intent-mix"
    problem(http.post(path, json={"weights": {"0": 1}, "save": True, "promote": "((("}), 422)
    problem(http.get(path), 404)


def test_search_says_when_there_are_more_hits(http):
    word = unique("word")
    ok(http.post("/items", json={"items": [{"item_id": unique("item"), "title": word} for _ in range(3)]}))
    assert [ok(http.get("/items", params={"q": word, "n": n}))["more"] for n in (2, 3)] == [True, False]
