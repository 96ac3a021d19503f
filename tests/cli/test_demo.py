import io
import os
import re
import ssl
import subprocess
import threading
import zipfile
from contextlib import suppress
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest import mock

import httpx
import pytest

from app.cli import demo
from harness.processes import Server, free_port, program
from harness.product import DDCF


class Demo(Server):
    def __init__(self, folder, name, **variables):
        port = free_port()
        self.get = partial(httpx.get, trust_env=False)
        self.url = f"http://127.0.0.1:{port}"
        super().__init__(
            [*DDCF, "demo", "--port", port], folder / name, cwd=folder, env=os.environ | variables
        )

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.get(f"{self.url}/readyz").is_success


def test_the_demo_keeps_to_its_own_home_and_trains_once(tmp_path):
    real = {"DDCF_HOME": str(tmp_path / "real"), "DDCF_DATABASE_URL": "real", "DDCF_API_KEY": "real"}
    with Demo(tmp_path, "first.log", **real, DDCF_REDIS_URL="real") as first:
        printed = first.log.read_text()
        replies = [first.get(url).json() for url in re.findall(r"curl '?([^'\s]+)", printed)]
    assert "synthetic" in printed
    assert [reply["strategy"] for reply in replies] == ["weighted_average", "single_intent", "similar"]
    assert all(item["title"] for reply in replies for item in reply["items"])
    assert not (tmp_path / "real").exists()

    with Demo(tmp_path, "second.log") as second:
        assert second.get(f"{second.url}/readyz").json()["model"] == replies[0]["model"]


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A local stand-in for GroupLens: the file that it serves, which is not there yet."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server, mock.patch.dict(os.environ, no_proxy="*"):
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(demo, "MOVIELENS_URL", f"http://127.0.0.1:{server.server_port}/films.zip")
        monkeypatch.chdir(tmp_path)
        yield tmp_path / "films.zip"
        server.shutdown()


def test_movielens_is_downloaded_and_handed_to_training(archive, ddcf, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        for name in ("ratings.csv", "movies.csv", "README.txt", "../../stray.txt"):
            file.writestr(f"ml-latest-small/{name}", name)
    archive.write_bytes(buffer.getvalue())
    monkeypatch.setattr(demo, "train", train := mock.Mock())
    monkeypatch.setattr(demo, "run", run := mock.Mock())
    assert "GroupLens" in ddcf.run("demo", "--movielens")
    assert [path.read_text() for path in train.call_args.args] == ["ratings.csv", "movies.csv"]
    assert run.call_args.args[0].home == archive.parent / "ddcf-demo" / "movielens"
    assert not list(archive.parent.rglob("stray.txt"))


@pytest.mark.parametrize("content", [None, b"<html>Sign in to use this network</html>"])
def test_a_failed_download_gives_cause_and_remedy(archive, ddcf, content):
    if content:
        archive.write_bytes(content)
    result = ddcf.attempt("demo", "--movielens")
    assert result.exit_code == 1
    assert re.search(
        r"Could not download MovieLens \(.*(404|not a zip).*leave out --movielens", result.stderr
    )


def test_an_untrusted_certificate_is_not_called_a_bad_connection(tmp_path, ddcf, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run([program("openssl"), *make.split()], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("certificate.pem", "key.pem")
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setattr(demo, "MOVIELENS_URL", f"https://127.0.0.1:{server.server_port}/films.zip")
        said = ddcf.attempt("demo", "--movielens").stderr
    assert ("certificate is not trusted" in said, "connection" in said) == (True, False)
