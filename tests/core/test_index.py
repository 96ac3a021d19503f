"""The index of large catalogues, on a small one, beside scoring every item."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import large_shop
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Store
from ddcf_core.profiles import fold_in
from ddcf_core.ratings import History
from ddcf_core.recommender import Ask, Recommender
from ddcf_core.records.events import Activity, Event
from ddcf_core.records.items import ItemEdit
from ddcf_core.scores import index, orders
from ddcf_core.scores.kernels import scratch
from ddcf_core.signals import dislikes
from harness.product import Deployment

seeded = settings(derandomize=True, deadline=None, max_examples=40)
USERS = [str(user) for user in range(60)]


@pytest.fixture(scope="module")
def recommenders(tmp_path_factory):
    """One that scores every item, and one that searches."""
    folder = tmp_path_factory.mktemp("large")
    large_shop.generate(folder, items=8_000, events=30_000)
    (folder / "quick.toml").write_text("epochs = 3\nintent_epochs = 2\nreplay = false")
    deployment = Deployment(folder / "home")
    deployment.run(
        "train", folder / "events.csv", "--items", folder / "items.csv", "--config", folder / "quick.toml"
    )
    with Store.open(deployment.home) as store, pytest.MonkeyPatch.context() as patch:
        store.write(
            [
                [
                    Event("0", "0", "dislike"),
                    Event("1", "blank", "view"),
                    Event("2", "1", "impression", quantity=9),
                ]
            ]
        )
        store.edit_items([ItemEdit("unheard of")])
        exact = Recommender.load(store, deployment.settings.models)
        patch.setattr(index, "SMALL", 0)
        patch.setattr(orders, "FEW", 100)
        searching = Recommender(Catalogue.load(store, exact.model), store)
        assert searching.catalogue.scene.indexes and not exact.catalogue.scene.indexes
        yield exact, searching


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intent": 1},
        {"weights": {0: 0.7, 2: 0.3}},
        {"filter": "price < 3"},
        {"filter": "price < 0.6"},
        {"filter": "price < 0.2"},
        {"filter": "price < 0.6", "intent": 1},
        {"promote": "price > 20"},
        {"repeats": "allow"},
        {"repeats": "only"},
        {"diversity": 0.5},
        {"basket": ["0", "200"]},
        {"among": [*map(str, range(0, 8000, 100)), "blank", "unheard of"]},
    ],
    ids=str,
)
def test_a_search_finds_what_scoring_every_item_does(recommenders, options):
    wanted, found = (each.recommend_all([Ask(user, **options) for user in USERS]) for each in recommenders)
    places = [pair for a, b in zip(wanted, found, strict=True) for pair in zip(ids(a), ids(b), strict=True)]
    assert np.mean([a == b for a, b in places]) >= 0.98
    assert not scratch(0).any()


@pytest.mark.parametrize("subject", ["similar_to", "together_with", "q"])
def test_so_do_the_lists_about_an_item_or_words(recommenders, subject):
    catalogue = recommenders[0].catalogue
    about = [
        catalogue.name(at).split()[-1] if subject == "q" else catalogue.ids[at] for at in range(0, 6000, 100)
    ]
    asks = [
        Ask(user if subject == "q" else None, **{subject: each})
        for user, each in zip(USERS, about, strict=True)
    ]
    wanted, found = (each.recommend_all(asks) for each in recommenders)
    assert np.mean([np.equal(ids(a), ids(b)) for a, b in zip(wanted, found, strict=True)]) >= 0.98


def test_a_few_items_get_the_scores_and_reasons_that_they_have_among_all(recommenders):
    asks = [Ask(user, explain=True, repeats="allow") for user in USERS[:20]]
    for wanted, found in zip(*(each.recommend_all(asks) for each in recommenders), strict=True):
        scores = {
            item["item_id"]: (pytest.approx(item["score"], abs=1e-3), item["because"])
            for item in wanted["items"]
        }
        assert (found["items"][0]["score"], found["items"][0]["because"]) == scores[ids(found)[0]]


@seeded
@given(
    user=st.sampled_from(USERS),
    options=st.sampled_from([{}, {"intent": 0}, {"similar_to": "0"}, {"filter": "price < 2"}]),
    page=st.integers(5, 700),
    hope=st.sampled_from([0.0, 4.0]),
)
def test_pages_agree_even_where_a_search_misses(recommenders, user, options, page, hope):
    exact, searching = recommenders
    with pytest.MonkeyPatch.context() as patch:
        for each in searching.catalogue.scene.indexes[1:]:
            patch.setattr(each, "_hope", hope)
        whole = ids(searching.recommend(user, n=10_000, **options))
        pages = [ids(searching.recommend(user, n=page, offset=at * page, **options)) for at in range(4)]
    assert [item for each in pages for item in each] == whole[: 4 * page]
    assert sorted(whole) == sorted(ids(exact.recommend(user, n=10_000, **options)))


def test_a_search_tries_only_some_of_the_items(recommenders):
    _, searching = recommenders
    [(_, query)] = searching.plan_all([Ask("3")])
    [scores] = query.scene.personal([query.profile], [None])
    assert len(scores.proposed(query.eligibility(query.scene), 10)) < 200


def test_a_dislike_finds_its_nearest_within_its_intent(recommenders, monkeypatch):
    exact, _ = recommenders
    histories = [
        History([], [], activity=Activity.of([Event(None, str(item), "dislike")]))
        for item in range(0, 6000, 200)
    ]
    wanted = fold_in(exact.model, histories)
    monkeypatch.setattr(dislikes, "SMALL", exact.model.size - 1)
    pairs = zip(fold_in(exact.model, histories), wanted, strict=True)
    assert (
        np.mean([np.isin(a.notes["dislikes"][::2], b.notes["dislikes"][::2]).mean() for a, b in pairs]) > 0.8
    )


def test_a_trend_reaches_the_index(recommenders):
    exact, searching = recommenders
    item = ids(exact.recommend("3", offset=3000, n=1))[0]
    searching.store.write([[Event(f"fan {fan}", item, "purchase") for fan in range(5000)]])
    fresh = Recommender(Catalogue.load(searching.store, searching.model), searching.store)
    assert item in ids(fresh.recommend("3", n=50))


@seeded
@given(st.lists(st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0]), max_size=50))
def test_the_falling_order_is_a_stable_sort(values):
    values = np.array(values, np.float32)
    assert index._falling_order(values).tolist() == np.argsort(-values, kind="stable").tolist()
