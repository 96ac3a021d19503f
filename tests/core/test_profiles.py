import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.profiles import Profile, fold_in, intents_of
from ddcf_core.ratings import History
from ddcf_core.records.histories import Histories
from ddcf_core.records.scale import Scale
from tests.support.models import history_of, planted, scores

ratings = st.dictionaries(st.integers(1, 330).map(str), st.tuples(st.integers(1, 5), st.integers(0, 3)))


def as_history(rated):
    return History([*rated], [value for value, _ in rated.values()], [time for _, time in rated.values()])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(ratings, min_size=1, max_size=4))
def test_a_profile_depends_on_neither_batch_nor_order_nor_the_cache(batch):
    model = planted()[1].with_scoring(half_life=2.0)
    for rated, profile in zip(batch, fold_in(model, [*map(as_history, batch)]), strict=True):
        [alone] = fold_in(model, [as_history(dict(reversed(rated.items())))])
        cached = Profile.from_bytes(profile.blob)
        assert {model.item_ids[item] for item in cached.items} | {*cached.outside} == {*rated}
        assert cached.intents == profile.intents
        np.testing.assert_allclose(scores(model, [cached]), scores(model, [alone]), atol=1e-3)


def test_gamma_comes_from_the_table_only_while_the_ratings_are_the_trained_ones():
    truth, model = planted()
    history = history_of(truth.ratings, 0)
    least = int(model.tables.gamma[0].argmin())
    marked = model.with_tables(gamma=np.eye(model.channels, dtype=np.float32)[[least] * len(model.user_ids)])
    others = [
        history._replace(user_id=None),
        history._replace(user_id="someone new"),
        history._replace(values=[6 - value for value in history.values]),
        History(history.item_ids[1:], history.values[1:], history.times[1:], history.user_id),
    ]
    leading = [profile.intents[0][0] for profile in fold_in(marked, [history, *others])]
    assert leading[0] == least
    assert least not in leading[1:]


def test_the_table_holds_what_folding_in_gives():
    truth, model = planted()
    folded = intents_of(model, history_of(truth.ratings, 3)._replace(user_id=None))
    assert [weight for _, weight, _ in sorted(folded)] == pytest.approx(
        model.tables.gamma[model.user_index[truth.ratings.user_ids[3]]], abs=1e-5
    )


def test_gamma_follows_recent_ratings():
    model = planted()[1].with_scoring(half_life=2.0)
    ids = [model.item_ids[item] for channel in (0, 1) for item in model.members[channel][:8]]
    for times, latest in ((range(16), 1), (range(16, 0, -1), 0)):
        intent, _, behind = intents_of(model, History(ids, [4] * 16, list(times)))[0]
        assert intent == latest
        assert set(behind) == set(ids[8 * latest : 8 * latest + 8])


def test_equal_times_are_the_same_as_none():
    model = planted()[1].with_scoring(half_life=2.0)
    histories = [
        History(["1", "2", "3"], [5, 1, 4], times) for times in (None, [model.scoring.clock.now + 1] * 3)
    ]
    np.testing.assert_allclose(*scores(model, fold_in(model, histories)), atol=1e-5)


def test_ago_counts_strictly_later_ratings():
    users, items = np.array([2, 0, 0, 0, 0]), np.arange(5)
    histories = Histories.of(3, users, items, np.ones(5, np.float32), np.array([1.0, 5, 9, 9, 2]))
    assert histories.lengths.tolist() == [4, 0, 1]
    assert histories.items.tolist() == [2, 3, 1, 4, 0]
    assert histories.ago.tolist() == [0, 0, 2, 3, 0]
    assert histories.where(histories.ago > 0).ago.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 2, 3, 4, 5] * 400 + [55], (1, 5, 4)),
        ([0, 5, 10], (0, 10, 7.5)),
        ([-10, 0, 10], (-10, 10, 5)),
        ([1, 1], (1, 1, 1)),
        ([1] * 60 + [3] * 39 + [900], (1, 900, 3)),
        ([0] * 98 + [1] * 2, (0, 1, 0.75)),
    ],
)
def test_the_scale_is_read_off_the_ratings(values, scale):
    found = Scale.of(np.array(values, np.float32))
    assert found == scale
    strengths = found.strength(np.array(values))
    assert strengths.min() > 0
    assert strengths.max() == 1


def test_new_ratings_may_fill_a_customary_scale_and_counts_may_grow():
    assert Scale.of(np.array([2, 3, 4, 5], np.float32)).accepted == (1, 5)
    low, high = Scale.of(np.array([1] * 60 + [3] * 39 + [90], np.float32)).accepted
    assert low == 0
    assert high > 1_000_000
