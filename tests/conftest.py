"""Fixtures for all tests. They start every server they use, and never touch a configured one."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from harness.product import Deployment
from harness.servers import Postgres, Redis
from training import sample

for name in [name for name in os.environ if name.startswith(("DDCF_", "PG"))]:
    del os.environ[name]
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def _default_home(tmp_path_factory):
    """Keeps a test that names no home away from ./ddcf-data."""
    os.environ["DDCF_HOME"] = str(tmp_path_factory.mktemp("default") / "home")


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="ddcf-postgres-") as folder, Postgres(Path(folder)) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    """Shared by the tests, so leave it running."""
    with running_postgres() as server:
        yield server


@pytest.fixture
def own_postgres():
    """To stop, hang and start again."""
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared by the tests, so leave it running."""
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def own_redis(tmp_path_factory):
    """Empty, and there to kill, hang and start again."""
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs the test on both databases: None for the embedded one, then an empty one on PostgreSQL."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(tmp_path, database_url):
    with Deployment(tmp_path / "home", database_url=database_url).store() as store:
        yield store


@pytest.fixture
def ddcf(tmp_path):
    """An empty deployment on the embedded database."""
    return Deployment(tmp_path / "home")


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    """The default sample's ratings.csv and items.csv."""
    return sample.generate().write(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, sample_files):
    """A deployment trained on the sample, once for all xdist workers. To change it, `copy` it first."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "trained"
    with FileLock(f"{shared}.lock"):
        if not shared.exists():
            first = Deployment(tmp_path_factory.mktemp("training") / "home")
            first.run("train", sample_files[0], "--items", sample_files[1])
            shutil.move(first.home, shared)
    deployment = Deployment(shared).copy(tmp_path_factory.mktemp("trained") / "home")
    deployment.serve = lambda *_, **__: pytest.fail("Serving stores counts, so serve a copy.")
    return deployment
