"""One contract for every kind of list under every option, held against the catalogue as the API gives it."""

import math

import pytest

from tests.service.lists import ANCHOR, ANONYMOUS, KINDS, Client, ok

CHEAP = 'price < 5 and in_stock and brand not in ["Zed"]'
OPTIONS = {
    "plain": {},
    "filter": {"filter": CHEAP},
    "promote": {"promote": 'brand == "Acme" and price > 7', "promote_share": 0.3},
    "words": {"q": "woollen socks"},
    "intent": {"intent": 1},
    "diversity": {"diversity": 0.7},
    "exclude": {"exclude": ["20", "21", "no such item"]},
    "repeats": {"repeats": "allow"},
    "explain": {"explain": True},
}
OPTIONS["all"] = {name: value for options in OPTIONS.values() for name, value in options.items()}
HIDDEN, DISLIKED, BOUGHT = {"5", "60"}, {"8", "70"}, {"9", "80"}


@pytest.fixture(scope="module")
def client(trained, tmp_path_factory):
    with trained.copy(tmp_path_factory.mktemp("contract") / "home").serve() as service:
        client = Client(service.http)
        edits = [
            {
                "item_id": item,
                "hidden": item in HIDDEN,
                "description": "A woollen sock" if number % 11 == 0 else "",
                "attributes": {"in_stock": number % 4 > 0, "brand": ["Acme", "Zed", "Bo"][number % 3]}
                | ({"price": number % 10} if number % 7 else {}),
            }
            for number, item in enumerate([*client.catalogue(), "untouched"])
        ]
        ok(service.http.post("/items", json={"items": edits}))
        yield client


@pytest.fixture(scope="module")
def catalogue(client):
    return client.catalogue()


@pytest.fixture
def user(client):
    user = client.new_user()
    client.record(user, dict.fromkeys(DISLIKED, "dislike") | dict.fromkeys(BOUGHT, "purchase"))
    return user


def passing(catalogue, options):
    def passes(price=math.nan, *, in_stock, brand):
        return "filter" not in options or (price < 5 and in_stock and brand != "Zed")

    return {id for id, item in catalogue.items() if passes(**item["attributes"])} - {
        *options.get("exclude", ())
    }


def eligible(catalogue, options, known):
    had = {ANCHOR, "2", "3"} | DISLIKED | (set() if "repeats" in options else BOUGHT)
    return passing(catalogue, options) - (had if known else set())


def check_marks(items, catalogue, options, left):
    """Promoted items are marked, and have their share of every start of the list while any are left."""
    if "explain" in options:
        assert all(item["reason"]["text"] for item in items)
    if "promote" in options:
        fits = {id: catalogue[id]["attributes"] for id in left}
        promoted = {id for id, has in fits.items() if has["brand"] == "Acme" and has.get("price", 0) > 7}
        assert [item["promoted"] for item in items] == [item["item_id"] in promoted for item in items]
        for n in range(len(items)):
            assert sum(item["promoted"] for item in items[:n]) >= min(0.3 * n - 1e-9, len(promoted))


def ids(items):
    return [item["item_id"] for item in items]


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_list_holds_all_that_is_eligible_once_and_pages_agree(client, catalogue, user, kind, options):
    if "mix" in kind:
        options = {name: value for name, value in options.items() if name != "intent"}
    whole = client.list(kind, user, n=1000, **options)
    left = eligible(catalogue, options, kind not in ANONYMOUS)
    assert (sorted(ids(whole["items"])), whole["next"]) == (sorted(left), None)
    check_marks(whole["items"], catalogue, options, left)

    first = client.list(kind, user, n=7, **options)
    second = client.list(kind, user, n=9, cursor=first["next"], **options)
    third = client.list(kind, user, n=5, offset=16, **options)
    assert ids(first["items"] + second["items"] + third["items"]) == ids(whole["items"])[:21]
    if options == OPTIONS["intent"] and "intent" not in kind:
        assert {item["intent"] for item in first["items"]} == {1}
    if options == OPTIONS["words"] and first["strategy"] in (
        "weighted_average",
        "similar",
        "together",
        "new",
    ):
        assert all(catalogue[id]["description"] for id in ids(first["items"]))
        assert sum(each["weight"] for each in first["intents"]) == pytest.approx(1)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("known", [True, False])
def test_rows_are_full_and_hold_no_item_twice(client, catalogue, user, known, options):
    path = f"/users/{user if known else 'nobody'}/rows"
    rows = ok(client.http.get(path, params=options | {"rows": 3, "n": 4}))["rows"]
    left = eligible(catalogue, options, known)
    assert len({row["title"] for row in rows}) == len(rows) >= (2 if "intent" in options else 3)
    for row in rows:
        assert len({*ids(row["items"])} & left) == len(row["items"])
        assert len(row["items"]) == 4 or row["strategy"] == "buy_again"
        check_marks(
            row["items"], catalogue, options, left & BOUGHT if row["strategy"] == "buy_again" else left
        )
        left -= {*ids(row["items"])}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_rank_drops_only_what_is_hidden_or_filtered_out(client, catalogue, user, options):
    options = {name: value for name, value in options.items() if name != "repeats"}
    candidates = ["unknown", *DISLIKED, *HIDDEN, *catalogue, "also unknown", "unknown", ANCHOR]
    reply = ok(client.http.post(f"/users/{user}/rank", json=options | {"item_ids": candidates}))
    left, found = passing(catalogue, options), ids(reply["items"])
    unknown = [] if "filter" in options else ["unknown", "also unknown"]
    assert (reply["strategy"], reply["next"]) == ("ranked", None)
    assert (sorted(found[: len(left)]), found[len(left) :]) == (sorted(left), unknown)
    assert {*found[len(left - DISLIKED) : len(left)]} == left & DISLIKED
    check_marks(reply["items"][: len(left - DISLIKED)], catalogue, options, left - DISLIKED)
    if not options:
        scores = [item["score"] for item in reply["items"]]
        assert scores == sorted(scores, reverse=True)
        listed = client.ids("blend", user, n=20)
        assert [id for id in found if id in listed] == listed
