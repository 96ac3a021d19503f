import sqlite3
from contextlib import closing
from unittest.mock import ANY

import httpx
import psycopg

from harness.processes import eventually
from harness.product import Deployment
from tests.faults.helpers import SORTS, pairs_in, top, traffic, write


def assert_whole(deployment):
    if not deployment.settings.database_url:
        with closing(sqlite3.connect(deployment.home / "ddcf.db")) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_every_acknowledged_write_survives_kill_9(tmp_path, database_url):
    ddcf = Deployment(tmp_path / "home", database_url=database_url)
    ddcf.run("migrate")
    acknowledged = set()

    def visit(http, user):
        try:
            http.put(f"/users/{user}/ratings/a", json={"rating": 5}).raise_for_status()
            acknowledged.add((user, "a"))
            for sort in SORTS:
                write(http, sort, f"{user}-{sort}-bulk", *"abc").raise_for_status()
                acknowledged.update((f"{user}-{sort}-bulk", item) for item in "abc")
        except httpx.TransportError:
            return False

    with ddcf.serve("--workers", 2, ready="/healthz") as service, traffic(service, visit, clients=8):
        eventually(lambda: len(acknowledged) > 600)
        service.kill()
    stored = pairs_in(ddcf)
    assert acknowledged <= stored
    assert all((user, item) in stored for user, _ in stored if user.endswith("bulk") for item in "abc")
    assert_whole(ddcf)


def is_storing(deployment):
    """Whether an import is in the middle of its one transaction."""
    if url := deployment.settings.database_url:
        with psycopg.connect(url) as connection:
            mine = "SELECT query FROM pg_stat_activity WHERE datname = current_database()"
            return any(query.startswith("INSERT INTO ratings") for (query,) in connection.execute(mine))
    log = deployment.home / "ddcf.db-wal"
    return log.exists() and log.stat().st_size > 0


def test_kill_9_during_an_import_leaves_all_of_it_or_nothing(trained, tmp_path, database_url):
    ddcf = trained.copy(tmp_path / "home", database_url=database_url)
    before = pairs_in(ddcf)
    # Long ids make a write too large for SQLite's cache, so that it reaches the log before the commit.
    rows = [f"{n // 100:0250},{n % 100 + 1},{n % 5 + 1}\n" for n in range(250_000)]
    (tmp_path / "more.csv").write_text("user,item,rating\n" + "".join(rows))
    with ddcf.spawn("import", tmp_path / "more.csv") as process:
        eventually(lambda: is_storing(ddcf) or process.poll() is not None)
        process.kill()
    assert process.returncode == -9
    after = pairs_in(ddcf)
    assert (before <= after, len(after - before) in (0, len(rows))) == (True, True)
    assert_whole(ddcf)
    with ddcf.serve() as service:
        assert service.http.put("/users/1/ratings/1", json={"rating": 5}).is_success
        assert len(top(service, "1")) == 10


def test_kill_9_during_training_leaves_the_active_model_serving(trained, tmp_path):
    ddcf = trained.copy(tmp_path / "home")
    (tmp_path / "long.toml").write_text("epochs = 10000\npatience = 10000\n")
    with ddcf.serve() as service:
        before = service.http.get("/users/1/recommendations").json()
        with ddcf.spawn("train", "--config", tmp_path / "long.toml") as process:
            eventually(lambda: any(ddcf.home.glob("checkpoint*")) or process.poll() is not None)
            process.kill()
        assert process.returncode == -9
        assert service.http.get("/users/1/recommendations").json() == before | {"list_id": ANY}
        assert_whole(ddcf)
        ddcf.run("train")  # Nothing that the killed one left behind stands in the way.
        assert service.http.get("/users/1/recommendations").json()["model"] != before["model"]
