"""Items' descriptions, attributes and dates, singly and in bulk."""

import pytest

from tests.service.lists import ok, problem, unique

ATTRIBUTES = {"price": 4.5, "pieces": 3, "in_stock": True, "brand": "007", "sizes": ["S", "M"]}
NEW_FIELDS = {"description": "Warm", "attributes": ATTRIBUTES, "created_at": 1704153600}


def new_fields(item):
    return {name: item[name] for name in NEW_FIELDS}


def test_put_keeps_the_fields_that_it_omits_and_patch_merges_attributes(http):
    path = f"/items/{unique('item')}"
    ok(http.put(path, json=NEW_FIELDS | {"created_at": "2024-01-02", "title": "Scarf"}))
    kept = ok(http.put(path, json={}))
    assert (new_fields(kept), kept["title"]) == (NEW_FIELDS, None)
    assert [*map(type, kept["attributes"].values())].count(bool) == 1
    assert ok(http.put(path, json=kept)) == ok(http.get(path)) == kept

    merged = ok(http.patch(path, json={"attributes": {"price": 3, "brand": None, "sizes": None}}))
    assert merged["attributes"] == {"price": 3, "pieces": 3, "in_stock": True}
    assert ok(http.put(path, json={"attributes": {"price": 1}}))["attributes"] == {"price": 1}
    emptied = ok(http.patch(path, json=dict.fromkeys(NEW_FIELDS)))
    assert new_fields(emptied) == {"description": None, "attributes": {}, "created_at": None}


def test_a_bulk_sets_the_given_fields_and_creates_what_is_new(http):
    old, new = unique("item"), unique("item")
    ok(http.put(f"/items/{old}", json=NEW_FIELDS | {"title": "Scarf"}))
    bulk = {"items": [{"item_id": old, "attributes": {"price": 2}}, {"item_id": new, "title": "Hat"}]}
    assert [ok(http.post("/items", json=bulk))["changed"] for _ in range(2)] == [2, 0]
    edited = ok(http.get(f"/items/{old}"))
    assert (edited["title"], edited["attributes"]) == ("Scarf", ATTRIBUTES | {"price": 2})
    assert ok(http.get(f"/items/{new}"))["title"] == "Hat"


@pytest.mark.parametrize("value", [{"nested": 1}, [1], "a\0", 2**63, "x" * 10_001])
def test_a_bad_attribute_is_named_and_refuses_the_whole_bulk(http, value):
    items = [{"item_id": (item := unique("item"))}, {"item_id": "1", "attributes": {"size": value}}]
    assert "items.1.attributes.size" in problem(http.post("/items", json={"items": items}), 422)
    problem(http.get(f"/items/{item}"), 404)
