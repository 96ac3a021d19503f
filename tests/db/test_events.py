import time

import pytest

from ddcf_core.db import Rating, erasing
from ddcf_core.records.events import Event, Events
from tests.db.helpers import log_rows, standing, stored_events
from tests.db.test_event_reference import marks_of, told

DAY = 86_400


def test_an_event_with_neither_id_nor_time_is_always_new(store):
    view, named = Event("u", "a", "view"), Event("u", "a", "view", event_id="e")
    assert store.write([[view, view], [Rating("u", "a", 5)], [named, view], [named]]) == [2, 1, 2, 0]
    assert store.write([[view, named]]) == [1]
    events, total = store.user_events("u", 10)
    assert (len(events), total) == (5, 5)
    assert all(event.time == pytest.approx(time.time(), abs=600) for event in events)


def test_a_guest_makes_an_item_but_no_user(store):
    assert store.write([[Event(None, "a", "buy", 10, 2, "order")]]) == [1]
    assert (store.list_users(5), store.item("a").id) == ([], "a")


def test_pages_run_from_the_newest_event(store):
    events = [Event("u", str(n % 2), "buy", n + 0.5, 1.5, "order", f"e{n}", "list") for n in range(5)]
    store.write([events])
    assert store.user_events("u", 2, 1) == ([events[3], events[2]], 5)
    assert store.list_users(5) == [("u", 0, 5)]


def test_large_users_can_be_left_out(store):
    store.write([[Event("large", "a", "view")] * 3, [Rating("large", "a", 1), Rating("small", "a", 1)]])
    assert store.users(["large", "small"], most=3).keys() == {"small"}
    assert store.users(["large", "small"], most=4).keys() == {"large", "small"}


def test_merging_joins_ratings_events_and_the_mix_and_leaves_no_id(store, tmp_path):
    store.write(
        [
            [
                Rating("ann", "a", 1, 10),
                Rating("ann", "b", 1, 30),
                Rating("cookie", "a", 5, 20),
                Rating("cookie", "b", 5, 20),
            ]
        ]
    )
    visit = [Event("cookie", "a", "view", 10, event_id="e"), Event("cookie", "b", "view", 20)]
    store.write([visit, [Event("ann", "b", "view", 20)]])
    store.save_mix("cookie", [1])
    assert [store.merge_users("ann", other) for other in ("cookie", "cookie", "ann")] == [2, 0, 0]
    assert standing(store) == {("ann", "a"): 5, ("ann", "b"): 1}
    assert (store.list_users(5), store.users(["ann"])["ann"].mix) == ([("ann", 2, 2)], [1])
    assert store.write([visit, [Event("cookie", "b", "view", 21)]]) == [0, 1]


def test_forgetting_leaves_no_trace_of_events(store, tmp_path):
    events = [Event("ada@example.org", item, "buy", 10, 1, "order-of-ada@", f"ada@{item}") for item in "ab"]
    store.load_log()
    store.write([events])
    store.delete_events("ada@example.org", "a")
    assert store.forget("ada@example.org")
    assert not any(b"ada@" in file.read_bytes() for file in tmp_path.glob("home/*"))
    assert store.import_data([Events.of(events)]).forgotten == 2


def test_an_item_with_many_events_goes_in_many_turns(store, monkeypatch):
    monkeypatch.setattr(erasing, "CHUNK", 4)
    store.load_log()
    store.write(
        [[Event(user, item, "view", n + 1) for user in [*"uvw", None] for item in "ab" for n in range(7)]]
    )
    store.thin_out_item("a")
    assert sum(event.item_id == "a" for event in stored_events(store)) == 4
    assert store.delete_item("a")
    assert {event.item_id for event in stored_events(store)} == {"b"}
    assert (stored_events(store).total(), told(store)) == (28, marks_of(store))


def test_pruning_drops_old_dated_events_and_is_no_news(store, monkeypatch):
    monkeypatch.setattr(erasing, "CHUNK", 4)
    old = [Event(user, "a", "view", n + 1) for user in ["gone", "rater", "u", None] for n in range(5)]
    kept = [Event("u", "a", "view", 100), Event("u", "b", "own")]
    store.import_data([Events.of(old + kept)])
    store.write([[Rating("rater", "a", 3, 1)]])
    news, before = store.load_log().news, store.revisions(["u"])[1]
    assert [store.prune_events(100, dry_run) for dry_run in (True, False, False)] == [20, 20, 0]
    assert (set(stored_events(store)), store.list_users(5)) == (set(kept), [("rater", 1, 0), ("u", 0, 2)])
    assert (store.revisions(["u"])[1] != before, [*store.news(news)]) == (True, [])


def test_a_long_log_has_its_old_events_summed(store):
    times = [10, 20, DAY + 5, 2 * DAY, 3 * DAY]
    store.write([[Event(user, "a", "buy", time, 2) for user in ("u", None) for time in times]])
    log = store.load_log(recent=4)
    assert DAY + 5 < log.since <= 2 * DAY
    recent = [("a", "buy", 2, 1, time, time) for time in times[3:]]
    assert log_rows(log) == [
        (None, "a", "buy", 4, 2, 10, 20),
        (None, "a", "buy", 2, 1, DAY + 5, DAY + 5),
        *[(None, *row) for row in recent],
        ("u", "a", "buy", 6, 2, 10, DAY + 5),
        *[("u", *row) for row in recent],
    ]


def test_news_begins_with_the_first_training_and_goes_when_every_model_holds_it(store):
    store.write([[Event("u", "a", "view", 10)]])
    assert ([*store.news(0)], store.revisions([])[0].news) == ([], 0)
    store.add_model("old", 1, 1, {}, news=store.load_log().news)
    for second in range(20, 90):
        store.write([[Event("u", "a", "view", second)]])
    store.write([[Event("u", "a", "view", 15), Event("u", "a", "dislike", 99)]])
    rows, state = [*store.news(0)], store.revisions([])[0]
    assert (len(rows), state.news, state.latest) == (70, rows[-1][0], 89)
    assert sorted(zip(rows[0][1].times, rows[0][1].signs, strict=True)) == [(10, -1), (20, 1)]
    store.add_model("new", 1, 1, {}, news=rows[-3][0])
    store.prune_news()
    assert len([*store.news(0)]) == 70
    store.remove_models(["old"], print)
    store.prune_news()
    assert len([*store.news(0)]) == 2
