"""One history: ratings and events of a pair against a slow reading of the rules."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.records.clock import Clock
from ddcf_core.records.events import Event, Events, Log
from ddcf_core.records.histories import Verdict
from ddcf_core.records.interests import Bond, Contacts, Kind, interests_of, summed
from ddcf_core.records.scale import WEAKEST, Scale
from ddcf_core.records.times import DAY
from tests.support.models import table

KINDS = {"view": Kind(0.2), "purchase": Kind(0.6, gain=0.1, usual=2)}
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def folded(events, ratings=None):
    rows = [Event("0", str(item), kind, day * DAY, *rest) for item, kind, day, *rest in events]
    return interests_of(summed(Log.of(ratings, [Events.of(rows)])), Scale(1, 5, 4), KINDS)


def bond_of(kinds_and_days):
    def last(*kinds):
        return max((day for kind, day in kinds_and_days if kind in kinds), default=-1)

    if last("dislike") >= 0:
        return Bond.DISLIKED
    if last("return") >= max(last("purchase"), 0):
        return Bond.RETURNED
    return Bond.BOUGHT if last("purchase") >= 0 else Bond.TAKEN if last("view") >= 0 else Bond.SHOWN


@seeded
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3),
            st.sampled_from(["view", "purchase", "return", "dislike", "impression"]),
            st.integers(2, 12).map(lambda halves: halves / 2),
        ),
        min_size=1,
        unique=True,
    )
)
def test_each_pair_follows_the_rules(events):
    found = folded(events)
    contacts = Contacts(*found.contacts)
    for row, item in enumerate(sorted({item for item, *_ in events})):
        own = [(kind, day) for other, kind, day in events if other == item]
        bond = bond_of(own)
        assert contacts.bonds[row] == bond
        assert (found.verdicts[row] == Verdict.LIKED) == (bond in (Bond.TAKEN, Bond.BOUGHT))
        assert (found.strengths[row] > WEAKEST + 0.01) == (bond in (Bond.TAKEN, Bond.BOUGHT))
        assert (found.strengths[row] == 0) == (bond == Bond.SHOWN)
        if bond in (Bond.TAKEN, Bond.BOUGHT):
            days = [day for kind, day in own if kind == ("purchase" if bond == Bond.BOUGHT else "view")]
            assert contacts.days[row] == len({int(day) for day in days})
            assert (contacts.firsts[row], contacts.lasts[row]) == (min(days) * DAY, max(days) * DAY)


def test_kinds_add_up_and_quantities_are_damped():
    events = [(0, "view", 1), (1, "purchase", 1, 2), (2, "purchase", 1, 2), (2, "view", 2)]
    events += [(3, "purchase", 1, 4), (4, "purchase", 1, 16), (5, "purchase", 1, 1e6)]
    evidence = (folded(events).strengths - WEAKEST) / (1 - WEAKEST)
    assert evidence == pytest.approx([0.2, 0.6, 0.8, 0.7, 0.9, 0.9], abs=1e-5)


def test_a_rating_says_more_than_deeds_and_the_later_of_a_rating_and_a_dislike_stands():
    ratings = table([0] * 3, [0, 1, 2], [2, 5, 5], [5 * DAY] * 3)
    found = folded([(0, "purchase", 9), (1, "dislike", 1), (2, "dislike", 9)], ratings)
    assert found.strengths == pytest.approx([0.4, 1, WEAKEST])
    assert found.verdicts.tolist() == [Verdict.LOW, Verdict.LIKED, Verdict.REJECTED]


def test_only_showings_since_the_last_take_tire():
    shown = [(item, "impression", day) for item in range(3) for day in (2, 3, 4, 5)]
    found = folded([*shown, (1, "view", 1), (2, "view", 6)])
    assert Contacts(*found.contacts).shown.tolist() == [4, 4, 0]


@seeded
@given(st.lists(st.integers(0, 40), min_size=1, max_size=12), st.integers(0, 12))
def test_the_clock_skips_breaks_however_the_news_is_split(days, split):
    times = np.array(days, float) * DAY
    clock = Clock().after(times)
    assert Clock().after(times[:split]).after(times[split:]) == clock
    readings = np.maximum.accumulate([0, *days])
    steps = np.diff(readings) * (np.diff(readings) <= 2)
    assert clock.ages(readings * DAY) == pytest.approx([steps[at:].sum() for at in range(len(readings))])
