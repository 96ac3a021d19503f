"""Trends, repeats, fatigue, dislikes, reasons and cursors, through the door."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.catalogue import Catalogue
from ddcf_core.errors import InputError
from ddcf_core.lists import cursors
from ddcf_core.ratings import History
from ddcf_core.recommender import Recommender
from ddcf_core.records.events import Activity, Event, Events, News
from ddcf_core.records.items import Item
from ddcf_core.records.times import DAY
from ddcf_core.signals.trends import Trends
from tests.support import shop
from tests.support.models import history_of, planted
from training.config import Config
from training.dataset import Dataset
from training.signals import Lesson, trends

LATEST_CRAZE = f"craze-{shop.DAYS // 4 - 1}"


@pytest.fixture
def door():
    return Recommender(Catalogue(shop.model()))


def did(*deeds):
    """Each deed is an item, a kind, and how many days before the log's end."""
    rows = [Event(None, item, kind, shop.END - days * DAY) for item, kind, days in deeds]
    return History((), (), activity=Activity.of(rows))


def ids(door, **options):
    return [item["item_id"] for item in door.recommend(**options)["items"]]


def tell(door, item, people):
    now = time.time()
    news = News([item] * people, np.full(people, now), np.full(people, np.nan), np.ones(people, int))
    door.catalogue.hear([(max(int(now * 1e6), door.catalogue.heard + 1), news)])


SHOPPER = [("grocery-0-1", "purchase", days) for days in (5, 15, 25)] + [("film-0-1", "purchase", 5)]


def test_an_old_export_ranks_as_on_its_last_day_and_one_live_event_changes_little(door):
    before = ids(door)
    assert before[0] == LATEST_CRAZE
    tell(door, "film-1-1", 1)
    assert ids(door)[0] == LATEST_CRAZE
    assert len({*before} & {*ids(door)}) >= 9


def test_one_person_cannot_launch_a_new_item_and_a_crowd_can(door):
    door.catalogue.apply(1, [Item("launch")])
    tell(door, "launch", 1)
    assert "launch" not in ids(door, n=3) + ids(door, n=3, history=did(*SHOPPER))
    tell(door, "launch", 40)
    assert ids(door)[0] == ids(door, history=did(*SHOPPER))[0] == "launch"


def test_a_rush_leads_everyones_list_and_its_intents(door):
    tell(door, "film-1-1", 100)
    intent = door.catalogue.intent(door.catalogue.position("film-1-1"))
    assert ids(door)[0] == ids(door, intent=intent)[0] == "film-1-1"
    assert "film-1-1" in ids(door, history=did(*SHOPPER))


def test_one_users_thousand_events_count_once(store):
    store.load_log()
    store.write([[Event("fan", "film-1-1", kind, time.time() - n) for n in range(500) for kind in "ab"]])
    catalogue = Catalogue.load(store, shop.model())
    grown = catalogue.scene.signal(Trends).counts[-1] - shop.model().scene.signal(Trends).counts[-1]
    assert grown.sum() == grown[catalogue.position("film-1-1")] == pytest.approx(1)


def test_trends_that_follow_the_news_are_those_that_training_would_find(store):
    model, rng = shop.model(), np.random.default_rng(0)
    store.import_data([Events.of(shop.events())])
    store.load_log()
    catalogue = Catalogue.load(store, model)
    for step in range(30):
        user, item = str(rng.integers(5)), str(rng.choice(["film-0-1", "grocery-0-1", "brand-new"]))
        kind, at = (
            str(rng.choice(["view", "purchase", "impression"])),
            shop.END + rng.integers(-5, step + 1) * 3600.0,
        )
        store.write([[Event(user, item, kind, at), Event(None, item, "view", at)]])
        if step % 10 == 5:
            store.forget(user) if step < 20 else store.delete_events(user, item)
        catalogue.apply(*store.items(catalogue.revision))
        catalogue.hear(store.news(catalogue.heard))
    dataset, clock = Dataset.of(store.load_log()), catalogue.scene.clock
    later = type(model)(model.manifest, [], dataset.item_ids, model.tables, [], dataset.outside_ids)
    learned = trends.learn(Lesson(later.with_scoring(clock=clock), dataset, None, Config(), None))
    positions = [catalogue.positions[item] for item in dataset.log.item_ids]
    for followed in (catalogue, Catalogue.load(store, model)):
        np.testing.assert_allclose(
            followed.scene.signal(Trends).counts[:, positions], learned.counts, atol=1e-4
        )


