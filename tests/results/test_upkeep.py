"""The gate, the pin, the schedule and `ddcf status`, as an operator meets them."""

import csv
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from app.cli.schedule import pause_after
from harness.processes import eventually
from harness.product import Deployment, add_twin
from tests.support import shop

HALFWAY = shop.START + 112 * shop.DAY
QUICK = "intent_epochs = 3\nepochs = 3\n"


def write(path, events, timed=True):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["user_id", "item_id", "kind", "timestamp"][: 3 + timed])
        writer.writerows(event[: 3 + timed] for event in events)
    return path


def train(deployment, *arguments, settings=QUICK):
    (config := deployment.home.parent / "settings.toml").write_text(settings)
    return deployment.attempt("train", "--config", config, *arguments)


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    """A shop that was trained eight days before its log ends."""
    folder = tmp_path_factory.mktemp("launched")
    deployment = Deployment(folder / "home")
    past = write(folder / "past.csv", [event for event in shop.events() if event.time < HALFWAY])
    assert train(deployment, past).exit_code == 0
    deployment.run("import", write(folder / "since.csv", [e for e in shop.events() if e.time >= HALFWAY]))
    return deployment


@pytest.fixture
def ddcf(launched, tmp_path):
    return launched.copy(tmp_path / "home")


def models(deployment):
    with deployment.store() as store:
        return store.active_model(), store.models()


def test_an_ordinary_retraining_passes_on_visits_that_neither_has_seen(ddcf):
    result = train(ddcf)
    active, (new, _) = models(ddcf)
    assert (result.exit_code, active) == (0, new.id)
    assert new.metrics["gate"]["visits"] <= len({e[::3] for e in shop.events() if e.time >= HALFWAY})
    assert "visits that neither has seen" in result.output


def test_a_model_that_is_clearly_worse_is_held_back(ddcf):
    result = train(ddcf, settings=QUICK + "live = false\nneighbours = 0\nfit_blend = false")
    assert result.exit_code == 1
    assert "clearly worse than the active model" in result.output


@pytest.mark.parametrize(("place", "shuffled"), [("past", "ids"), ("newest", "ids"), ("no times", "column")])
def test_a_poisoned_import_is_held_back_with_its_reason(ddcf, tmp_path, place, shuffled):
    rng, rows = np.random.default_rng(0), shop.events()[::3]
    items = [row.item_id for row in rows]
    others = dict(zip(sorted({*items}), rng.permutation(sorted({*items})), strict=True))
    items = rng.permutation(items) if shuffled == "column" else map(others.get, items)
    shift = shop.DAYS * shop.DAY if place == "newest" else 1
    rows = [row._replace(item_id=item, time=row.time + shift) for row, item in zip(rows, items, strict=True)]
    before = models(ddcf)[0]
    result = train(ddcf, write(tmp_path / "poison.csv", rows, place != "no times"))
    active, (new, _) = models(ddcf)
    assert (result.exit_code, active) == (1, before)
    assert "the item ids in the import of poison.csv" in new.rejected
    assert new.rejected in result.output and new.rejected in ddcf.attempt("status").output
    if (place, shuffled) == ("past", "ids"):
        ddcf.run("undo-import")
        assert train(ddcf).exit_code == 0


def test_a_rollback_outlasts_training_until_another_model_is_activated(ddcf):
    old = models(ddcf)[0]
    add_twin(ddcf, "bad")
    assert "pinned" not in ddcf.run("models", "activate", "bad")
    assert "pinned" in ddcf.run("models", "activate", old)
    result = train(ddcf)
    active, (new, *_) = models(ddcf)
    assert (result.exit_code, active) == (0, old)
    assert f"{old} is pinned" in result.output and "pinned" in ddcf.attempt("status").output
    ddcf.run("models", "activate", new.id)
    with ddcf.store() as store:
        assert store.hold() is None


def test_the_schedule_skips_outlives_failures_and_prunes(ddcf, tmp_path):
    (config := tmp_path / "settings.toml").write_text(QUICK)
    news = write(tmp_path / "news.csv", shop.events()[:1])

    def next_run(outcome):
        with ddcf.store() as store:
            before = store.runs()[0]
            return eventually(
                lambda: (run := store.runs()[0]) != before and run.outcome == outcome and run, 120
            )

    def trainers(parent):
        children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
        return [int(pid) for pid in children if os.getpriority(os.PRIO_PROCESS, int(pid)) > os.nice(0)]

    with ddcf.spawn("train", news, "--config", config, "--every", "1s", "--keep", 0) as schedule:
        try:
            os.kill(eventually(lambda: trainers(schedule.pid))[0], signal.SIGKILL)
            assert "signal 9" in next_run("failed").detail
            next_run("activated")
            assert next_run("nothing new").every == 1
            assert len(models(ddcf)[1]) == 1
            news.write_text("user_id,item_id,kind,timestamp\n1,2,view,2020-01-01\n1,2,view,never\n")
            assert "news.csv" in next_run("failed").detail
            write(news, [shop.events()[0]._replace(kind="dislike")])
            next_run("activated")
        finally:
            schedule.terminate()
    assert schedule.returncode == 0


def test_a_failed_run_is_tried_again_sooner():
    assert [pause_after(failures, 3600, True) for failures in (0, 1, 2, 9999)] == [3600, 300, 600, 3600]
    assert (pause_after(9, 3600, False), pause_after(1, 60, False)) == (300, 60)


@pytest.mark.parametrize("arguments", ["--every soon", "--every 0", "--every 1h --fresh", "--keep 3"])
def test_a_schedule_that_makes_no_sense_is_refused(ddcf, arguments):
    result = ddcf.attempt("train", *arguments.split())
    assert result.exit_code == 2
    assert "--every" in result.output.splitlines()[-1]


def test_status_names_each_problem_and_its_remedy(trained, tmp_path, own_redis):
    assert "Run `ddcf train FILE`" in Deployment(tmp_path / "empty").attempt("status").output
    ddcf = trained.copy(tmp_path / "home", redis_url=own_redis.url)
    assert "All is well" in ddcf.run("status")
    own_redis.kill()
    shutil.rmtree(ddcf.settings.models)
    result = ddcf.attempt("status")
    assert result.exit_code == 1
    assert all(text in result.output for text in ("check DDCF_REDIS_URL", "Restore the folder", "2 problems"))


def test_status_works_without_its_database(tmp_path, own_postgres):
    ddcf = Deployment(tmp_path / "home", database_url=own_postgres.new_database())
    own_postgres.stop()
    result = ddcf.attempt("status")
    assert result.exit_code == 1
    assert "cannot be used" in result.output and "Redis" in result.output
