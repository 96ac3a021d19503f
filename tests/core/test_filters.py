"""Filters against a slow reference, and their parser against anything."""

import json
import operator
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ddcf_core.errors import InputError
from ddcf_core.lists import columns
from ddcf_core.lists import shelf as shelves
from ddcf_core.lists.shelf import MOST_KEPT, Shelf
from ddcf_core.records.items import Item

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SPELT = {"a": "a", "größe": "größe", "in stock": 'attributes["in stock"]'}
NAMES = st.sampled_from([*SPELT])
TEXTS = st.sampled_from(["", "x", "X", "é", "1", 'a "b"', "x\\"])
SCALARS = st.one_of(TEXTS, st.booleans(), st.sampled_from([-1, 0, 1, 2.5, 10**12]))
ATTRIBUTES = st.dictionaries(NAMES, SCALARS | st.lists(TEXTS, max_size=3))
LEAVES = st.one_of(
    st.tuples(st.sampled_from([*ORDERS, "==", "!=", "holds"]), NAMES, SCALARS),
    st.tuples(st.sampled_from(["in", "not in"]), NAMES, st.lists(SCALARS, max_size=3)),
    st.tuples(st.just("is true"), NAMES),
    st.tuples(st.just("under"), NAMES, NAMES),
)
TREES = st.recursive(
    LEAVES,
    lambda tree: st.tuples(st.just("not"), tree) | st.tuples(st.sampled_from(["and", "or"]), tree, tree),
    max_leaves=6,
)
EDITS = st.dictionaries(st.integers(2, 9), st.tuples(ATTRIBUTES, st.booleans()), min_size=1, max_size=3)
# Every attribute has both types somewhere, so that no filter is refused.
BASE = [
    Item("numbers", attributes=dict.fromkeys(SPELT, 1)),
    Item("texts", attributes=dict.fromkeys(SPELT, "x")),
]


def shelf_of(items):
    return Shelf.bare(0, False).after(len(items), np.arange(len(items)), items)


def written(tree):
    match tree:
        case "not", part:
            return f"not ({written(part)})"
        case (("and" | "or") as joint, left, right):
            return f"({written(left)}) {joint} ({written(right)})"
        case "is true", name:
            return SPELT[name]
        case "under", name, other:
            return f"{SPELT[name]} < {SPELT[other]}"
        case "holds", name, value:
            return f"{json.dumps(value)} in {SPELT[name]}"
        case sign, name, value:
            return f"{SPELT[name]} {sign} {json.dumps(value)}"


def passes(tree, attributes):
    match tree:
        case "not", part:
            return not passes(part, attributes)
        case (("and" | "or") as joint, *parts):
            return (all if joint == "and" else any)(passes(part, attributes) for part in parts)
    sign, name, value = (*tree, None)[:3]
    if (held := attributes.get(name)) is None:
        return False
    if sign == "is true":
        return isinstance(held, int | float) and held != 0
    if sign == "under":
        return (
            all(isinstance(x, int | float) for x in (held, attributes.get(value)))
            and held < attributes[value]
        )
    held = held if isinstance(held, list) else [held]
    if sign in ORDERS:
        return any(isinstance(x, str) == isinstance(value, str) and ORDERS[sign](x, value) for x in held)
    return any(x in (value if isinstance(value, list) else [value]) for x in held) != (
        sign in ("!=", "not in")
    )


@settings(max_examples=300, deadline=None, derandomize=True)
@given(tree=TREES, edits=st.lists(st.tuples(EDITS, st.booleans()), max_size=8))
@example(tree=("not", ("is true", "a")), edits=[({3: ({}, False)}, True)])  # Position 2 is spare room.
@patch.object(columns, "BLOCK", 3)
@patch.object(shelves, "BLOCK", 3)
def test_a_filter_agrees_with_a_slow_reference_through_any_edits(tree, edits):
    items, shelf = dict(enumerate(BASE)), shelf_of(BASE)
    for changes, asked in edits:
        if asked:
            shelf.passing(written(tree))  # What is kept must not outlive the edit.
        new = {at: Item(str(at), deleted=deleted, attributes=own) for at, (own, deleted) in changes.items()}
        items |= new
        shelf = shelf.after(max(items) + 1, np.array([*new]), [*new.values()])
    held = {at: item.attributes for at, item in items.items() if not item.deleted}
    expected = [at in held and passes(tree, held[at]) for at in range(max(items) + 1)] + [passes(tree, {})]
    assert shelf.passing(written(tree)).tolist() == expected


