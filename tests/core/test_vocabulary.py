"""Packed ids against a list and a dict."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core import vocabulary
from ddcf_core.vocabulary import joined, positions_of


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    every=st.lists(st.text(max_size=20), unique=True, max_size=30),
    steps=st.lists(st.integers(0, 6), max_size=8),
)
@patch.multiple(vocabulary, MANY=5, PART=4, BUCKETS=3)
def test_ids_that_grow_behave_as_a_list_and_a_dict_and_leave_the_earlier_ones_alone(every, steps):
    stages = [([], {}, 0)]
    for step in steps:
        ids, positions, count = stages[-1]
        ids = joined(ids, every[count : count + step])
        stages.append((ids, positions_of(ids, positions), min(count + step, len(every))))
    for ids, positions, count in stages:
        expected = every[:count]
        assert [*ids] == [ids[at] for at in range(-count, 0)] == expected
        assert (ids[1:-1], len(ids)) == (expected[1:-1], count)
        assert positions == {each: at for at, each in enumerate(expected)}
        assert [positions.get(each, -1) for each in every[count:]] == [-1] * (len(every) - count)
        with pytest.raises(IndexError):
            ids[count]
