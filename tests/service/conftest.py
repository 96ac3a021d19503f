import pytest

from tests.service.lists import Client


@pytest.fixture(scope="session")
def server(trained, tmp_path_factory):
    """One service on the sample for most tests, each of which brings its own users and items."""
    with trained.copy(tmp_path_factory.mktemp("service") / "home").serve() as service:
        yield service


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture
def client(http):
    return Client(http)
