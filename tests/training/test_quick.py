"""A quick training: when it is allowed, and that it serves as a full one does."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.artifact import load, non_finite
from ddcf_core.ratings import Rating
from ddcf_core.records.events import Event
from ddcf_core.records.times import DAY
from tests.support import shop
from tests.support.models import QUICK, as_log, planted, table, train_model
from training import job, pipeline
from training.config import Config
from training.ledger import Ledger
from training.quick import refresh_model

CONFIG = Config(**QUICK)


def test_new_items_and_users_get_their_rows_and_the_rest_stays():
    truth, full = planted()
    ratings = truth.ratings
    new_items = np.arange(len(ratings.item_ids)) % 20 == 7
    before = train_model(ratings.take(~new_items[ratings.items] & (ratings.users > 5)), CONFIG)
    after, taught = refresh_model(as_log(ratings), CONFIG, before, before.tables.counts)
    assert (after.user_ids, after.item_ids) == (full.user_ids, full.item_ids)
    assert (after.intent_keys, after.scoring.blend) == (before.intent_keys, before.scoring.blend)
    assert np.array_equal(after.tables.counts, full.tables.counts)
    kept = [after.item_index[item] for item in before.item_ids]
    assert np.array_equal(after.tables.v[kept], before.tables.v)
    assert np.array_equal(taught[kept], before.tables.counts) and taught.sum() == taught[kept].sum()

    themes = truth.item_intents[np.array(after.item_ids, int) - 1]
    homes = [np.bincount(after.item_intents[themes == theme]).argmax() for theme in themes[taught == 0]]
    assert np.mean(after.item_intents[taught == 0] == homes) > 0.9


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 11)), min_size=2, max_size=40, unique=True))
def test_any_tiny_table_can_be_refreshed(pairs):
    ratings, config = table(*zip(*pairs, strict=True), np.ones(len(pairs))), Config(intent_epochs=1, epochs=1)
    before = train_model(ratings.take(np.arange(len(pairs) // 2)), config)
    assert not non_finite(refresh_model(as_log(ratings), config, before, before.tables.counts)[0])


def test_the_ledger_says_why_a_full_training_is_due(tmp_path):
    events, model = shop.events(), shop.model()
    more = [Event("1", f"new-{number}", "view", shop.END) for number in range(len(events) // 30)]
    Ledger.of(shop.log_of(events), CONFIG)._replace(model=model.id).save(path := tmp_path / "ledger")
    first = Ledger.load(path)

    def after(rows, earlier=first, config=CONFIG):
        return Ledger.of(shop.log_of(rows), config).after(earlier, model, config)

    assert after(events[::-1]).new_share == 0
    second = after(events + more)
    assert second.new_share == pytest.approx(1 / 30, rel=0.02)
    assert "is new" in after(events + more + [event._replace(user_id="2") for event in more], second)
    assert "is new" in after([event._replace(time=event.time + 1) for event in events])
    assert "removed" in after(events + more[1:] + [more[0]._replace(user_id="2")], second)
    assert "removed" in after([event for event in events + more if event.user_id != "7"])
    shown = [event._replace(kind="impression") for event in events]
    with_shown = Ledger.of(shop.log_of(events + shown), CONFIG)._replace(model=model.id)
    assert after(events + shown[:1], with_shown).new_share == 0
    assert "kinds" in after([*events, more[0]._replace(kind="wish")])
    assert "settings" in after(events, config=Config(seed=1, **QUICK))
    assert "days ago" in after(events, first._replace(trained_at=first.trained_at - 31 * DAY))
    assert "active model" in after(events, first._replace(model="another"))
    for size in (0, 100):
        path.write_bytes(path.read_bytes()[:size])
        assert Ledger.load(path) is None


def test_the_command_is_quick_until_a_user_is_forgotten(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "LEAST_ROWS", 0)
    ddcf, full_trainings = trained.copy(tmp_path / "home"), []

    def active():
        with ddcf.store() as store:
            return load(ddcf.settings.models / store.active_model())

    def train_fully(*_):
        full_trainings.append(active().described(id=f"full-{len(full_trainings)}"))
        return full_trainings[-1]

    monkeypatch.setattr(pipeline, "train_model", train_fully)
    first = active()
    for number in range(2):
        with ddcf.store() as store:
            store.write([[Rating(user, f"item-{number}", 5) for user in ("1", f"user-{number}")]])
        assert f"a quick training: it keeps the networks, blends and intents of {first.id}" in ddcf.run(
            "train"
        )
    assert {"item-0", "item-1"} < {*active().item_ids} and {"user-0", "user-1"} < {*active().user_ids}
    assert not full_trainings

    with ddcf.store() as store:
        store.forget("user-0")
    assert "some data has been removed" in ddcf.run("train")
    ddcf.run("train", "--full")
    ddcf.run("train", "--fresh")
    assert len(full_trainings) == 3


def test_a_quick_training_loads_no_torch(trained, tmp_path):
    script = (
        "import sys; from app.cli import main; from training import job; job.LEAST_ROWS = 0;"
        "main(['train'], standalone_mode=False); print('torch' in sys.modules)"
    )
    environment = trained.copy(tmp_path / "home").environment()
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "a quick training" in printed and printed.endswith("False\n")
