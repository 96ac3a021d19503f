"""A home as commit 8eaeda6 wrote it opens whole. released/make.py says how it was made."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from ddcf_core.db import Rating, migrations
from ddcf_core.db.store import locate
from harness.product import Deployment

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def released(tmp_path, database_url):
    deployment = Deployment(tmp_path / "home", database_url=database_url)
    shutil.copytree(RELEASED / "models", deployment.settings.models)
    if database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute((RELEASED / "postgres.sql").read_text("utf-8"))
    else:
        with closing(sqlite3.connect(deployment.home / "ddcf.db")) as connection:
            connection.executescript((RELEASED / "sqlite.sql").read_text("utf-8"))
    return deployment


def assert_holds(answer, expected, place):
    """An answer may have gained fields, and its numbers may be rounded otherwise."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(answer[key], value, f"{place} {key}")
    elif isinstance(expected, list):
        assert len(answer) == len(expected), place
        for index, value in enumerate(expected):
            assert_holds(answer[index], value, f"{place} {index}")
    else:
        assert answer == (pytest.approx(expected, abs=2e-3) if type(expected) is float else expected), place


def test_it_gives_the_same_answers(released):
    released.run("migrate")
    assert_answers_as_before(released)


def test_its_backup_leaves_it_as_it_is_and_restores(released, tmp_path):
    released.run("backup", tmp_path / "backup")
    database = locate(released.home, released.settings.database_url)
    with closing(database), database.reading() as session:
        assert migrations.stored_revision(session.connection) == "0001"
    restored = Deployment(tmp_path / "restored")
    restored.run("restore", tmp_path / "backup")
    assert_answers_as_before(restored)


def assert_answers_as_before(deployment):
    with deployment.serve() as service:
        for method, path, body, expected in json.loads((RELEASED / "answers.json").read_text()):
            answer = service.http.request(method, path, json=body).json()
            if path.startswith("/users/") and "explain" in f"{path} {body}":
                ratings = service.http.get(f"/users/{path.split('/')[2]}/ratings").json()["ratings"]
                low = {rating["item_id"] for rating in ratings if rating["rating"] <= 2}
                for now, then in zip(answer["items"], expected["items"], strict=True):
                    # A disliked item is no longer a reason, and the next one takes its place.
                    then["because"] = [cause for cause in then["because"] if cause["item_id"] not in low]
                    del now["because"][len(then["because"]) :]
            assert_holds(answer, expected, path)


def test_its_files_are_still_known_and_undo_nothing(released):
    with released.store() as store:
        before = dict(store.all_users()), store.items()
        released.run("import", RELEASED / "ratings.csv", "--items", RELEASED / "items.csv")
        assert (dict(store.all_users()), store.items()) == before
        assert "7" not in before[0]  # Forgotten.


def test_its_ratings_dated_in_the_future_block_nothing(released):
    """Item 5's still stands, item 6's was deleted, and user 7 was forgotten with one."""
    with released.store() as store:
        assert store.revisions([])[0].scale == (1, 5)
        assert store.load_log().lasts.max() < time.time() + 86_400
        writes = [
            [Rating("2", "5", 4, 1.7e9)],
            [Rating("2", "6", 4, 1.7e9)],
            [Rating("7", "6", 4, time.time())],
        ]
        assert store.write(writes) == [1, 1, 1]
        assert store.write([[Rating("2", "5", 1, 1.6e9)]]) == [0]
