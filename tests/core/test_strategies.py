import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.errors import InputError
from ddcf_core.lists.query import Query
from ddcf_core.lists.reasons import reasons
from ddcf_core.lists.steering import check_weights
from ddcf_core.profiles import fold_in
from ddcf_core.ratings import History
from ddcf_core.scores.orders import best
from ddcf_core.strategies import recommend
from tests.support.models import history_of, planted, scores

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def profile_of(user):
    truth, model = planted()
    return fold_in(model, [history_of(truth.ratings, user)])[0]


def listed(**query):
    return recommend(planted()[1], [Query(**query)])[0].items


@seeded
@given(st.integers(0, 600), st.integers(0, 700), st.integers(0, 9))
def test_best_is_a_stable_sort_of_the_eligible(size, count, seed):
    rng = np.random.default_rng(seed)
    scores, eligible = rng.integers(20, size=size).astype(np.float32), rng.random(size) < 0.8
    expected = sorted(np.flatnonzero(eligible), key=lambda item: -scores[item])[:count]
    assert best(scores, eligible, count).tolist() == expected


@seeded
@given(
    user=st.none() | st.integers(0, 20),
    kind=st.one_of(
        st.fixed_dictionaries({}, optional={"similar_to": st.integers(0, 300), "diversity": st.floats(0, 1)}),
        st.fixed_dictionaries(
            {"weights": st.dictionaries(st.integers(0, 7), st.floats(0.01, 9), min_size=1)}
        ),
    ),
    share=st.floats(0, 1),
    page=st.integers(7, 250),
)
def test_pages_hold_each_eligible_item_once(user, kind, share, page):
    model = planted()[1]
    profile = None if user is None else profile_of(user)
    allowed = np.random.default_rng(page).random(len(model.item_ids) + 15) < share
    if "weights" in kind:
        kind = {"weights": check_weights(model, kind["weights"])}
    query = {"profile": profile, "allowed": allowed, "excluded": [3, 330], **kind}
    query["scene"] = model.scene.met(len(allowed), {})
    pages = [item for offset in range(0, 400, page) for item in listed(n=page, offset=offset, **query)]
    unwanted = {3, 330, kind.get("similar_to"), *(profile.items if profile else ())}
    assert sorted(pages) == [item for item in np.flatnonzero(allowed) if item not in unwanted]
    assert pages == listed(n=1000, **query)


def test_a_batch_gives_what_its_queries_give_alone():
    model, profile = planted()[1], profile_of(1)
    queries = [
        Query(profile, {2: 0.6, 5: 0.4}),
        Query(),
        Query(profile_of(2)),
        Query(profile, similar_to=7),
        Query(profile_of(3), {4: 1.0}),
    ]
    together = recommend(model, queries)
    assert [found.strategy for found in together] == [
        "intent_mix",
        "popular",
        "weighted_average",
        "similar",
        "single_intent",
    ]
    assert [found.items for found in together] == [recommend(model, [query])[0].items for query in queries]


@pytest.mark.parametrize(
    ("weights", "places"),
    [({1: 0.7, 6: 0.3}, {1: 7, 6: 3}), ({0: 5, 2: 3, 3: 2}, {0: 5, 2: 3, 3: 2}), ({4: 9}, {4: 10})],
)
def test_places_follow_the_weights(weights, places):
    model = planted()[1]
    items = listed(profile=profile_of(0), weights=check_weights(model, weights))
    assert Counter(model.item_intents[items].tolist()) == places


def test_the_nearest_items_follow_when_a_channel_runs_out():
    model = planted()[1]
    own = len(model.members[2])
    items = listed(weights={2: 1.0}, n=own + 20)
    others = np.sort(model.tables.phi[model.item_intents != 2, 2])[::-1]
    assert set(items[:own]) == set(model.members[2])
    assert model.tables.phi[items[own:], 2].tolist() == others[:20].tolist()


def test_diversity_spreads_a_list_over_more_intents():
    model, profiles = planted()[1], [profile_of(user) for user in range(30)]
    spreads = [
        np.mean([len(set(model.item_intents[listed(profile=p, diversity=level)])) for p in profiles])
        for level in (0, 0.5, 1)
    ]
    assert spreads[0] < spreads[1] < spreads[2] == model.channels


@pytest.mark.parametrize(
    "weights", [{}, {0: 0}, {0: 1, 1: -1}, {8: 1}, {-1: 1}, {0: math.nan}, {0: math.inf}]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError):
        check_weights(planted()[1], weights)


def test_a_hated_item_does_not_pull_in_what_a_loved_one_does():
    _, model = planted()

    def overlap(item):
        profiles = fold_in(model, [History([item], [stars]) for stars in (1, 5)])
        hated, loved = (set(listed(profile=profile)) for profile in profiles)
        return len(hated & loved)

    assert np.mean([overlap(item) for item in model.item_ids[:50]]) < 5


def test_extreme_weights_are_normalised():
    assert check_weights(planted()[1], {0: 1e308, 1: 1e308, 2: 5e-324}) == {0: 0.5, 1: 0.5}


@pytest.mark.parametrize("half_life", [None, 4.0])
@pytest.mark.parametrize("weights", [None, {3: 1.0}])
def test_removing_the_reasons_lowers_an_item_more_than_removing_other_ratings(weights, half_life):
    truth, model = planted()
    model, rng = model.with_scoring(half_life=half_life), np.random.default_rng(0)

    def score(history, item, without):
        kept = [row for row in zip(*history[:3], strict=True) if model.item_index[row[0]] not in without]
        return scores(model, fold_in(model, [History(*zip(*kept, strict=True))]), [weights])[0, item]

    wins = []
    for history in (history_of(truth.ratings, user) for user in range(60)):
        query = Query(fold_in(model, [history])[0], weights, n=1)
        [item] = recommend(model, [query])[0].items
        [(_, _, causes)] = reasons(model, query, [item])
        others = rng.choice(np.setdiff1d(query.profile.items, causes), len(causes), replace=False)
        wins.append(score(history, item, causes) < score(history, item, others))
    assert np.mean(wins) >= 0.9
