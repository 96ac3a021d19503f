import time

import pytest

from ddcf_core.db import Imported, Rating
from ddcf_core.errors import InputError
from ddcf_core.records.events import Event, Events
from ddcf_core.records.items import Item, ItemEdit
from tests.db.helpers import batch, standing, stored_events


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
    store.write([[Rating("u", "a", 1), Rating("u", "d", 1, 10)]])
    store.delete_rating("u", "b")
    store.delete_item("c")
    assert store.import_data([batch(*rows, ("u", "e", 3))]) == Imported(
        ratings=1, known=2, deleted=2, pairs=5
    )
    assert standing(store) == {("u", "a"): 1, ("u", "d"): 1, ("u", "e"): 3}
    assert store.item("c") is None


def test_a_changed_undated_value_is_new_but_the_old_file_stays_old(store):
    store.import_data([batch(("u", "a", 4))])
    store.write([[Rating("u", "a", 1)]])
    store.import_data([batch(("u", "a", 3))])
    assert standing(store) == {("u", "a"): 3}
    store.write([[Rating("u", "a", 2)]])
    store.import_data([batch(("u", "a", 4))])
    assert standing(store) == {("u", "a"): 2}


def test_live_writes_go_on_while_a_file_is_read_and_outrank_it(store):
    def reading():
        yield batch(("u", "a", 4))
        store.write([[Rating("u", "a", 1)]])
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
    assert store.write([[Rating("u", "b", 4, 10)], [Rating("u", "a", 5)]]) == [0, 1]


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


def test_a_deletion_stands_against_any_row_that_is_not_provably_newer(store):
    store.write([[Rating("u", "a", 4), Rating("u", "b", 4)], [Event("u", "c", "view")]])
    store.delete_rating("u", "a")
    store.delete_item("b")
    store.delete_events("u", "c")

    def rows(at):
        return [
            batch(("u", "a", 3, at), ("v", "b", 3, at)),
            Events.of([Event("u", item, "buy", at) for item in "bc"]),
        ]

    for at in (None, 1e9):
        assert store.import_data(rows(at)) == Imported(deleted=4, pairs=2)
    assert store.import_data(rows(time.time() + 1)) == Imported(ratings=2, events=2, pairs=2)


def test_the_range_for_new_ratings_follows_what_is_stored(store):
    def scale():
        return store.revisions([])[0].scale

    store.write([[Rating("u", "a", 3)]])
    assert scale() is None
    store.import_data([batch(*[("u", str(n), n % 5 + 1) for n in range(1000)], ("u", "stray", 55))])
    assert scale() == (1, 5)
    store.import_data([batch(*[("v", str(n), n % 10 + 1) for n in range(600)])], any_scale=True)
    assert scale() == (1, 10)
    store.import_data([batch(("w", "a", 0))], any_scale=True)
    assert scale() == (0, 10)
    store.add_model("model", 1, 1, {})
    assert scale() == (0, 10)
    store.undo_import()
    store.undo_import()
    assert scale() == (1, 5)


def test_a_second_import_gives_undated_rows_their_times(store):
    plays = [
        Event("u", "a", "play", 10),
        Event("u", "a", "play", 20),
        Event(None, "a", "play", 30, event_id="e"),
    ]
    store.import_data([Events.of([Event("v", "b", "own"), Event("v", "c", "own")])])
    store.import_data([batch(("u", "a", 4)), Events.of([play._replace(time=None) for play in plays])])
    plays.append(Event("v", "b", "own", 40))  # A part of another undated import is no proof of a repair.
    imported = store.import_data([batch(("u", "a", 4, 10)), Events.of(plays)])
    assert imported == Imported(ratings=1, events=4, pairs=1, retimed=2)
    assert store.user_ratings("u", 5)[0] == [Rating("u", "a", 4, 10)]
    assert set(stored_events(store)) == {*plays, Event("v", "b", "own"), Event("v", "c", "own")}


def everything(store):
    return standing(store), stored_events(store), [item for item in store.items()[1] if not item.deleted]


def test_a_dry_run_counts_and_stores_nothing(store):
    rows = [batch(("u", "a", 4)), Events.of([Event("u", "b", "view")])], [ItemEdit("c", "Cube")]
    counted = store.import_data(*rows, dry_run=True)
    assert (store.items(), store.list_users(5)) == ((0, []), [])
    assert counted == store.import_data(*rows) == Imported(ratings=1, events=1, items=1, pairs=1)


def test_undoing_goes_back_import_by_import_and_keeps_live_writes(store):
    store.import_data([batch(("u", "a", 4, 10), ("u", "b", 4, 10))], [ItemEdit("a", "Alien", ["Horror"])])
    store.write([[Rating("u", "b", 1)], [Event("w", "c", "view", 5)]])
    expected = everything(store)
    wrong = [batch(("u", "a", 2, 20), ("u", "b", 2), ("x", "y", 2)), Events.of([Event("z", "a", "view")])]
    store.import_data(
        wrong, [ItemEdit("a", "Oops"), ItemEdit("d", "New")], titles={"c": "C", "y": "Y"}, files=["f"]
    )
    store.import_data(wrong)
    assert store.undo_import().files == ["f"]
    assert everything(store) == expected
    assert [user for user, *_ in store.list_users(9)] == ["u", "w"]

    store.import_data(wrong)
    store.write([[Rating("x", "y", 5)]])
    store.forget("u")
    store.undo_import()
    store.undo_import()
    assert standing(store) == {("x", "y"): 5}
    with pytest.raises(InputError, match="no import to undo"):
        store.undo_import()


def test_replacing_takes_only_the_last_import_of_the_same_file(store):
    store.import_data([batch(("v", "b", 3))], files=["good.csv"])
    store.import_data([batch(("a", "u", 4))], files=["swapped.csv"])
    with pytest.raises(InputError, match=r"other files, swapped\.csv"):
        store.import_data([batch(("v", "b", 3))], files=["good.csv"], replace=True)
    assert (
        store.import_data([batch(("u", "a", 4))], files=["swapped.csv"], replace=True).replaced.ratings == 1
    )
    assert (standing(store), store.item("u")) == ({("v", "b"): 3, ("u", "a"): 4}, None)


def test_titles_from_event_files_replace_none(store):
    events = Events.of([Event("u", item, "buy") for item in "ab"])
    assert (
        store.import_data([events], [ItemEdit("a", "Alien")], titles={"a": "damaged", "b": "Brazil"}).items
        == 2
    )
    assert store.titles(["a", "b"]) == {"a": "Alien", "b": "Brazil"}


def test_an_item_row_that_only_gains_attributes_undoes_no_live_edit(store):
    rows = [ItemEdit("a", "Alien"), ItemEdit("b", "Brazil")]
    store.import_data(items=rows)
    store.edit_item(ItemEdit("a", "Alien (1979)"))
    store.delete_item("b")
    assert store.import_data(items=[row._replace(attributes={"price": 3}) for row in rows]).items == 1
    assert (store.item("a"), store.item("b")) == (Item("a", "Alien (1979)", attributes={"price": 3}), None)


def test_only_imports_after_a_trainings_read_are_new_to_it(store):
    store.import_data([batch(("u", "a", 4))])
    contents, heard = store.contents(), store.load_log().news
    assert (store.import_samples(heard, 1), store.contents()) == ([], contents)
    store.import_data([batch(("v", "a", 4))])
    assert [pairs for _, pairs in store.import_samples(heard, 1)] == [[("v", "a")]]
    assert store.contents() != contents
