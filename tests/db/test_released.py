"""A home as commit 8eaeda6 wrote it opens whole. released/make.py says how it was made."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from harness.product import Deployment

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def released(tmp_path, database_url):
    deployment = Deployment(tmp_path / "home", database_url=database_url)
    shutil.copytree(RELEASED / "models", deployment.settings.models)
    if database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute((RELEASED / "postgres.sql").read_text("utf-8"))
        deployment.run("migrate")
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
    with released.serve() as service:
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
