"""How the files beside this one were made: a home as commit 8eaeda6 wrote it, and its answers.

They are never made again, since they stand for what users have stored. For the record, in a checkout of
that commit: `PYTHONPATH=. python PATH/make.py`. The data is the project's own sample.
"""

# ruff: noqa: I001

import json
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from tests.conftest import running_postgres
from tests.support.product import Deployment
from training import sample

HERE = Path(__file__).parent
WRITES = [
    ("PUT", "/users/1/ratings/2", {"rating": 4.5}),
    ("PUT", "/users/new user/ratings/3", {"rating": 5, "timestamp": 1.7e9}),
    ("PUT", "/users/new user/ratings/new item", {"rating": 4, "timestamp": 1.7e9}),
    ("PUT", "/users/2/ratings/5", {"rating": 2, "timestamp": "2091-01-01"}),
    ("PUT", "/users/2/ratings/6", {"rating": 2, "timestamp": "2091-01-01"}),
    ("DELETE", "/users/2/ratings/6", None),
    ("PUT", "/users/7/ratings/6", {"rating": 2, "timestamp": "2091-01-01"}),
    ("DELETE", "/users/7", None),
    ("POST", "/users/3/intent-mix", {"weights": {"0": 0.7, "1": 0.3}, "save": True}),
    ("PATCH", "/intents/1", {"name": "Late nights"}),
    ("PATCH", "/items/8", {"hidden": True}),
    ("PATCH", "/items/9", {"title": "Café “Ünïcode”", "categories": ["Arts, Crafts"]}),
    ("DELETE", "/items/10", None),
]
QUESTIONS = [
    *[("GET", f"/users/{user}/recommendations?explain=true", None) for user in (1, 3, 4, 7, "new user")],
    ("GET", "/users/5/recommendations?explain=true&intent=1&offset=3", None),
    ("GET", "/users/6/recommendations?diversity=0.5&exclude=1", None),
    ("POST", "/users/4/intent-mix", {"weights": {"0": 1, "1": 2}, "explain": True}),
    ("POST", "/recommendations", {"ratings": [{"item_id": "1", "rating": 5}], "explain": True}),
    ("GET", "/items/1/similar", None),
    ("GET", "/users/3/intent-mix", None),
    ("GET", "/users/4/ratings", None),
    ("GET", "/users/7/ratings", None),
    ("GET", "/users?n=100", None),
    ("GET", "/items?hidden=true&n=100", None),
    ("GET", "/intents?n=3", None),
]


def answers_of(deployment):
    with deployment.serve() as service:
        for method, path, body in WRITES:
            service.http.request(method, path, json=body).raise_for_status()
        return [
            [method, path, body, service.http.request(method, path, json=body).raise_for_status().json()]
            for method, path, body in QUESTIONS
        ]


with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
    ratings, items = sample.generate(users=60, items=48, intents=3, ratings_per_user=12).write(Path(folder))
    embedded = Deployment(Path(folder, "embedded"))
    embedded.run("train", ratings, "--items", items)
    shutil.copytree(embedded.settings.models, HERE / "models")

    url = postgres.new_database()
    served = Deployment(Path(folder, "served"), database_url=url)
    served.run("migrate")
    served.run("import", ratings, "--items", items)
    shutil.copytree(embedded.settings.models, served.settings.models)
    with embedded.store() as source, served.store() as target:
        [model] = source.models()
        target.add_model(model.id, model.users, model.items, model.metrics)
        target.activate_model(model.id)

    answers = answers_of(embedded)
    assert answers_of(served) == answers
    (HERE / "answers.json").write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")
    shutil.copy(ratings, HERE / "ratings.csv")
    shutil.copy(items, HERE / "items.csv")
    with closing(sqlite3.connect(embedded.home / "ddcf.db")) as connection:
        (HERE / "sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")
    dump = subprocess.check_output(["pg_dump", "--no-owner", "--rows-per-insert=1000", url], text=True)
    statements = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\"))]
    (HERE / "postgres.sql").write_text("\n".join(statements) + "\n")
