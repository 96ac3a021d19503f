"""What is taken together, on baskets whose pairs are planted."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.artifact import load, publish
from ddcf_core.catalogue import Catalogue
from ddcf_core.records.events import Event
from ddcf_core.records.items import Item
from ddcf_core.records.times import DAY
from ddcf_core.signals.together import companions
from harness.baskets import taken_with
from tests.support import shop
from tests.support.models import QUICK, train_model
from training.config import Config
from training.dataset import Dataset
from training.signals import together

KINDS = 30


def events(orders=True, times=True):
    """A torch goes with its battery, and everything with the bag. Only guests buy the last kind."""
    rng, rows = np.random.default_rng(0), []
    for order in range(1200):
        kind = order % KINDS
        user = None if kind == KINDS - 1 else str(rng.integers(150))
        items = [f"torch-{kind}", f"battery-{kind}", f"torch-{rng.integers(KINDS - 1)}", "bag"]
        items += [f"junk-{order}"] * (order % 7 == 0)
        time = shop.START + order * 7200 if times else 0
        rows += [
            Event(user, item, "purchase", time, order_id=str(order) if orders else None) for item in items
        ]
    return rows


def model_of(rows):
    return train_model(shop.log_of(rows), Config(**QUICK, replay=False))


@pytest.fixture(scope="module")
def model():
    return model_of(events())


def best(model, *basket, n=1):
    places, ids = [model.positions[item] for item in basket], [*model.item_ids, *model.outside_ids]
    scores = taken_with(model.scene, places)
    scores[places] = -np.inf
    return [ids[item] for item in np.argsort(-scores)[:n]]


def relearned(model, rows):
    dataset = Dataset.of(shop.log_of(events()))
    log = dataset.placed(shop.log_of(rows))
    return replace(model, together=together.learn(replace(dataset, log=log)))


def test_a_companion_beats_the_best_seller_and_chance_meetings(model, tmp_path):
    model = load(publish(model, tmp_path))
    assert [best(model, f"torch-{kind}") for kind in range(KINDS)] == [[f"battery-{k}"] for k in range(KINDS)]
    assert not any("junk" in item for kind in range(KINDS - 1) for item in best(model, f"torch-{kind}", n=5))


def test_a_basket_is_completed_for_each_item_and_says_for_which(model):
    listed = sorted(best(model, "torch-3", "torch-8", "bag", n=2))
    assert listed == ["battery-3", "battery-8"]
    basket = [model.positions[item] for item in ("torch-3", "torch-8", "bag")]
    assert companions(model.scene, basket, [model.positions[item] for item in listed]) == basket[:2]


def test_visits_stand_in_for_orders_and_orders_need_no_times(model):
    for rows in (events(orders=False), events(times=False)):
        assert best(relearned(model, rows), "torch-4") == ["battery-4"]


def test_items_too_rare_to_be_solved_have_links_both_ways(model, monkeypatch):
    monkeypatch.setattr(together, "MOST_SOLVED", KINDS)
    monkeypatch.setattr(together, "BLOCK", 10)
    partly = relearned(model, events())
    assert [best(partly, f"torch-{kind}") for kind in range(KINDS)] == [
        [f"battery-{k}"] for k in range(KINDS)
    ]
    assert "torch-4" in best(partly, "battery-4", n=2)


def test_without_orders_or_times_whole_histories_stand_in():
    model = model_of(events(orders=False, times=False))
    assert model.together is None
    assert best(model, "battery-4") == ["torch-4"]


def test_a_few_baskets_do_not_displace_the_histories(model):
    alone = [event._replace(order_id=None, time=number * DAY) for number, event in enumerate(events())]
    assert relearned(model, alone + events()[:40]).together is None


def test_a_new_item_gets_a_whole_list(model):
    catalogue = Catalogue(model)
    catalogue.apply(1, [Item("new")])
    scores = taken_with(catalogue.scene, [catalogue.positions["new"]])
    assert scores.shape == (model.size + 1,) and np.isfinite(scores).all()
    assert scores[model.positions["bag"]] > scores[model.positions["junk-7"]]
    assert companions(catalogue.scene, [model.size], [0]) == [None]


LINES = st.tuples(
    st.sampled_from([None, "u", "v"]),
    st.sampled_from("abcde"),
    st.sampled_from(["purchase", "return"]),
    st.sampled_from([0, DAY]),
    st.just(1),
    st.sampled_from([None, "1", "2"]),
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(LINES, max_size=40))
def test_an_order_is_what_one_buyer_took_under_one_id_on_one_day(lines):
    rows = [Event("w", "a", "view", 0), *(Event(*line) for line in lines)]
    dataset, expected = replace(Dataset.of(shop.log_of(rows[:1])), log=shop.log_of(rows)), {}
    for user, item, kind, time, _, order in lines:
        if order and kind == "purchase":
            expected.setdefault((user, order, time), set()).add(item)
    found = [
        [dataset.log.item_ids[at] for at in row.nonzero()[0]]
        for row in together.baskets_of(dataset).toarray()
    ]
    assert sorted(found) == sorted(sorted(items) for items in expected.values() if len(items) > 1)
    assert (together.learn(dataset) is None) == (not found)
