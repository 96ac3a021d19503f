from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.artifact import load
from ddcf_core.model.names import name_intents
from ddcf_core.model.tables import Model
from ddcf_core.records.items import Item
from training import sample


def names_of(items, channels=None):
    """Items are (intent, title, categories, attributes?), the most liked first. Their ids count from 100."""
    intents = [intent for intent, *_ in items]
    phi = np.eye(channels or max(intents) + 1, dtype=np.float32)[list(intents)]
    tables = SimpleNamespace(phi=phi, likes=np.arange(len(items), 0, -1, dtype=np.float32))
    model = Model(None, [], [str(100 + at) for at in range(len(items))], tables, [])
    described = [
        Item(item_id, title, tuple(categories), attributes=dict(*attributes))
        for item_id, (_, title, categories, *attributes) in zip(model.item_ids, items, strict=True)
    ]
    return name_intents(model, described.__getitem__)


def test_the_sample_gets_the_names_of_its_planted_themes(trained):
    with trained.store() as store:
        model = load(trained.settings.models / store.active_model())
        items = [store.item(item_id) for item_id in model.item_ids]
    names = name_intents(model, items.__getitem__)
    assert sorted(names) == sorted(sample.THEMES)


def test_a_category_that_all_intents_share_names_none():
    items = [(0, "Alien", ["Film", "Horror"]), (1, "Shane", ["Film", "Western"])] * 5
    assert names_of(items) == ["Horror", "Western"]


def test_a_rare_category_loses_to_a_common_one_despite_its_lift():
    items = [(0, "Rango", ["Musical"]), *[(0, "Shane", ["Western"])] * 4, *[(1, "Alien", ["Horror"])] * 5]
    assert names_of(items)[0] == "Western, like Shane"


def test_a_second_category_counts_unless_it_is_a_subdivision():
    crime = [(0, "Heat", ["Crime", "Heist"]), (0, "Clue", ["Crime"])]
    space = [(1, "Solaris", ["Sci-Fi"]), (1, "Alien", ["Horror", "Sci-Fi"]), (1, "Scream", ["Horror"])]
    assert names_of(crime + space) == ["Crime", "Sci-Fi & Horror"]


def test_a_subdivision_names_nothing_where_its_whole_does():
    mostly_heists = [(0, "Heat", ["Crime", "Heist"])] * 6 + [(0, "Clue", ["Crime"])] * 2
    others = [(1, "Shane", ["Western"])] * 5 + [(1, "Fargo", ["Western", "Crime"])] * 3
    assert names_of(mostly_heists + others) == ["Crime", "Western"]


def test_titles_tell_apart_intents_of_one_category():
    items = [(0, "Big Lebowski, The (1998)", ["Comedy"]), (1, "Duck Soup", ["Comedy"]), (2, "It", ["Horror"])]
    assert names_of(items) == ["Comedy, like The Big Lebowski", "Comedy, like Duck Soup", "Horror"]


def test_a_category_of_the_lesser_items_does_not_name_the_leading_ones():
    leading = [(0, "Matrix, The (1999)", ["Sci-Fi"]), (0, "Alien", ["Sci-Fi"]), (0, "Brazil", ["Sci-Fi"])]
    lesser = [(0, str(at), ["Comedy"] * (at % 3 > 0)) for at in range(27)]
    assert "Sci-Fi" in names_of(leading + lesser + [(1, "Shane", ["Western"])] * 9)[0]
    assert names_of(leading[:1] + lesser + [(1, "Shane", ["Western"])] * 9)[0] == "Like The Matrix"


def test_words_name_a_shop_without_categories():
    colours = ["RED", "BLUE", "PINK", "IVORY"]
    things = ["HOT WATER BOTTLE", "SET OF 3 METAL SIGNS", "THE BAG"]
    items = [(at, f"VINTAGE {colour} {thing}", []) for at, thing in enumerate(things) for colour in colours]
    assert names_of(items) == ["Hot Water Bottle", "Metal Signs", "Bag"]


def test_attributes_name_an_intent_but_price_and_stock_do_not():
    kinds = [{"brand": "Acme"}, {"gluten_free": True}, {"size": ["XL"]}, {"in_stock": True, "price": 3}]
    items = [(at, "It", [], attributes) for at, attributes in enumerate(kinds)] * 4
    assert names_of(items) == ["Acme", "Gluten free", "Size XL", "Like It"]


def test_long_titles_are_shortened():
    titles = ["Lord of the Rings: The Return of the King, The (2003)", "very " * 30, "長" * 99]
    assert names_of([(intent, title, []) for intent, title in enumerate(titles)]) == [
        "Like The Lord of the Rings",
        f"Like {' '.join(['very'] * 8)}…",
        f"Like {'長' * 40}…",
    ]


def test_ids_stand_in_only_where_there_is_no_title():
    items = [(0, "", []), (0, "", []), (1, "", []), (1, "Shane", []), (2, "", [])]
    assert names_of(items) == ["Like items 100 and 101", "Like Shane", "Like item 104"]


def test_a_large_catalogue_is_named_after_its_leaders():
    items = [(at % 50, f"Title {at}", [f"Shelf {at % 50 if at < 2000 else 0}"]) for at in range(100_000)]
    assert names_of(items) == [f"Shelf {intent}" for intent in range(50)]


TEXT = st.sampled_from(["", " ", "a", "A", "a (1)", "(1)", ": " * 30]) | st.text(max_size=90)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 4), TEXT, st.lists(TEXT, max_size=3)), min_size=1, max_size=20))
def test_every_intent_gets_a_distinct_short_name_even_without_items(items):
    names = names_of(items, channels=6)
    assert len({name.casefold() for name in names}) == 6
    assert all(name.strip() and len(name) <= 200 and "\n" not in name for name in names)
