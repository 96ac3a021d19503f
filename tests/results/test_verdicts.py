"""The statistics, on simulated visitors and on any counts at all."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.experiments import Site, looks, trial
from ddcf_core.records.limits import MAX_ID
from ddcf_core.results.list_ids import LIFETIME, MAX_SCENARIO, Label, ListIds
from ddcf_core.results.verdicts import finding, rate

SEEDED = settings(max_examples=200, deadline=None, derandomize=True, database=None)
HISTOGRAMS = st.dictionaries(st.integers(0, 10**6) | st.integers(0, 3), st.integers(1, 10**6), max_size=5)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_equal_arms_rarely_name_a_winner_however_often_one_looks(share):
    trials = [trial(Site(4000, share), 0, np.random.default_rng(run)) for run in range(100)]
    assert sum(bool(each.winner) for each in trials) <= 5


@pytest.mark.parametrize(("lift", "winner"), [(0.1, "test"), (-0.1, "control")])
def test_a_true_lift_is_found_and_covered(lift, winner):
    found = trial(Site(150_000, 0.5), lift, np.random.default_rng(0))
    assert (found.winner, found.covered) == (winner, True)


def test_the_users_that_it_asks_for_are_enough():
    *_, early = looks(Site(5000, 0.5), 0, np.random.default_rng(0))
    more = int(early["verdict"].removeprefix("too early: about ").split()[0].replace(",", ""))
    *_, later = looks(
        Site(5000 + more * 5000 // sum(a["users"] for a in early["arms"].values()), 0.5),
        0,
        np.random.default_rng(1),
    )
    assert later["lift"]["high"] - later["lift"]["low"] == pytest.approx(0.2, rel=0.25)


def test_one_crawler_neither_wins_nor_hides_a_lift():
    usual, better, crawler = [(0, 9000), (1, 1000)], [(0, 8700), (1, 1300)], [(100_000, 1)]
    assert finding(usual, usual + crawler, 0.5)["winner"] is None
    assert finding(usual + crawler, better, 0.5)["winner"] == "test"


def test_an_arm_without_any_event_loses():
    assert finding([(0, 500), (1, 500)], [(0, 1000)], 0.5)["winner"] == "control"
    assert finding([(0, 1000)], [(0, 500), (1, 500)], 0.5)["winner"] == "test"


def test_a_large_experiment_may_end_in_a_tie():
    arm = [(0, 900_000), (1, 100_000)]
    assert finding(arm, arm, 0.5)["verdict"].startswith("no difference that matters")


@SEEDED
@given(HISTOGRAMS, HISTOGRAMS, st.floats(1e-6, 1 - 1e-6), st.booleans())
def test_any_counts_give_a_finding(control, test, share, ended):
    found = finding([*control.items()], [*test.items()], share, ended)
    json.dumps(found, allow_nan=False)
    if lift := found["lift"]:
        assert -1 <= lift["low"] <= lift["value"] + 1e-6
        assert lift["high"] is None or lift["value"] <= lift["high"] + 1e-6


def test_a_rates_interval_covers_the_truth():
    found = [rate(events, 400) for events in np.random.default_rng(0).poisson(20, 2000).tolist()]
    assert 0.93 < np.mean([each["low"] <= 0.05 <= each["high"] for each in found]) < 0.97


@SEEDED
@given(
    st.text(max_size=MAX_SCENARIO).filter(lambda t: t.isprintable() and len(t.encode()) <= MAX_SCENARIO),
    st.data(),
)
def test_a_list_id_is_read_only_as_it_was_written(scenario, data):
    ids, label = (
        ListIds("secret"),
        Label(20_000, scenario, "weighted_average", "20270104-103407-9639", "control", 2**52),
    )
    written = ids.write(label, 2**49, 2**63 - 1)
    assert len(written) <= MAX_ID
    assert ids.read(written, 20_000 + LIFETIME) == (label, 2**63 - 1)
    at = data.draw(st.integers(0, len(written) - 1))
    for spoilt in (written[:at], written[:at] + "~" + written[at + 1 :]):
        assert ids.read(spoilt, 20_000) is None
    assert ids.read(written, 20_001 + LIFETIME) is ListIds("another").read(written, 20_000) is None
