"""Intents keep their meaning, and a worse model does not go live."""

import json
import subprocess
import sys

import numpy as np
import pytest

from ddcf_core.artifact import load
from ddcf_core.model.lineage import locate, pin
from harness.processes import free_port
from tests.support.models import QUICK, planted, train_model
from training import pipeline
from training.config import Config
from training.evaluation.report import report


def intents_by_id(model):
    return np.array([model.item_intents[model.item_index[item]] for item in sorted(model.item_ids)])


def test_intents_keep_their_numbers_with_more_users_and_another_seed():
    ratings = planted()[0].ratings
    before = train_model(ratings.take(ratings.users % 6 > 0), Config(seed=1, **QUICK))
    after = train_model(ratings, Config(seed=2, **QUICK), before)
    assert np.mean(intents_by_id(before) == intents_by_id(after)) > 0.95
    assert after.intent_keys == before.intent_keys
    assert "every intent kept its number" in report(after)


def test_fewer_channels_are_reported_and_old_ones_find_their_nearest():
    truth, first = planted()
    second = train_model(truth.ratings, Config(channels=5, **QUICK), first)
    third = train_model(truth.ratings, Config(channels=5, seed=1, **QUICK), second)
    for old in (5, 6, 7):
        nearest = second.manifest.lineage.retired[first.intent_keys[old]]
        assert f"intent {old} has no true successor; the nearest is now {nearest}" in report(second)
        for later in (second, third):
            homes = intents_by_id(later)[intents_by_id(first) == old]
            assert locate(later, pin(first, old)) == np.bincount(homes).argmax()


def test_an_intent_that_is_split_keeps_its_name_only_with_its_leading_items():
    truth, before = planted()
    after = train_model(truth.ratings, Config(channels=4 * before.channels, **QUICK), before)
    for intent, members in enumerate(before.members):
        leaders = members[np.argsort(-before.tables.likes[members], kind="stable")[:20]]
        homes = after.item_intents[[after.item_index[before.item_ids[item]] for item in leaders]]
        if after.intent_keys[intent] == before.intent_keys[intent]:
            assert np.mean(homes == intent) >= 0.5
        else:
            assert f"intent {intent} has no true successor" in report(after)


def test_a_fresh_start_renumbers_and_pins_find_their_way_in_both_directions():
    truth, before = planted()
    after = train_model(truth.ratings, Config(seed=3, **QUICK), before, fresh=True)
    assert not set(after.intent_keys) & set(before.intent_keys)
    assert np.mean(intents_by_id(before) == intents_by_id(after)) < 0.6
    for source, target in ((before, after), (after, before)):
        found = np.array([locate(target, pin(source, intent)) for intent in range(source.channels)])
        assert np.mean(found[intents_by_id(source)] == intents_by_id(target)) > 0.8


def worsened(model, **metrics):
    return model.described(metrics=model.manifest.metrics | metrics)


def validation(users):
    return {"users": users, "by_time": False, "ndcg@10": {"ddcf": 0.1, "popularity": 0.2}}


@pytest.mark.parametrize(
    ("metrics", "reason"),
    [
        ({"channels_in_use": 1.2}, "collapsed"),
        ({"validation": validation(500)}, "trails popularity"),
        ({"validation": validation(20)}, None),
    ],
)
def test_a_worse_model_is_stored_but_not_activated(metrics, reason, trained, tmp_path, monkeypatch):
    ddcf, model = trained.copy(tmp_path / "home"), worsened(planted()[1], **metrics)
    monkeypatch.setattr(pipeline, "train_model", lambda *_: model)
    result = ddcf.attempt("train")
    with ddcf.store() as store:
        record = store.models()[0]
        assert record.id == model.id
        assert (store.active_model() == model.id) == (result.exit_code == 0) == (reason is None)
    assert reason is None or (reason in record.rejected and reason in result.output)


def test_the_first_model_is_served_however_it_scores(ddcf, sample_files, monkeypatch):
    monkeypatch.setattr(
        pipeline, "train_model", lambda *_: worsened(planted()[1], validation=validation(500))
    )
    assert "now the active model" in ddcf.run("train", sample_files[0])


def test_data_that_holds_one_intent_can_be_retrained(ddcf, sample_files, monkeypatch):
    for name in ("first", "second"):
        model = worsened(planted()[1], channels_in_use=1.2).described(id=name)
        monkeypatch.setattr(pipeline, "train_model", lambda *_, model=model: model)
        assert "now the active model" in ddcf.run("train", sample_files[0])


def test_a_diverged_run_is_not_activated(trained, tmp_path):
    ddcf, config = trained.copy(tmp_path / "home"), tmp_path / "wild.toml"
    config.write_text("learning_rate = 1e30\nepochs = 2\nintent_epochs = 1")
    result = ddcf.attempt("train", "--config", config)
    assert result.exit_code == 1
    assert "not finite" in result.output
    with ddcf.store() as store:
        newest, active = store.models()
        assert store.active_model() == active.id
        json.dumps(newest.metrics, allow_nan=False)


def test_two_processes_train_as_well_as_one(ddcf, trained, sample_files):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    command = [
        sys.executable,
        *launcher,
        "--master-port",
        str(free_port()),
        "-m",
        "app",
        "train",
        sample_files[0],
    ]
    done = subprocess.run(
        command,
        env=ddcf.environment() | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    [together], [alone] = ([*map(load, home.settings.models.iterdir())] for home in (ddcf, trained))
    scores = [model.manifest.metrics["validation"]["ndcg@10"]["ddcf"] for model in (together, alone)]
    assert scores[0] == pytest.approx(scores[1], rel=0.04)
    assert not np.array_equal(together.tables.v, alone.tables.v)  # The work really was shared.


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chanels = 3", "chanels: Extra inputs"),
        ("channels = 0", "channels: Input should be"),
        ("channels: 3", "is not TOML"),
    ],
)
def test_bad_settings_are_named(text, message, ddcf, tmp_path):
    (tmp_path / "settings.toml").write_text(text)
    result = ddcf.attempt("train", "--config", tmp_path / "settings.toml")
    assert result.exit_code == 1
    assert message in result.output


def test_training_without_ratings_says_what_to_do(ddcf):
    assert "Run `ddcf train ratings.csv`" in ddcf.attempt("train").output