@pytest.mark.parametrize(
    ("repeats", "expected"),
    [
        ("auto", {"grocery-0-1"}),
        ("never", set()),
        ("allow", {"grocery-0-1", "film-0-1", "film-0-2"}),
        ("only", {"grocery-0-1", "film-0-1"}),
    ],
)
def test_groceries_come_back_and_films_do_not(door, repeats, expected):
    deeds = [*SHOPPER, ("film-0-2", "view", 3), ("grocery-0-2", "purchase", 9), ("grocery-0-2", "dislike", 8)]
    deeds += [("grocery-0-3", "purchase", 9), ("grocery-0-3", "return", 8), ("grocery-0-3", "view", 7)]
    listed = ids(door, history=did(*deeds), repeats=repeats, n=1000)
    assert {item for item, *_ in deeds} & {*listed} == expected
    assert (len(listed) == len(expected)) == (repeats == "only")


def test_a_returned_item_comes_back_once_it_is_bought_again(door):
    deeds = [("grocery-0-3", kind, days) for kind, days in [("purchase", 9), ("return", 8), ("purchase", 7)]]
    assert ids(door, history=did(*deeds), repeats="only") == ["grocery-0-3"]


@pytest.mark.parametrize("deeds", [[], SHOPPER])
def test_an_item_that_is_shown_and_not_taken_gives_way(door, deeds):
    first = ids(door, history=did(*deeds), repeats="never")[0]

    def place(times):
        shown = [(first, "impression", minute / 1440) for minute in range(times)]
        return ids(door, history=did(*deeds, *shown), repeats="never", n=1000).index(first)

    assert place(1) == 0 < place(20)


def test_each_signal_gives_its_reason(door):
    items = door.recommend(history=did(*SHOPPER), explain=True)["items"]
    reasons = {item["item_id"]: item["reason"] for item in items}
    assert reasons["grocery-0-1"] == {"signal": "repeats", "text": "you buy this often"}
    assert reasons[LATEST_CRAZE] == {"signal": "trends", "text": "trending"}
    named = [item for item in items if item["reason"]["text"].startswith("because you bought ")]
    assert named
    assert all(
        item["reason"]["text"].split()[-1] in [c["item_id"] for c in item["because"]] for item in named
    )


def test_the_lowest_rating_drives_an_items_nearest_away_and_is_never_a_reason():
    truth, model = planted()
    door, changes = Recommender(Catalogue(model)), []
    for history in (history_of(truth.ratings, user) for user in range(40)):
        before = ids(door, history=history)
        nearest = {*ids(door, similar_to=before[0])}
        hated = History([*history.item_ids, before[0]], [*history.values, 1], [*history.times, time.time()])
        after = door.recommend(history=hated, explain=True)["items"]
        assert before[0] not in [cause["item_id"] for item in after for cause in item["because"]]
        changes.append(len(nearest & {item["item_id"] for item in after}) - len(nearest & {*before}))
    assert np.mean(np.less(changes, 0)) > 0.8
    assert max(changes) <= 0


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    options=st.sampled_from([{}, {"diversity": 0.5}, {"weights": {0: 2, 1: 1}}, {"similar_to": "film-0-0"}]),
    n=st.integers(9, 80),
    moving=st.booleans(),
)
def test_cursor_pages_neither_repeat_nor_skip(options, n, moving):
    door, options = Recommender(Catalogue(shop.model())), options | {"history": did(*SHOPPER)}
    whole, pages, cursor = ids(door, n=1000, **options), [], None
    while cursor or not pages:
        page = door.recommend(n=n, cursor=cursor, **options)
        assert page["items"]
        pages, cursor = pages + [item["item_id"] for item in page["items"]], page["next"]
        if moving:
            tell(door, whole[-len(pages)], 60)
    assert sorted(pages) == sorted(whole)
    assert moving or pages == whole


def test_a_cursor_goes_on_from_an_offset_and_past_the_items_that_it_can_name(door, monkeypatch):
    monkeypatch.setattr(cursors, "MOST_NAMED", 12)
    page, whole = door.recommend(offset=5), ids(door, n=45)
    for first in (15, 25, 35):
        page = door.recommend(cursor=page["next"])
        assert [item["item_id"] for item in page["items"]] == whole[first : first + 10]


@pytest.mark.parametrize("cursor", ["x", "AAAA", "é", "A" * 16])
def test_a_damaged_cursor_is_refused(door, cursor):
    with pytest.raises(InputError, match="Send the `next`"):
        door.recommend(cursor=cursor)
