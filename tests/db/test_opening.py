import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from ddcf_core.db import Rating, StorageError, Store, migrations, tables
from ddcf_core.errors import InputError
from harness.processes import eventually, free_port


def test_the_migrations_build_the_tables(store):
    assert ScriptDirectory(migrations.SCRIPTS).get_current_head() == tables.REVISION
    with store._db.reading() as session:
        context = MigrationContext.configure(session.connection, opts={"version_table": "ddcf_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_a_current_schema_opens_without_alembic(tmp_path):
    Store.open(tmp_path).close()
    script = f"""
import sys, pathlib, ddcf_core.db
ddcf_core.db.Store.open(pathlib.Path({str(tmp_path)!r})).close()
sys.exit("alembic" in sys.modules or "psycopg" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_many_may_open_a_new_database_at_once(tmp_path, database_url):
    def deployment(_):
        with Store.open(tmp_path, database_url, migrate=True) as store:
            return store.deployment

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(deployment, range(4)))) == 1


def test_postgres_is_migrated_only_on_request(tmp_path, postgres):
    url = postgres.new_database()
    with pytest.raises(InputError, match="ddcf migrate"):
        Store.open(tmp_path, url)
    Store.open(tmp_path, url, migrate=True).close()
    for scheme in ("postgres:", "postgresql+psycopg:"):
        Store.open(tmp_path, url.replace("postgresql:", scheme)).close()


def test_another_programs_tables_are_left_alone(tmp_path, postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE users (name text)")
    with pytest.raises(InputError, match=r"another program \(users\)"):
        Store.open(tmp_path, url, migrate=True)


def test_a_newer_schema_is_refused(tmp_path):
    with Store.open(tmp_path) as store, store._db.writing() as session:
        session.run("UPDATE ddcf_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer release"):
        Store.open(tmp_path)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "ddcf.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match=r"ddcf\.db is damaged"):
        Store.open(tmp_path)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ddcf:hunter2@127.0.0.1:{port}/ddcf",
        "postgresql://ddcf:my@hunter2@127.0.0.1:{port}/ddcf",
        "postgresql://ddcf:hunter2/x@127.0.0.1:{port}/ddcf",
        "postgresql://ddcf:hunter2%@127.0.0.1:{port}/ddcf",
        "mysql://ddcf:hunter2@127.0.0.1:{port}/ddcf",
    ],
)
def test_a_bad_url_is_explained_without_its_password(tmp_path, url):
    with pytest.raises((InputError, StorageError), match="DDCF_DATABASE_URL") as raised:
        Store.open(tmp_path, url.format(port=free_port()))
    assert "hunter2" not in str(raised.value)


def test_a_hung_or_stopped_server_is_an_error_until_it_is_back(tmp_path, own_postgres):
    with Store.open(tmp_path, own_postgres.new_database(), migrate=True) as store:
        store.write([[Rating("u", "a", 5)]])
        own_postgres.stop()
        own_postgres.start()
        assert store.revisions(["u"])[1].keys() == {"u"}
        assert store.write([[Rating("u", "b", 5)]]) == [1]

        with own_postgres.hung():
            with pytest.raises(StorageError, match="unavailable"):
                store.revisions(["u"])
            # From now on no call goes to the server, or these would take ten minutes.
            for call in [store.models, lambda: store.users(["u"]), lambda: store.forget("u")] * 70:
                with pytest.raises(StorageError, match="unavailable"):
                    call()
        assert eventually(lambda: answers(store))
        own_postgres.stop()
        with pytest.raises(StorageError, match="unavailable"):
            store.write([[Rating("u", "c", 5)]])
        own_postgres.start()
        assert sorted(store.users(["u"])["u"].history.item_ids) == ["a", "b"]


def answers(store):
    with suppress(StorageError):
        return store.revisions([])


def test_a_write_gives_up_its_wait_at_its_deadline(store):
    def write():
        with store.within(0.05):
            return store.write([[Rating("u", "a", 5)]])

    with ThreadPoolExecutor(1) as pool:
        with store._db.writing(patient=True), pytest.raises(StorageError, match="is writing"):
            pool.submit(write).result(timeout=20)
        assert pool.submit(write).result() == [1]
