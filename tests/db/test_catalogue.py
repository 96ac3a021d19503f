import time

import pytest

from ddcf_core.db import Rating, UnknownModelError
from ddcf_core.errors import InputError
from ddcf_core.records.events import RATING, Event
from ddcf_core.records.items import Item, ItemEdit
from ddcf_core.records.limits import MAX_ATTRIBUTES
from tests.db.helpers import standing


def test_changes_are_read_since_a_revision_in_the_order_of_creation(store):
    for name in "cab":
        store.write([[Rating("u", name, 3)]])
    revision, items = store.items()
    assert items == [Item("c"), Item("a"), Item("b")]
    store.write([[Rating("v", "a", 3)]])
    assert store.edit_item(ItemEdit("a", title="")) == (Item("a"), False)
    assert store.items(revision) == (revision, [])

    assert store.edit_item(ItemEdit("d", "Dune", ["Sci-Fi"])) == (Item("d", "Dune", ("Sci-Fi",)), True)
    store.edit_item(ItemEdit("b", hidden=True))
    store.delete_item("c")
    latest, changed = store.items(revision)
    assert changed == [Item("c", deleted=True), Item("b", hidden=True), Item("d", "Dune", ("Sci-Fi",))]
    assert revision < latest == store.revisions([])[0].catalogue


def test_deleting_an_item_takes_its_ratings_until_it_is_rated_again(store):
    store.edit_item(ItemEdit("a", "Alien"))
    store.write([[Rating("u", "a", 3, 10), Rating("v", "b", 3)]])
    before = store.revisions("uv")[1]
    assert store.delete_item("a")
    assert not store.delete_item("a")
    after = store.revisions("uv")[1]
    assert (after["u"] != before["u"], after["v"] == before["v"]) == (True, True)
    assert store.edit_item(ItemEdit("a", "Alien"), create=False) is None
    store.write([[Rating("u", "a", 3, 10)]])
    assert (standing(store), store.item("a")) == ({("v", "b"): 3}, None)
    store.write([[Rating("w", "a", 3)]])
    assert store.item("a") == Item("a")


def test_search_ignores_case_accents_and_word_order(store):
    titles = ["Les Misérables", "The Star Wars Story", "Star Wars", "100% Wolf", "Star Trek"]
    store.import_data(items=[ItemEdit(str(number), title) for number, title in enumerate(titles)])
    store.delete_item("4")

    def found(query, limit=10, offset=0):
        return [item.title for item in store.search_items(query, limit, offset)]

    assert found("MISERABLES") == found("misérables") == ["Les Misérables"]
    assert found("star") == found("wars star") == ["Star Wars", "The Star Wars Story"]
    assert found("%") == found("3") == ["100% Wolf"]
    assert found("_") == found(" ".join(map(str, range(2000)))) == []
    assert found("", 2, 1) == titles[1:3]


def test_search_finds_titles_as_people_type_them_and_ids(store):
    titles = ["Ocean’s Eleven", "Spider-Man: Homecoming", "Smørrebrød", "Łódź", "Œuvre", "E.T.", "नमस्ते"]
    titles += ["Up in Smoke", "Upgrade", "Up!", "Up", "7 Up", "Apollo 7", "Seven"]
    store.import_data(
        items=[ItemEdit(str(number), title) for number, title in enumerate(reversed(titles), 7)]
    )
    store.write([[Rating("u", "SKU-12", 3), Rating("u", "SKU-1", 3)]])

    def found(query):
        return [item.title or item.id for item in store.search_items(query, 10)]

    typed = ["ocean's eleven", "spiderman", "smorrebrod", "LODZ", "oeuvre", "et", "नमस्ते"]
    assert [found(query) for query in typed] == [[title] for title in titles[:7]]
    assert found("oceans, eleven") + found("spider man - homecoming") == titles[:2]
    assert found("Up") == ["Up", "Up!", "Up in Smoke", "7 Up", "Upgrade"]
    assert found("7") == ["Seven", "7 Up", "Apollo 7"]
    assert found("sku-1") == found("SKU") == ["SKU-1", "SKU-12"]


