"""The lists of a shop's pages, on a log whose habits are known."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.catalogue import Catalogue
from ddcf_core.lists.ranking import interleaved
from ddcf_core.model.scene import Scene
from ddcf_core.ratings import History
from ddcf_core.recommender import Recommender
from ddcf_core.records.events import Activity, Event, News
from ddcf_core.records.items import Item
from ddcf_core.records.times import DAY
from tests.support import shop


@pytest.fixture
def door():
    catalogue = Catalogue(shop.model())
    catalogue.apply(1, [Item(item, item.replace("-", " ")) for item in catalogue.ids])
    return Recommender(catalogue)


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


def customer(*more):
    own = [event for event in shop.events() if event.user_id == "0" and event.kind == "purchase"]
    return History((), (), activity=Activity.of([*own, *more]))


def take(door, item, people):
    marks = News([item] * people, np.full(people, shop.END), np.full(people, np.nan), np.ones(people, int))
    door.catalogue.hear([(int(shop.END * 1e6) + door.catalogue.heard + 1, marks)])


def test_trending_is_the_craze_of_the_day_and_follows_the_next(door):
    assert ids(door.recommend(chart="trending", n=1)) == ["craze-29"]
    take(door, "film-1-7", 60)
    assert ids(door.recommend(chart="trending", n=2)) == ["film-1-7", "craze-29"]


def test_new_goes_by_created_at_else_by_addition_or_the_first_event(door):
    assert ids(door.recommend(chart="new", n=2)) == ["craze-29", "craze-28"]
    changes = [
        Item("undated"),
        Item("added", added_at=shop.END + DAY),
        Item("backdated", created_at=shop.START - DAY, added_at=shop.END + 3 * DAY),
        Item("film-0-0", created_at=shop.END + 2 * DAY),
        Item("craze-0", added_at=shop.END + 4 * DAY),
    ]
    door.catalogue.apply(2, changes)
    found = ids(door.recommend(chart="new", n=1000))
    assert (found[:3], found[-2:]) == (["film-0-0", "added", "craze-29"], ["backdated", "undated"])


def test_a_home_page_has_each_sort_of_row_and_scores_once(door, monkeypatch):
    history = customer(Event("0", "film-0-29", "purchase", shop.END))
    calls, scores = [], Scene.scores
    door.recommend()  # The scores of a stranger are kept from here on.
    monkeypatch.setattr(Scene, "scores", lambda *given: calls.append(1) or scores(*given))
    first, again, because, second, trending = door.rows(history=history, n=3)["rows"]
    assert len(calls) == 1
    names, had = door.intent_names(), {*history.activity.item_ids}
    assert [row["title"] for row in (first, second)] == [names[first["intent"]], names[second["intent"]]]
    assert (again["title"], because["title"]) == ("Buy again", "Because you bought film 0 29")
    assert all(item in had and item.startswith("grocery-0") for item in ids(again))
    assert not had & {item for row in (first, because, second, trending) for item in ids(row)}
    assert trending["strategy"] == "trending"
    assert "Buy again" not in [row["title"] for row in door.rows(history=history, repeats="never")["rows"]]
    assert [row["strategy"] for row in door.rows(rows=2, n=3)["rows"]] == ["trending", "popular"]


def test_rank_puts_what_was_turned_down_last(door):
    turned_down = Event("0", "craze-29", "dislike", shop.END), Event("0", "craze-28", "return", shop.END)
    history = customer(*turned_down)
    staple = next(item for item in history.activity.item_ids if item.startswith("grocery"))
    candidates = ["?", "craze-29", "craze-28", "grocery-2-1", staple]
    assert ids(door.recommend(history=history, among=candidates)) == candidates[::-1]
    assert ids(door.recommend(among=[])) == []


def test_words_find_the_users_own_sort_and_follow_edits(door):
    reply = door.recommend(history=customer(), q="Groceries", n=3, explain=True)
    assert all(item.startswith("grocery-0") for item in ids(reply))
    assert reply["items"][0]["reason"] == {"signal": "words", "text": "matches “Groceries”"}
    assert reply["intents"]
    assert door.recommend(q="ØLGLAS")["intents"] == []
    assert ids(door.recommend(q="ØLGLAS")) == ids(door.recommend())
    door.catalogue.apply(2, [Item("film-3-3", attributes={"tags": ["olglas"]}), Item("new", "Ølglas")])
    assert {*ids(door.recommend(q="ØLGLAS", n=2))} == {"film-3-3", "new"}


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), max_size=40), st.floats(0, 1), st.integers(0, 40))
def test_promoted_items_get_their_share_best_first_whatever_the_length(flags, share, n):
    order, promoted = [*range(len(flags))], [item for item, flag in enumerate(flags) if flag]
    whole = interleaved(order, promoted, share)
    assert sorted(whole) == order
    assert [item for item in whole if flags[item]] == promoted
    assert interleaved(order[:n], promoted[:n], share) == whole[:n]
    assert sum(flags[item] for item in whole[:n]) >= min(math.ceil(share * n - 1e-6), len(promoted))
