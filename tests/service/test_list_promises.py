"""Faults that users of other recommenders have reported, each checked on every kind of list."""

import pytest

from tests.service.lists import ANCHOR, ANONYMOUS, KINDS, OWN, PERSONAL, ok, unique


@pytest.mark.parametrize("kind", PERSONAL)
def test_a_rated_item_is_gone_from_the_next_list_and_returns_with_the_ratings_deletion(client, http, kind):
    user = client.new_user()
    before = client.ids(kind, user)
    ok(http.put(f"/users/{user}/ratings/{before[0]}", json={"rating": 5}))
    assert not {*client.ids(kind, user, n=1000)} & {*client.ratings(user)}
    ok(http.delete(f"/users/{user}/ratings/{before[0]}"))
    assert client.ids(kind, user) == before


@pytest.mark.parametrize("kind", PERSONAL)
def test_rated_items_stay_out_of_the_fallback(client, kind):
    new_item = unique("item")
    user = client.new_user({new_item: 5})
    reply = client.list(kind, user, n=1000)
    assert reply["strategy"] == ("popular" if kind in OWN else KINDS[kind])
    assert new_item not in [item["item_id"] for item in reply["items"]]
    assert new_item in client.ids(kind, client.new_user(), n=1000)


@pytest.mark.parametrize("kind", KINDS)
def test_a_hidden_item_is_gone_from_the_next_list(client, http, kind):
    user = client.new_user()
    before = client.ids(kind, user)
    ok(http.patch(f"/items/{before[0]}", json={"hidden": True}))
    during = client.ids(kind, user, n=1000)
    ok(http.patch(f"/items/{before[0]}", json={"hidden": False}))
    assert before[0] not in during
    assert client.ids(kind, user) == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_recategorised_or_deleted_item_does_not_linger(client, http, kind):
    user, item, old, new = client.new_user(), unique("item"), unique("old"), unique("new")
    ok(http.put(f"/items/{item}", json={"categories": [old]}))
    assert (client.ids(kind, user, category=old), client.ids(kind, user, category=new)) == ([item], [])
    ok(http.patch(f"/items/{item}", json={"categories": [new], "title": "Renamed"}))
    assert client.ids(kind, user, category=old) == []
    [listed] = client.list(kind, user, category=[old, new])["items"]
    assert (listed["item_id"], listed["title"], listed["intent"]) == (item, "Renamed", None)
    ok(http.delete(f"/items/{item}"))
    assert item not in client.ids(kind, user, n=1000)


@pytest.mark.parametrize("kind", KINDS)
def test_pages_neither_repeat_nor_skip_to_the_end_of_the_catalogue(client, http, kind):
    ok(http.put(f"/items/{unique('item')}", json={}))
    user = client.new_user()
    whole = client.ids(kind, user, n=1000)
    rated = {} if kind in ANONYMOUS else client.ratings(user)
    assert sorted(whole) == sorted(client.catalogue().keys() - rated)
    pages = [client.ids(kind, user, n=47, offset=offset) for offset in range(0, len(whole) + 47, 47)]
    assert [item for page in pages for item in page] == whole
    assert pages[-1] == client.ids(kind, user, offset=2**31 - 1) == []


@pytest.mark.parametrize("kind", KINDS)
def test_pages_by_cursor_neither_repeat_nor_skip_while_events_arrive(client, kind):
    user, seen, page = client.new_user(), [], {}
    whole = client.ids(kind, user, n=1000)
    while True:
        reply = client.list(kind, user, n=97, **page)
        seen += [item["item_id"] for item in reply["items"]]
        if reply["next"] is None:
            break
        page = {"cursor": reply["next"]}
        client.record(user, {seen[-1]: "view"})
        for _ in range(3):
            client.record(unique("fan"), {whole[-len(seen) // 97]: "view"})
    assert sorted(seen) == sorted(whole)


@pytest.mark.parametrize("kind", PERSONAL)
def test_repeats_says_which_of_a_users_items_may_come_back(client, kind):
    user, kinds = client.new_user(), {"11": "purchase", "12": "view", "13": "impression"}
    client.record(user, kinds | {"14": "dislike", "15": "return", "2": "purchase"})

    def back(repeats):
        return {*client.ids(kind, user, n=1000, repeats=repeats)} & {*kinds, "14", "15", "2"}

    assert (back("never"), back("auto"), back("allow")) == ({"13"}, {"13"}, {*kinds})  # Nobody here repeats.
    assert client.ids(kind, user, n=1000, repeats="only") == ["11"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_filtered_list_holds_n_items_or_all_that_are_eligible(client, kind):
    user, catalogue = client.new_user(), client.catalogue()
    category = catalogue[ANCHOR]["categories"][0]
    members = {item for item, fields in catalogue.items() if category in fields["categories"]}
    excluded = client.ids(kind, user, category=category, n=3)
    eligible = members - {*excluded, *({} if kind in ANONYMOUS else client.ratings(user))}
    filters = {"category": category, "exclude": [*excluded, "no such item", ""]}
    assert sorted(client.ids(kind, user, n=1000, **filters)) == sorted(eligible)
    few = client.ids(kind, user, n=7, **filters)
    assert len({*few} & eligible) == len(few) == 7
    assert client.ids(kind, user, category="no such category") == []


@pytest.mark.parametrize("kind", KINDS)
def test_each_list_names_its_strategy(client, kind):
    assert client.list(kind, client.new_user())["strategy"] == KINDS[kind]


@pytest.mark.parametrize("kind", PERSONAL)
def test_a_second_rating_replaces_the_first(client, http, kind):
    user = client.new_user({"2": 1})
    client.ids(kind, user)
    changes = [ok(http.put(f"/users/{user}/ratings/2", json={"rating": 5}))["changed"] for _ in range(2)]
    assert changes == [1, 0]
    assert client.ratings(user) == {"2": 5}
    assert client.ids(kind, user) == client.ids(kind, client.new_user({"2": 5}))


@pytest.mark.parametrize("kind", OWN)
def test_one_star_and_five_stars_give_different_lists(client, kind):
    items = [str(number) for number in range(1, 9)]
    fan, critic = (client.new_user(dict.fromkeys(items, stars)) for stars in (5, 1))
    assert client.ids(kind, fan, n=20) != client.ids(kind, critic, n=20)


@pytest.mark.parametrize("kind", KINDS)
def test_explanations_name_only_rated_items_and_leave_the_list_alone(client, kind):
    user = client.new_user()
    items = client.list(kind, user, explain=True)["items"]
    assert [item["item_id"] for item in items] == client.ids(kind, user)
    assert all(item["reason"]["signal"] and item["reason"]["text"] for item in items)
    causes = [cause for item in items for cause in item["because"]]
    assert all(cause["item_id"] in client.ratings(user) and cause["title"] for cause in causes)
    assert bool(causes) == (kind in OWN)