def test_only_what_comes_after_the_first_model_has_a_time_of_addition(store):
    store.edit_item(ItemEdit("old"))
    store.add_model("first", 1, 1, {})
    store.activate_model("first")
    store.edit_items([ItemEdit("old", "Edited"), ItemEdit("put")])
    store.write([[Rating("u", "rated", 3)]])
    added = {item.id: item.added_at for item in store.items()[1]}
    assert added == {"old": None} | dict.fromkeys(["put", "rated"], pytest.approx(time.time(), abs=600))
    store.edit_item(ItemEdit("put", "Edited"))
    assert store.item("put").added_at == added["put"]


def test_search_filters_before_paging(store):
    rows = [
        ("a", "Film", ["Comédie"], False),
        ("b", "Film", ["Drama", "War"], True),
        ("c", "Film", [], False),
    ]
    store.import_data(items=[ItemEdit(*row) for row in rows])

    def found(**filters):
        return [item.id for item in store.search_items("film", 2, **filters)]

    assert found() == ["a", "c"]
    assert found(exclude=["a", "\0"], hidden=True) == ["b", "c"]
    assert found(categories=["War", "Comédie"], hidden=True) == ["a", "b"]
    assert found(categories=["Com"]) == []
    assert store.titles(["b", "z"]) == {"b": "Film"}


def test_models_are_recorded_activated_and_removed(store):
    store.add_model("old", 2, 3, {"ndcg": 0.25})
    store.add_model("new", 4, 5, {}, rejected="collapsed")
    assert [(m.id, m.users, m.items, m.metrics, m.rejected) for m in store.models()] == [
        ("new", 4, 5, {}, "collapsed"),
        ("old", 2, 3, {"ndcg": 0.25}, None),
    ]
    assert store.active_model() is None
    store.activate_model("old")
    deleted = []
    store.remove_models(["old", "new"], deleted.append)
    assert deleted == ["new"]
    with pytest.raises(UnknownModelError):
        store.activate_model("new")
    assert store.active_model() == store.revisions([])[0].active_model == "old"


def test_renaming_an_intent_shows_in_the_state(store):
    before = store.revisions([])[0].names
    store.rename_intent("k", "Space")
    store.rename_intent("k", "Space operas")
    assert store.intent_names() == {"k": "Space operas"}
    assert store.revisions([])[0].names != before
    store.rename_intent("k", None)
    assert store.intent_names() == {}


def test_attributes_merge_by_key_and_keep_their_types(store):
    attributes = {"price": 4.5, "stock": 1, "sale": True, "code": "007", "tags": ["a", "b"]}
    store.edit_item(ItemEdit("a", "Mug", description="Blue", attributes=attributes, created_at=1.7e9))
    item, _ = store.edit_item(ItemEdit("a", attributes={"price": None, "stock": True, "new": 2}))
    assert store.item("a") == item
    assert (item.title, item.description, item.created_at) == ("Mug", "Blue", 1.7e9)
    assert repr(store.item("a").attributes) == repr(
        {"stock": True, "sale": True, "code": "007", "tags": ["a", "b"], "new": 2}
    )
    assert store.edit_items([ItemEdit("a", attributes={"stock": 1})]) == 1
    item, _ = store.edit_item(ItemEdit("a", attributes={"only": 1}, whole_attributes=True))
    assert (item.attributes, item.description) == ({"only": 1}, "Blue")


def test_a_bulk_edit_is_in_order_and_all_or_nothing(store):
    edits = [ItemEdit("a", "Mug"), ItemEdit("b"), ItemEdit("a", hidden=True)]
    assert (store.edit_items(edits), store.edit_items(edits)) == (2, 0)
    before = store.items()
    assert before[1] == [Item("a", "Mug", hidden=True), Item("b")]
    too_many = dict.fromkeys(map(str, range(MAX_ATTRIBUTES + 1)), 1)
    with pytest.raises(InputError, match="limit"):
        store.edit_items([ItemEdit("c"), ItemEdit("a", attributes=too_many)])
    assert store.items() == before


def test_activity_counts_each_row_once_in_whatever_parts_it_is_read(store, monkeypatch):
    day = 86_400
    users = [None, *"abcde"]
    store.write(
        [[Event(user, item, "view", days * day) for user in users for item in "xy" for days in (1, 2)]]
    )
    store.write([[Rating(user, "x", 4, 2 * day) for user in "abc"]])
    for rows in 1, 5, 100:
        monkeypatch.setattr("ddcf_core.db.results.SORTED_AT_A_TIME", rows)
        assert store.activity() == {1: {"view": 12}, 2: {"view": 12, RATING: 3}}
    assert store.activity("y") == {1: {"view": 6}, 2: {"view": 6}}
