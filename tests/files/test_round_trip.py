"""Whole tables: many blocks, the sample, and export followed by import."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ddcf_core.db import Rating
from ddcf_core.items import ItemEdit
from ddcf_core.spreadsheet import escape, unescape
from harness.product import Deployment
from training import sample
from training.files import Files, logs

SEEDED = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
AWKWARD = ["007", "7", "NA", "1e5", "-1", "=1+1", "::", "user_id", "title", "[1]", "(no genres listed)"]
PIECES = st.sampled_from([*"'\",;|=@ \t\r\n\\#{\ufeff", *AWKWARD])
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0")
TEXT = st.lists(PIECES | CHARACTERS, min_size=1, max_size=4).map("".join)
RATINGS = st.builds(
    Rating, TEXT, TEXT, st.integers(-1000, 1000).map(lambda cents: cents / 100), st.floats(1e8, 2e9)
)
ITEMS = st.tuples(TEXT, TEXT | st.just(""), st.lists(TEXT, max_size=3, unique=True), st.booleans())


@SEEDED
@given(TEXT)
def test_escaped_text_is_no_formula_and_comes_back(text):
    assert escape(text)[0] not in "=+-@\t\r "
    assert unescape(escape(text).strip()) == text


def contents(deployment):
    with deployment.store() as store:
        ratings = {user: sorted(zip(*data.history[:3], strict=True)) for user, data in store.all_users()}
        return ratings, sorted(store.items()[1])


@settings(SEEDED, max_examples=30)
@given(st.lists(RATINGS, min_size=1, max_size=8), st.lists(ITEMS, max_size=5))
def test_export_then_import_gives_the_same_data(tmp_path_factory, ratings, items):
    folder = tmp_path_factory.mktemp("trip")
    source, target = Deployment(folder / "source"), Deployment(folder / "target")
    with source.store() as store:
        store.rate([ratings])
        for item, title, categories, hidden in items:
            store.edit_item(ItemEdit(item, title, tuple(categories), hidden))
    source.run("export", folder)
    target.run("import", folder / "ratings.csv", "--items", folder / "items.csv")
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
