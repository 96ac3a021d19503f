"""Whole tables: many blocks, the sample, and export followed by import."""

from collections import Counter

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ddcf_core.db import Rating
from ddcf_core.records.events import Event
from ddcf_core.records.items import ItemEdit
from ddcf_core.records.spreadsheet import attribute_column, attribute_values, escape, unescape
from harness.product import Deployment
from training import sample
from training.files import Files, logs

SEEDED = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
AWKWARD = ["007", "7", "NA", "1e5", "-1", "=1+1", "::", "user_id", "title", "[1]", "(no genres listed)"]
AWKWARD += ["7.0", "NULL", "\\N", "9.7E+12", "true", "4,5", "a|b"]
PIECES = st.sampled_from([*"'\",;|=@ \t\r\n\\#{\ufeff", *AWKWARD])
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0")
TEXT = st.lists(PIECES | CHARACTERS, min_size=1, max_size=4).map("".join)
TIMES = st.integers(10**11, 17 * 10**11).map(lambda milliseconds: milliseconds / 1000)
RATINGS = st.builds(Rating, TEXT, TEXT, st.integers(-1000, 1000).map(lambda cents: cents / 100), TIMES)
KINDS, QUANTITIES = (
    st.sampled_from(["view", "return", "refund", "=1", "null"]),
    st.sampled_from([1, 1.25, 1e-5]),
)
EVENTS = st.builds(
    Event, st.none() | TEXT, TEXT, KINDS, TIMES, QUANTITIES, st.none() | TEXT, st.none() | TEXT, st.none()
)
VALUES = (
    TEXT | st.integers(-(2**62), 2**62) | st.floats(-1e30, 1e30) | st.booleans() | st.lists(TEXT, max_size=3)
)
ATTRIBUTES = st.dictionaries(
    TEXT | st.sampled_from(["sku", "genres", "overview", "In stock?"]), VALUES, max_size=3
)
WORDS = TEXT | st.just("")
ITEMS = st.builds(
    ItemEdit,
    TEXT,
    WORDS,
    st.lists(TEXT, max_size=3, unique=True),
    st.booleans(),
    WORDS,
    ATTRIBUTES,
    st.none() | TIMES,
)


@SEEDED
@given(TEXT, st.booleans())
def test_escaped_text_is_no_formula_and_comes_back(text, is_id):
    assert escape(text, is_id)[0] not in "=+-@\t\r "
    assert unescape(escape(text, is_id).strip()) == text


@SEEDED
@given(st.lists(VALUES | st.none() | st.just(""), min_size=1, max_size=4))
def test_a_column_of_attributes_comes_back(values):
    _, cells = attribute_column("size", values)
    assert repr(attribute_values([unescape(cell.strip()) for cell in cells])) == repr(values)


def contents(deployment):
    with deployment.store() as store:
        ratings = {user: sorted(zip(*data.history[:3], strict=True)) for user, data in store.all_users()}
        events = Counter(event for part in store.all_events() for event in part)
        return ratings, events, sorted(store.items()[1])


@settings(SEEDED, max_examples=30, phases=[Phase.generate])
@given(st.lists(RATINGS, min_size=1, max_size=8), st.lists(EVENTS, max_size=8), st.lists(ITEMS, max_size=5))
def test_export_then_import_gives_the_same_data(tmp_path_factory, ratings, events, items):
    folder = tmp_path_factory.mktemp("trip")
    source, target = Deployment(folder / "source"), Deployment(folder / "target")
    with source.store() as store:
        store.write([ratings, *[[event] for event in events]])
        store.edit_items(items)
    source.run("export", folder / "out")
    target.run("import", folder / "out")
    assert contents(target) == contents(source)


def test_the_sample_reads_back_as_it_was_generated(sample_files):
    expected, ratings = sample.generate(), next(Files(sample_files[:1]).batches())
    assert [row[:3] for row in Files([], sample_files[1:]).items()] == expected.items
    assert len({title for _, title, _ in expected.items}) == len(expected.items)
    assert np.array_equal(np.array(ratings.item_ids, int)[ratings.items], expected.ratings.items + 1)
    assert np.array_equal(ratings.values, expected.ratings.values)
    assert np.array_equal(ratings.times, expected.ratings.times)


def test_the_newest_rating_of_a_pair_stands_across_blocks(files, monkeypatch):
    monkeypatch.setattr(logs, "BATCH_ROWS", 7)
    rng = np.random.default_rng(0)
    rows = [(f"u{rng.integers(9)}", f"i{rng.integers(9)}", value, rng.integers(1, 4)) for value in range(200)]
    newest = {(user, item): value for user, item, value, _ in sorted(rows, key=lambda row: row[3])}
    path = files.write("user,item,rating,time\n" + "\n".join(",".join(map(str, row)) for row in rows))
    ratings = Files([path]).log()
    pairs = zip(
        np.array(ratings.user_ids)[ratings.users], np.array(ratings.item_ids)[ratings.items], strict=True
    )
    assert dict(zip(pairs, ratings.amounts, strict=True)) == newest
