from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.artifact import arrays, non_finite
from ddcf_core.lists.query import Query
from ddcf_core.profiles import fold_in
from ddcf_core.ratings import History
from ddcf_core.strategies import recommend
from tests.support.models import QUICK, as_log, history_of, planted, series, table, train_model, undated
from training import dataset, sample
from training.config import Config
from training.ddcf import batches, checkpoint, networks
from training.ddcf.fit import Trainer
from training.signals import neighbours

SMALL = sample.generate(users=150, items=96, intents=4).ratings


def purity(model, truth):
    """The share of items whose channel is mostly made of their own planted intent."""
    planted_intents = truth.item_intents[np.array(model.item_ids, int) - 1]
    return sum(np.bincount(planted_intents[own], minlength=1).max() for own in model.members) / len(
        model.item_ids
    )


def same_tables(first, second):
    return all(np.array_equal(a, b) for (_, a), (_, b) in zip(arrays(first), arrays(second), strict=True))


def test_planted_intents_are_recovered():
    truth, model = planted()
    assert purity(model, truth) > 0.95
    assert model.manifest.metrics["channels_in_use"] > 0.9 * len(truth.themes)
    theme_of = [truth.item_intents[int(model.item_ids[own[0]]) - 1] for own in model.members]
    leading = np.take(theme_of, model.tables.gamma.argmax(axis=1))
    assert np.mean(truth.user_intents[np.array(model.user_ids, int) - 1, leading] > 0) > 0.95


def test_planted_preferences_are_followed_within_an_intent():
    truth, model = planted()
    profiles = fold_in(model, [history_of(truth.ratings, user) for user in range(200)])
    found = recommend(model, [Query(profile, {profile.intents[0][0]: 1.0}, n=3) for profile in profiles])
    items = np.array(model.item_ids, int)[[listing.items for listing in found]] - 1
    preferred = np.take_along_axis(truth.user_tastes[:200], truth.item_intents[items], axis=1)
    assert np.mean(preferred == truth.item_tastes[items]) > 0.85


def test_similar_items_share_theme_and_taste():
    truth, model = planted()
    found = recommend(model, [Query(similar_to=item, n=5) for item in range(100)])
    kinds = (2 * truth.item_intents + truth.item_tastes)[np.array(model.item_ids, int) - 1]
    assert np.mean(kinds[[listing.items for listing in found]] == kinds[:100, None]) > 0.85


def test_the_published_model_has_learned_from_every_rating():
    truth, model = planted()
    assert model.tables.counts.sum() == model.manifest.metrics["ratings"] == len(truth.ratings)
    stages = [epoch["stage"] for epoch in model.manifest.metrics["curve"]]
    assert stages.count("preferences") < Config().epochs  # It stopped early.
    plain = train_model(undated(SMALL), Config(**QUICK))
    assert plain.tables.counts.sum() == len(SMALL)
    assert plain.manifest.metrics["curve"][-1]["stage"] == "final"


@pytest.mark.parametrize(
    "settings", [{}, {"intents_from_likes": True}, {"channels": 1, "contrast_weight": 0}]
)
def test_the_papers_variants_beat_popularity(settings):
    model = train_model(SMALL, Config.of("paper", epochs=8, **settings))
    scores = model.manifest.metrics["validation"]["ndcg@10"]
    assert scores["ddcf"] > 1.5 * scores["popularity"]


def test_the_seed_decides_the_model():
    first, again, other = (train_model(SMALL, Config(seed=seed, **QUICK)) for seed in (1, 1, 2))
    assert same_tables(first, again)
    assert not same_tables(first, other)


@pytest.mark.parametrize(
    ("stop", "replay", "resumed"), [(2, False, 2), (5, False, 5), (6, False, 6), (8, True, 2)]
)
def test_an_interrupted_run_resumes_to_the_same_model(stop, replay, resumed, tmp_path, monkeypatch):
    config, path, run_epoch, epochs = (
        Config(**QUICK, replay=replay),
        tmp_path / "checkpoint.pt",
        Trainer._run_epoch,
        [],
    )
    unbroken = train_model(SMALL, config)

    def interrupted_once(trainer, *arguments):
        epochs.append(len(trainer.curve))
        if len(epochs) == stop + 1:
            raise KeyboardInterrupt
        return run_epoch(trainer, *arguments)

    monkeypatch.setattr(Trainer, "_run_epoch", interrupted_once)
    monkeypatch.setattr(checkpoint, "SECONDS_APART", 0)
    monkeypatch.setattr(checkpoint, "MOST_TIME_SPENT", np.inf)
    with pytest.raises(KeyboardInterrupt):
        train_model(SMALL, config, checkpoint=path)
    assert same_tables(train_model(SMALL, config, checkpoint=path), unbroken)
    assert epochs[stop + 1] == resumed


