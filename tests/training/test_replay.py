"""Learning from events, and the replay that fits and judges the blend."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from ddcf_core.artifact import arrays
from ddcf_core.records.events import Event
from ddcf_core.records.times import DAY
from ddcf_core.signals.trends import Trends
from tests.support import shop
from tests.support.models import QUICK, as_log, planted, train_model, undated
from training.config import Config
from training.dataset import Dataset
from training.evaluation.judging import ALL, NEW
from training.evaluation.replay import Replay, cut_of
from training.evaluation.report import replayed, report
from training.kinds import weighed


@pytest.mark.parametrize(("telling", "noise"), [("purchase", "view"), ("view", "purchase")])
def test_a_kinds_worth_comes_from_the_data_and_not_its_name(telling, noise):
    rows = [event._replace(kind=telling if event.kind == "purchase" else noise) for event in shop.events()]
    kinds = weighed(shop.log_of(rows), Config()).kinds
    assert kinds[telling].weight > 3 * kinds[noise].weight > 0


def test_a_visit_knows_all_that_came_before_it_and_nothing_after():
    rows, log = shop.events(), shop.log_of(shop.events())
    cut = cut_of(log)
    past = log.take(log.lasts < cut)
    model = train_model(past, Config(**QUICK, replay=False))
    replay, ids = Replay.of(log, cut, Dataset.of(past)), [*model.item_ids, *model.outside_ids]
    assert cut % DAY == 0
    for start, visit in [*zip(replay.starts, replay.walk(model), strict=True)][::20]:
        user = next(event.user_id for event in rows if event.time == start)
        earlier = {(event.user_id, event.item_id) for event in rows if event.time < start}
        assert {ids[item] for item in visit.profile.contacts[0]} == {i for u, i in earlier if u == user}
        assert {ids[item] for item in visit.wanted} == {e.item_id for e in rows if e.time == start}
        assert visit.scene.signal(Trends).counts[-1].sum() == pytest.approx(len(earlier))


def test_the_blend_beats_each_simple_method_and_the_report_says_what_carries_it():
    found, printed = shop.model().manifest.metrics["replay"], report(shop.model())
    for mode, rivals in {
        NEW: ["trending", "faded ease"],
        ALL: ["trending", "faded ease", "buy again"],
    }.items():
        assert found[mode]["ndcg"]["ddcf"] > max(found[mode]["ndcg"][rival] for rival in rivals)
    carried = [line for line in printed.splitlines() if "carried by" in line]
    assert "trends" in carried[0]
    assert "repeats" in carried[1]
    assert printed.index("'purchase'") < printed.index("'view'")


@pytest.mark.parametrize(("ours", "words"), [(0.201, "trending, is as good"), (0.1, "50% behind")])
def test_the_report_admits_a_simple_method_that_is_as_good(ours, words):
    ndcg = {"ddcf": ours, "trending": 0.2, "faded ease": 0.1}
    assert words in " ".join(replayed({NEW: {"visits": 500, "ndcg": ndcg}}))


def test_the_order_of_rows_changes_no_model():
    rows = [*shop.events()]
    np.random.default_rng(0).shuffle(rows)
    other = train_model(shop.log_of(rows), Config(**QUICK))
    assert (other.scoring, other.manifest.metrics) == (shop.model().scoring, shop.model().manifest.metrics)
    for (name, ours), (_, theirs) in zip(arrays(other), arrays(shop.model()), strict=True):
        np.testing.assert_array_equal(ours, theirs, name)


def test_useless_times_give_no_replay():
    ratings = planted()[0].ratings
    two_imports = replace(ratings, times=1e9 + DAY * (np.arange(len(ratings)) % 20 == 0))
    assert cut_of(as_log(ratings))
    assert cut_of(as_log(undated(ratings))) is cut_of(as_log(two_imports)) is None


def test_guests_and_impressions_make_no_histories():
    extra = [
        Event(None, "guests-only", "view", shop.END),
        Event("idle", "shown-only", "impression", shop.END),
    ]
    dataset = Dataset.of(shop.log_of([*shop.events(), *extra]))
    assert sorted(dataset.outside_ids) == ["guests-only", "shown-only"]
    assert dataset.histories.lengths[dataset.user_ids.index("idle")] == 0


def test_the_command_replays_a_file_and_stores_nothing(ddcf, tmp_path):
    for name, columns in (("timed.csv", 4), ("undated.csv", 3)):
        with (tmp_path / name).open("w", newline="") as file:
            rows = [("user_id", "item_id", "kind", "timestamp"), *shop.events()]
            csv.writer(file).writerows(row[:columns] for row in rows)
    (tmp_path / "quick.toml").write_text("epochs = 3\nintent_epochs = 3")
    printed = ddcf.run(
        "evaluate", tmp_path / "timed.csv", "--replay", "--json", "--config", tmp_path / "quick.toml"
    )
    ndcg = json.loads(printed)["replay"][ALL]["ndcg"]
    assert ndcg["ddcf"] > ndcg["buy again"] > ndcg["faded ease"]
    assert "A replay needs times" in ddcf.attempt("evaluate", tmp_path / "undated.csv", "--replay").output
    assert not ddcf.home.exists()
