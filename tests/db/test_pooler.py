"""PostgreSQL behind a real PgBouncer in transaction mode, which keeps nothing between transactions."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from ddcf_core.db import Rating
from ddcf_core.records.events import Event, Events
from harness.processes import Server, free_port, program
from harness.product import Deployment
from tests.db.helpers import batch


class Pooler(Server):
    def __init__(self, folder, postgres):
        port = free_port()
        self.url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        (folder / "users").write_text(f'"ddcf" "{postgres.password}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {folder / 'users'}\npool_mode = transaction\n"
            "default_pool_size = 3\n"
            "server_reset_query_always = 1\n"  # Whatever outlives a transaction is always lost.
        )
        folder.chmod(0o755)
        command = [program("pgbouncer", "/usr/sbin"), folder / "pgbouncer.ini"]
        super().__init__(command, folder / "log", **({"user": "nobody"} if os.geteuid() == 0 else {}))

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url, connect_timeout=2):
            return True


@pytest.fixture
def pooled(tmp_path, postgres):
    with tempfile.TemporaryDirectory() as folder, Pooler(Path(folder), postgres) as pooler:
        yield Deployment(tmp_path / "home", database_url=pooler.url)


def test_everything_works_behind_it(pooled, tmp_path):
    def visit(number):
        user = f"user {number % 7}"
        store.write([[Rating(user, str(number), 3)], [Event(user, "a", "view")]])
        return user in store.revisions([user])[1] and user in store.users([user])

    with pooled.store() as store:
        store.load_log()
        store.forget("someone")
        for user in "uv":
            store.import_data([batch((user, "a", 4)), Events.of([Event(user, "b", "buy")])])
        store.undo_import()
        with ThreadPoolExecutor(6) as pool:
            assert all(pool.map(visit, range(60)))
        store.merge_users("user 0", "user 1")
        store.delete_item("b")
        assert len(store.load_log()) == 121
    assert "61 ratings, 60 events" in pooled.run("export", tmp_path / "out")
    pooled.run("backup", tmp_path / "backup")
    assert "Restored" in Deployment(tmp_path / "other").run("restore", tmp_path / "backup")
