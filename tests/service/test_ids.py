"""Ids are text, kept exactly."""

import pytest

from tests.service.lists import KINDS, ok, problem, segment, unique

LOOKALIKES = [
    *("x7", "x007", "007", "7.0", "NA", "null", "ü b", "u\u0308 b", "a+b", "a b", " a", "A", "a"),
    *("a/b", "a%2Fb", "a/ratings", "a/recommendations", "/", ".", "..", "100%", "a?b#c&d=e"),
    *("a\nb", "😀" * 256),
    *(str(2**53), str(2**53 + 1), str(2**70)),
]


def test_no_id_is_confused_with_another(client, http):
    for number, name in enumerate(LOOKALIKES):
        ok(http.put(f"/items/{segment(name)}", json={"title": f"Item {number}", "categories": ["lookalike"]}))
        ok(http.put(f"/users/{segment(name)}/ratings/{segment(name)}", json={"rating": 4}))
    for number, name in enumerate(LOOKALIKES):
        item = ok(http.get(f"/items/{segment(name)}"))
        assert (item["item_id"], item["title"]) == (name, f"Item {number}")
        assert client.ratings(name) == {name: 4}
        assert client.list("blend", name)["user_id"] == name
        others = sorted(other for other in LOOKALIKES if other != name)
        assert sorted(client.ids("blend", name, category="lookalike", n=100)) == others
        assert sorted(client.ids("similar", name, category="lookalike", n=100)) == others


@pytest.mark.parametrize("kind", KINDS)
def test_exclude_takes_ids_exactly(client, http, kind):
    user, category = client.new_user(), unique("category")
    names = [f"{category}{name[:20]}" for name in LOOKALIKES]
    for name in names:
        ok(http.put(f"/items/{segment(name)}", json={"categories": [category]}))
    listed = client.ids(kind, user, category=category, exclude=names[::2], n=100)
    assert sorted(listed) == sorted(names[1::2])
    for name in names:
        ok(http.delete(f"/items/{segment(name)}"))


def test_a_json_number_means_its_digits(client, http):
    user = 2**64 + 1
    rows = [{"user_id": user, "item_id": item, "rating": 5} for item in (7, "7", 8.0, 2**53 + 3)]
    ok(http.post("/ratings", json={"ratings": rows}))
    assert client.ratings(str(user)).keys() == {"7", "8", str(2**53 + 3)}
    first = client.ids("mix", str(user))[0]
    assert first not in client.ids("mix", str(user), exclude=[int(first)])


@pytest.mark.parametrize("value", ["", "x" * 257, "a\0b", 7.5, 1e300, True, None, ["7"]])
def test_what_cannot_be_an_id_is_refused(http, value):
    reply = http.post("/ratings", json={"ratings": [{"user_id": value, "item_id": "1", "rating": 5}]})
    assert problem(reply, 422).startswith("ratings.0.user_id: ")


@pytest.mark.parametrize("route", ["recommendations", "ratings"])
@pytest.mark.parametrize("escaped", ["x" * 257, "a%00b", "%FF", "%ED%A0%80"])
def test_a_bad_id_in_a_path_is_refused(http, escaped, route):
    problem(http.get(f"/users/{escaped}/{route}"), 422)


def test_a_list_of_ids_may_mix_text_and_numbers_but_nothing_else(http):
    def rank(item_ids):
        return http.post("/users/1/rank", json={"item_ids": item_ids})

    assert {item["item_id"] for item in ok(rank(["1", 2, 3.0]))["items"]} == {"1", "2", "3"}
    for bad in ("12", 12, {"1": 2}, ["1", 7.5], ["1", True], [None], [["7"]]):
        assert problem(rank(bad), 422).startswith("item_ids")
