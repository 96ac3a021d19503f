import csv
import io
import subprocess
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from ddcf_core.db import Rating, tables
from ddcf_core.db.results import Counts, today
from ddcf_core.records.events import Event, Events
from ddcf_core.records.items import ItemEdit
from ddcf_core.results.list_ids import Label
from harness.product import DDCF, Deployment
from tests.db.helpers import batch, stored_events


def every_row(deployment):
    with deployment.store() as store, store._db.reading() as session:
        return {
            name: session.run(table.select().order_by(*table.primary_key)).all()
            for name, table in tables.metadata.tables.items()
        }


@pytest.fixture
def lived_in(trained, tmp_path, database_url):
    """With a row in every table."""
    ddcf = trained.copy(tmp_path / "home", database_url=database_url)
    with ddcf.store() as store:
        store.write(
            [[Rating("u", "1", 4.1, 10)], [Event("u", item, "buy", 5, 2.5, "o", item) for item in "12"]]
        )
        edit = ItemEdit("1", "Ünï", attributes={"price": 4.5, "tags": ["a"]}, created_at=1.7e9)
        store.import_data(
            [batch(("u", "1", 3, 20)), Events.of([Event(None, "1", "view")])], [edit], files=["f"]
        )
        store.delete_events("u", "2")
        store.save_mix("u", [{"key": "k", "weight": 1.0}])
        store.rename_intent("k", "Name")
        store.forget("3")
        counts, experiment = Counts(), store.start_experiment("trending", 0.5)
        counts.lists[Label(today(), "home", "popular", "model")] = counts.traffic["users"] = 1
        counts.participants[experiment.id].add(7)
        store.add_counts(counts)
    return ddcf


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_restores_whole_into_either_database(lived_in, tmp_path, postgres, target):
    expected = every_row(lived_in)
    assert all(expected.values())
    lived_in.run("backup", tmp_path / "backup.tar.gz")
    restored = Deployment(
        tmp_path / "new", database_url=postgres.new_database() if target == "postgres" else None
    )
    restored.run("restore", tmp_path / "backup.tar.gz")
    assert every_row(restored) == expected
    with restored.store() as store:
        assert store.write([[Rating("3", "1", 5, 10)], [Rating("u", "a new item", 5)]]) == [0, 1]
        restored.run("models", "activate", store.active_model())  # This checks its files.
    assert "already holds data" in restored.attempt("restore", tmp_path / "backup.tar.gz").stderr


def test_a_backup_beside_a_busy_server_is_of_one_moment_and_goes_through_pipes(
    trained, tmp_path, database_url
):
    """As in Compose, where the new deployment's server is already waiting for a model."""
    source, target = trained.copy(tmp_path / "home", database_url=database_url), Deployment(tmp_path / "new")
    done, written = threading.Event(), []

    def keep_writing():
        for number in count():
            store.write([[Rating(f"busy {number}", "1", 5)], [Event(f"busy {number}", "1", "view")]])
            written.append(number)
            if done.is_set():
                return

    with source.store() as store, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_writing)
        try:
            saved = subprocess.check_output([*DDCF, "backup", "-"], env=source.environment(), timeout=120)
        finally:
            done.set()
        writing.result()
    with target.serve(ready="/healthz") as service:
        subprocess.run([*DDCF, "restore", "-"], input=saved, env=target.environment(), check=True)
        assert len(service.ids("/users/busy 0/recommendations")) == 10
    with target.store() as store:
        busy = store.list_users(10**6, prefix="busy")
    assert sorted(busy) == sorted((f"busy {number}", 1, 1) for number in written[: len(busy)])


def archive_of(name):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return buffer.getvalue()


def test_a_damaged_backup_restores_nothing(trained, ddcf, tmp_path):
    trained.run("backup", path := tmp_path / "backup")
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[-5000] ^= 1
    for content in (whole[:-4], whole[:9000], flipped, b"", b"text", archive_of("models/../../outside")):
        path.write_bytes(content)
        assert "not a whole backup" in ddcf.attempt("restore", path).stderr
    assert not (ddcf.settings.models.exists() or (ddcf.home / "outside").exists())
    path.write_bytes(whole)
    ddcf.run("restore", path)


def test_a_backup_replaces_only_a_backup_and_says_what_it_lacks(trained, ddcf, tmp_path):
    source = trained.copy(tmp_path / "source")
    assert "not an earlier backup" in source.attempt("backup", source.home / "ddcf.db").stderr
    assert source.run("backup", tmp_path / "backup") == source.run("backup", tmp_path / "backup")
    saved = (tmp_path / "backup").read_bytes()
    assert "database is empty" in ddcf.attempt("backup", tmp_path / "backup").stderr
    assert (tmp_path / "backup").read_bytes() == saved
    source.settings.models.rename(tmp_path / "elsewhere")
    result = source.attempt("backup", tmp_path / "backup")
    assert (result.exit_code, "lacks the active model" in result.stderr) == (1, True)
    assert "ddcf train" in ddcf.run("restore", tmp_path / "backup")


def test_old_events_are_pruned_by_age_or_date(ddcf):
    with ddcf.store() as store:
        store.write([[Event("u", "a", "view", at) for at in (1e9, time.time() - 91 * 86_400, time.time())]])
        assert "Would delete 2 " in ddcf.run("prune-events", "--older-than", "90d", "--dry-run")
        assert "Deleted 1 " in ddcf.run("prune-events", "--older-than", "2002-01-01")
        assert "Deleted 1 " in ddcf.run("prune-events", "--older-than", "90d")
        assert "90d" in ddcf.attempt("prune-events", "--older-than", "90").stderr
        assert len(stored_events(store)) == 1


def test_undo_import_says_what_it_undid(ddcf, tmp_path):
    (tmp_path / "wrong.csv").write_text("user,item,rating\nann,a,5\n")
    ddcf.run("import", tmp_path / "wrong.csv")
    assert "Would undo" in ddcf.run("undo-import", "--dry-run")
    assert "1 ratings" in ddcf.run("undo-import")
    assert "no import to undo" in ddcf.attempt("undo-import").stderr


def test_events_are_exported(ddcf, tmp_path):
    with ddcf.store() as store:
        store.import_data(
            [
                Events.of(
                    [Event(None, "a", "buy", None, 2.5, "=1"), Event("u", "a", "view", 1.5, 1, None, "e")]
                )
            ]
        )
    ddcf.run("export", tmp_path)
    assert [*csv.reader((tmp_path / "events.csv").read_text().splitlines())] == [
        ["user_id", "item_id", "kind", "timestamp", "quantity", "order_id", "event_id"],
        ["", "a", "buy", "", "2.5", "'=1", ""],
        ["u", "a", "view", "1.5", "1", "", "e"],
    ]
