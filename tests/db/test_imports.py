import time

import pytest

from ddcf_core.db import Imported, Rating
from ddcf_core.errors import InputError
from ddcf_core.items import Item, ItemEdit
from tests.db.helpers import batch, standing


def test_the_newest_row_of_a_pair_stands_across_batches(store):
    first = batch(("u", "a", 1, 20), ("u", "b", 1, 10), ("u", "c", 1), ("u", "c", 2))
    second = batch(("u", "a", 2, 10), ("u", "b", 4.1, 10))
    assert store.import_data([first, second]) == Imported(ratings=3, pairs=3)
    assert standing(store) == {("u", "a"): 1, ("u", "b"): 4.1, ("u", "c"): 2}
    before = store.revisions(["u"])
    assert store.import_data([first, second]) == Imported(known=3, pairs=3)
    assert store.revisions(["u"]) == before


def test_a_file_that_has_grown_undoes_no_live_write(store):
    rows = [("u", "a", 4), ("u", "b", 4), ("u", "c", 4), ("u", "d", 4, 10)]
    store.import_data([batch(*rows)])
    store.rate([[Rating("u", "a", 1), Rating("u", "d", 1, 10)]])
    store.delete_rating("u", "b")
    store.delete_item("c")
    assert store.import_data([batch(*rows, ("u", "e", 3))]) == Imported(
        ratings=1, known=2, deleted=2, pairs=5
    )
    assert standing(store) == {("u", "a"): 1, ("u", "d"): 1, ("u", "e"): 3}
    assert store.item("c") is None


def test_a_changed_undated_value_is_new_but_the_old_file_stays_old(store):
    store.import_data([batch(("u", "a", 4))])
    store.rate([[Rating("u", "a", 1)]])
    store.import_data([batch(("u", "a", 3))])
    assert standing(store) == {("u", "a"): 3}
    store.rate([[Rating("u", "a", 2)]])
    store.import_data([batch(("u", "a", 4))])
    assert standing(store) == {("u", "a"): 2}


def test_live_writes_go_on_while_a_file_is_read_and_outrank_it(store):
    def reading():
        yield batch(("u", "a", 4))
        store.rate([[Rating("u", "a", 1)]])
        yield batch(("u", "b", 4))

    store.import_data(reading())
    store.import_data([batch(("u", "a", 4))])
    assert standing(store) == {("u", "a"): 1, ("u", "b"): 4}


def test_a_failed_import_writes_nothing(store):
    def reading():
        yield batch(("u", "a", 4))
        raise InputError("line 2 is bad")

    with pytest.raises(InputError, match="line 2"):
        store.import_data(reading(), [ItemEdit("a", "Title")])
    assert (standing(store), store.items()) == ({}, (0, []))
    assert store.import_data([batch(("u", "a", 4))]) == Imported(ratings=1, pairs=1)


def test_a_forgotten_user_comes_back_only_with_later_ratings(store):
    rows = [("u", "a", 4), ("u", "b", 4, 10), ("u", "c", 4, time.time() + 100), ("v", "a", 4)]
    store.import_data([batch(*rows)])
    store.forget("u")
    assert store.import_data([batch(*rows)]) == Imported(known=1, forgotten=3, pairs=4)
    assert store.users(["u"]) == {}
    assert store.import_data([batch(*rows, ("u", "d", 2, time.time() + 200))]) == Imported(1, 1, 3, pairs=5)
    assert store.rate([[Rating("u", "b", 4, 10)], [Rating("u", "a", 5)]]) == [0, 1]


def spread(user, values):
    return [batch(*[(user, str(number), values[number % len(values)]) for number in range(60)])]


@pytest.mark.parametrize("values", [range(1, 11), [1], [20, 60, 100]])
def test_a_file_on_another_scale_is_refused(store, values):
    store.import_data(spread("u", [1, 2, 3, 4, 5]))
    with pytest.raises(InputError, match=r"stored ones from 1 to 5.*--any-scale"):
        store.import_data(spread("v", values))
    assert store.import_data(spread("w", [4, 5])).ratings == 60
    assert store.import_data(spread("v", values), any_scale=True).ratings == 60


def test_an_item_file_keeps_the_fields_it_lacks_and_later_edits(store):
    rows = [ItemEdit("a", "Alien", ("Horror",)), ItemEdit("b", "Brazil", ("Comedy",)), ItemEdit("c", "Cube")]
    store.edit_item(ItemEdit("a", hidden=True))
    assert store.import_data(items=rows) == Imported(items=3)
    store.edit_item(ItemEdit("b", title="Brazil (1985)"))
    store.delete_item("c")
    before = store.items()
    assert store.import_data(items=rows) == Imported()
    assert store.items() == before
    store.import_data(items=[ItemEdit("a", "Aliens")])
    assert store.item("a") == Item("a", "Aliens", ("Horror",), hidden=True)