def test_a_checkpoint_of_other_ratings_or_a_damaged_one_is_not_used(tmp_path, capsys):
    config, path = Config(**QUICK), tmp_path / "checkpoint.pt"
    path.write_bytes(b"not a checkpoint")
    train_model(SMALL, config, checkpoint=path)
    train_model(replace(SMALL, values=6 - SMALL.values), config, checkpoint=path)
    assert "Resuming" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "stretch", [lambda stars: stars / 2, lambda stars: 2.5 * (stars - 1), lambda stars: 5 * stars - 15]
)
def test_the_scale_makes_no_difference(stretch):
    stars, stretched = (
        train_model(replace(SMALL, values=v), Config(**QUICK)) for v in (SMALL.values, stretch(SMALL.values))
    )
    assert same_tables(stars, stretched)


def test_ratings_without_grades_train():
    model = train_model(replace(SMALL, values=np.ones_like(SMALL.values)), Config(**QUICK))
    scores = model.manifest.metrics["validation"]["ndcg@10"]
    assert scores["ddcf"] > 1.5 * scores["popularity"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 7), st.integers(0, 11)),
        st.tuples(st.integers(0, 5), st.integers(0, 9)),
        min_size=1,
        max_size=60,
    ),
    st.sampled_from(["default", "paper"]),
)
def test_any_tiny_table_trains_retrains_and_recommends(rated, preset):
    ratings = table(*zip(*rated, strict=True), *zip(*rated.values(), strict=True))
    config = Config.of(preset, intent_epochs=1, epochs=1)
    model = train_model(ratings, config, train_model(ratings, config))
    assert not non_finite(model)
    [profile] = fold_in(model, [history_of(ratings, ratings.users[0])])
    [listing] = recommend(model, [Query(profile, n=20)])
    assert len(listing.items) == len(model.item_ids) - len(profile.items)
    assert np.isfinite(listing.scores).all()


def test_time_is_used_where_it_tells_something():
    dated, plain = (train_model(ratings, Config(**QUICK)) for ratings in (series(), undated(series())))
    assert plain.manifest.scoring.half_life is None
    assert not plain.manifest.metrics["validation"]["by_time"]
    forwards = History([str(item) for item in range(40, 52)], [5] * 12, list(range(12)))
    [listing] = recommend(dated, [Query(fold_in(dated, [forwards])[0], n=3)])
    assert all(52 <= int(dated.item_ids[item]) <= 56 for item in listing.items)


def test_the_networks_alone_tell_what_comes_next_from_what_came_before():
    model = train_model(series(), Config(replay=False, **QUICK)).with_scoring(blend={"preference": 1.0})
    histories = [History([str(item) for item in range(k, k + 8)], [5] * 8, range(8)) for k in range(100)]
    listings = recommend(model, [Query(profile, n=1) for profile in fold_in(model, histories)])
    steps = np.array([int(model.item_ids[listing.items[0]]) for listing in listings]) - np.arange(100)
    assert np.isin(steps, [8, 9]).mean() > 0.9


@pytest.mark.parametrize("most_dense", [networks.MOST_DENSE, 10])
def test_the_shortcuts_for_large_catalogues_keep_the_intents(most_dense, monkeypatch):
    truth, full = planted()
    monkeypatch.setattr(networks, "MOST_DENSE", most_dense)
    monkeypatch.setattr(batches, "FULL_SOFTMAX", 10)
    monkeypatch.setattr(neighbours, "MOST_SOLVED", 200)
    model = train_model(truth.ratings, Config(batch_size=16, **QUICK))
    assert purity(model, truth) > 0.95
    sampled, exact = (m.manifest.metrics["validation"]["ndcg@10"]["ddcf"] for m in (model, full))
    assert sampled > 0.85 * exact


def test_items_with_one_rating_stay_outside_a_large_catalogue():
    singles = dataset.LARGE_CATALOGUE
    items = np.concatenate([np.arange(singles + 1500), singles + np.arange(1500)])
    found = dataset.Dataset.of(as_log(table(np.arange(len(items)) % 7, items, np.ones(len(items)))))
    assert sorted(map(int, found.item_ids)) == list(range(singles, singles + 1500))


def test_channels_follow_the_size_of_the_data():
    channels = [Config().channels_for(ratings, 1000) for ratings in (50, 100_000, 1_000_000)]
    assert channels == [2, 24, 50]
    assert Config().channels_for(99_000, 1000, previous=24) == 24
