import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ddcf_core.db import Rating
from tests.db.helpers import batch, standing

IDS = [
    "7",
    "007",
    "7.0",
    "NA",
    "a/b",
    "ü b",
    " x ",
    "9007199254740993",
    '"\\',
    "%s :x {y}",
    "😀" * 256,
    "null",
]


def test_ids_are_exact_text(store):
    expected = {(name, name): number / 10 for number, name in enumerate(IDS)}
    store.write([[Rating(*pair, value)] for pair, value in expected.items()])
    assert standing(store) == expected
    assert {name: user.history.item_ids for name, user in store.users(IDS).items()} == {n: [n] for n in IDS}
    assert store.revisions([*IDS, "stranger"])[1].keys() == set(IDS)
    assert store.import_data([batch(*[(*pair, value) for pair, value in expected.items()])]).known == 0
    assert standing(store) == expected


def test_one_commit_applies_writes_in_order_and_counts_for_each(store):
    first, second = Rating("u", "a", 5), Rating("u", "a", 3)
    bulk = [Rating("v", "a", 1, 20), Rating("v", "a", 2, 10), Rating("v", "b", 2)]
    assert store.write([[first], [first], bulk, [], [second]]) == [1, 0, 2, 0, 1]
    assert standing(store) == {("u", "a"): 3, ("v", "a"): 1, ("v", "b"): 2}


def test_a_replay_changes_nothing(store):
    write = [Rating("u", "a", 4.1), Rating("u", "b", 0, 100.25), Rating("u", "b", 2, 100.25)]
    store.write([write])
    before = store.revisions(["u"]), store.user_ratings("u", 10)
    assert store.write([write]) == [0]
    assert (store.revisions(["u"]), store.user_ratings("u", 10)) == before


def test_a_date_in_the_future_does_not_block_live_writes(store):
    future = Rating("u", "a", 1, time.time() + 3600)
    assert store.write([[future], [Rating("u", "a", 5)], [future]]) == [1, 1, 0]
    assert store.delete_rating("u", "a")
    assert store.write([[future], [Rating("u", "a", 4, time.time())]]) == [0, 1]


def test_pages_run_from_the_newest_rating(store):
    store.write([[Rating("u", str(number), 3, number + 0.5) for number in range(5)]])
    store.delete_rating("u", "3")
    assert store.user_ratings("u", 2, 1) == ([Rating("u", "2", 3, 2.5), Rating("u", "1", 3, 1.5)], 4)
    assert store.user_ratings("u", 2, 9) == ([], 4)


def test_users_are_listed_by_prefix_with_their_counts(store):
    store.write([[Rating("ab", "x", 1), Rating("ab", "y", 1), Rating("a", "x", 1), Rating("b", "x", 1)]])
    assert store.list_users(10, prefix="a") == [("a", 1, 0), ("ab", 2, 0)]
    assert store.list_users(1, 2) == [("b", 1, 0)]


def test_a_saved_mix_changes_the_revision(store):
    mix = [{"key": "k", "weight": 0.7}]
    assert not store.save_mix("u", None)
    assert store.save_mix("u", mix)
    saved = store.users(["u"])["u"]
    assert (saved.mix, saved.history.item_ids) == (mix, [])
    assert not store.save_mix("u", mix)
    assert store.save_mix("u", None)
    assert store.users(["u"])["u"].mix is None
    assert store.users(["u"])["u"].revision != saved.revision


def test_forgetting_leaves_no_trace_of_the_id(store, tmp_path):
    store.write([[Rating("ada@example.org", "a", 5), Rating("other", "a", 4)]])
    store.save_mix("ada@example.org", [1])
    assert store.forget("ada@example.org")
    assert not store.forget("ada@example.org")
    assert store.users(["ada@example.org"]) == {}
    assert standing(store) == {("other", "a"): 4}
    assert not any(b"ada@" in file.read_bytes() for file in tmp_path.glob("home/*"))


def test_training_gets_only_what_has_ratings(store):
    store.write(
        [[Rating("b", "y", 2.5, 7), Rating("a", "z", 0, 5), Rating("a", "y", 4, 6), Rating("c", "x", 1)]]
    )
    store.delete_rating("c", "x")
    table = store.load_log()
    assert (table.user_ids, table.item_ids) == (["a", "b"], ["y", "z"])
    columns = [table.users, table.items, table.amounts, table.lasts]
    assert [column.tolist() for column in columns] == [[0, 0, 1], [0, 1, 0], [4, 0, 2.5], [6, 5, 7]]
    assert [column.dtype for column in columns] == [np.int32, np.int32, np.float32, np.float64]


def test_threads_write_side_by_side(store):
    with ThreadPoolExecutor(8) as pool:
        changes = list(pool.map(lambda n: store.write([[Rating(str(n % 5), str(n // 5), 3)]]), range(80)))
    assert changes == [[1]] * 80
    assert len(store.load_log()) == 80
    assert len(store.items()[1]) == 16
