import io
import json
import os
import re
import ssl
import subprocess
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest import mock

import pytest

from app.cli import demo
from harness.processes import program
from harness.product import Demo


def test_the_demo_takes_the_key_keeps_to_its_own_home_and_trains_once(tmp_path):
    real = {"DDCF_HOME": str(tmp_path / "real"), "DDCF_DATABASE_URL": "real", "DDCF_REDIS_URL": "real"}
    with Demo(tmp_path, "--shop", **real, DDCF_API_KEY="secret") as first:
        printed = first.log.read_text()
        rows, together, trending = (json.loads(first.shell(line)) for line in re.findall("curl .*", printed))
        assert first.get("/lists/trending").status_code == 401
    assert "synthetic" in printed and "secret" not in printed
    assert {"Buy again", "Trending"} < {row["title"] for row in rows["rows"]}
    assert together["items"][0]["title"] == "Alder Coffee Beans"
    assert "Christmas" in trending["items"][0]["title"]
    assert not (tmp_path / "real").exists()

    with Demo(tmp_path, "--shop") as second:
        assert second.get("/lists/trending").json()["model"] == rows["model"]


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
    assert run.call_args.args[0].home == archive.parent / "ddcf-demo" / "movielens" / "ddcf-data"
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