def test_an_attribute_that_comes_or_goes_changes_what_a_name_means():
    shelf = shelf_of([Item("a", categories=("Tea",)), Item("b")])
    for attributes, expected in ({}, True), ({"category": "Cake"}, False), ({}, True):
        shelf = shelf.after(2, np.array([1]), [Item("b", attributes=attributes)])
        assert shelf.passing('category == "Tea"').tolist() == [expected, False, False]


WORDS = st.lists(
    st.sampled_from(["Lamp", "lamps", "candle", "candles", "candlestick", "Öl", "x-lamp"]), max_size=3
)
TOLD = st.dictionaries(st.integers(0, 7), st.tuples(WORDS, WORDS), min_size=1)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(edits=st.lists(TOLD, min_size=1, max_size=4))
@patch.object(columns, "BLOCK", 3)
@patch.object(shelves, "BLOCK", 3)
def test_words_are_found_through_any_edits(edits):
    texts, shelf = {}, Shelf.bare(8, False)
    for changes in edits:
        texts |= changes
        new = [Item(str(at), " ".join(a), description=" ".join(b)) for at, (a, b) in changes.items()]
        shelf = shelf.after(8, np.array([*changes]), new)
    for word, worths in {
        "lamp": {"Lamp": 1, "lamps": 1, "x-lamp": 1},
        "CANDLES": {"candle": 1, "candles": 1, "candlestick": 0.6},
        "ol": {"Öl": 1},
    }.items():
        held = np.zeros(8)
        for at, (title, description) in texts.items():
            found = [worths.get(w, 0) for w in title] + [0.75 * worths.get(w, 0) for w in description]
            held[at] = max(found, default=0)
        rarity = np.sqrt(np.log(1 + 8 / (1 + np.count_nonzero(held))))
        assert shelf.coverage(word) == pytest.approx(held * rarity, rel=1e-5)


PIECES = """a größe attributes category created_at true None and or not in is if else lambda
    ( ) [ ] { } , . : < <=
    == != = - ** ~ 1 1e999 2j 0x 1_ "x" b"x" f"{a}" "\\d" ' " # \\ ... := __import__ open""".split()  # noqa: SIM905


@settings(max_examples=1500, deadline=None, derandomize=True)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join))
@example("a == '\ud800'")
@example("a < '\\ud800'")
@example("a\0")
@example("a < " + "9" * 400)
@example("a < " + "9" * 5000)
@example("-" * 9000 + "a")
@example("(" * 4000 + "a" + ")" * 4000)
@example("a" + "+a" * 4000)
@example("not " * 2000 + "a")
@example("a" + "<a" * 4000)
def test_any_text_gives_a_mask_or_a_clear_refusal(text):
    try:
        mask = shelf_of(BASE).passing(text)
    except InputError as error:
        assert str(error).startswith("The filter fails at character ")
        assert len(str(error).encode()) < 600
    else:
        assert (mask.dtype, mask.shape) == (bool, (3,))


SHOP = [
    Item("1", categories=("Tea", "Gifts"), attributes={"price": 4, "brand": "Acme"}, created_at=1.7e9),
    Item("2", attributes={"price": 9, "brand": "Zed"}),
]


@pytest.mark.parametrize(
    "text",
    [
        "3 < price <= 4",
        "5 > price",
        '\n category == "Tea"\n',
        'item_id in ("1", "7")',
        'created_at > "2023-01-01"',
    ],
)
def test_ranges_and_an_items_own_fields(text):
    assert shelf_of(SHOP).passing(text).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price < 5 and prise > 1", r"character 15 .*Did you mean 'price'"),
        (' brand == "é" or colour', "character 18 .*no item has the attribute 'colour'"),
        ("price = 5", "character 7 .*cannot be read"),
        ("price <", "its end"),
        ('price < "5"', "Leave out the quotes"),
        ("brand == Acme", "in quotes"),
        ("brand", "holds text"),
        ("__import__('os').getpid()", "name is expected"),
        ("not " * 21 + "price", "nested more than 20"),
        (" or ".join(["price"] * 101), "over 100 comparisons"),
        ("price" + " " * 10_000, "over 10,000 characters"),
    ],
    ids=range(11),
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        shelf_of(SHOP).passing(text)


def test_only_so_many_masks_are_kept():
    shelf = shelf_of(SHOP)
    assert shelf.passing("price < 5") is shelf.passing("price < 5")
    for limit in range(2 * MOST_KEPT):
        shelf.passing(f"price < {limit}")
    assert len(shelf.kept) <= MOST_KEPT
