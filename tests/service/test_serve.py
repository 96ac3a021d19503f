"""The `ddcf serve` process."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from harness.processes import eventually, free_port, program
from harness.product import DDCF, Deployment


@pytest.mark.parametrize(
    ("settings", "arguments", "remedy"),
    [
        ({}, ["--host", "0.0.0.0"], "Set DDCF_API_KEY"),
        ({"api_key": "same", "read_key": "same"}, [], "a value of its own"),
        ({"redis_url": "redis://:s3cret/@127.0.0.1"}, [], "DDCF_REDIS_URL"),
        ({"redis_url": "redis://:s3cret@127.0.0.1:{port}?ssl_mode=on"}, [], "unknown option"),
        ({"redis_url": "redis://:s3cret@127.0.0.1:{port}?socket_timeout=soon"}, [], "DDCF_REDIS_URL"),
        ({"database_url": "mysql://me:s3cret@127.0.0.1/ddcf"}, [], "DDCF_DATABASE_URL"),
    ],
)
def test_unsafe_or_unreadable_settings_are_refused(tmp_path, settings, arguments, remedy):
    settings = {name: value.format(port=free_port()) for name, value in settings.items()}
    result = Deployment(tmp_path, **settings).attempt("serve", "--port", free_port(), *arguments)
    assert result.exit_code == 1
    assert remedy in result.output
    assert "s3cret" not in result.output


def test_a_taken_port_is_named(ddcf, server):
    result = ddcf.attempt("serve", "--port", server.port)
    assert result.exit_code == 1
    assert "--port" in result.output


def test_workers_do_not_outlive_a_killed_parent(trained, tmp_path):
    def port_is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", service.port)):
            return True

    with trained.copy(tmp_path / "home").serve("--workers", 2) as service:
        try:
            eventually(lambda: service.log.read_text().count("Model loaded") == 2)
            service.process.kill()
            eventually(lambda: port_is_free() and service.log.read_text().count('"Stopped"') == 2)
        finally:
            service.kill()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_start_that_fails_in_the_workers_ends_with_an_error(ddcf, tmp_path, workers):
    (tmp_path / "fastapi_swagger.py").write_text("")  # As after a broken install.
    ddcf.variables["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    with ddcf.spawn("serve", "--port", free_port(), "--workers", workers) as process:
        output = process.communicate(timeout=60)[0]
    assert (process.returncode > 0, "fastapi_swagger" in output) == (True, True), output


@pytest.mark.parametrize("workers", [1, 2])
def test_another_projects_folder_and_variables_do_no_harm(trained, redis_server, tmp_path, workers):
    deployment = trained.copy(tmp_path / "home", redis_url=redis_server.url)
    deployment.variables["PROMETHEUS_MULTIPROC_DIR"] = str(tmp_path / "missing")
    for name in ("app", "training", "signal"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    service = deployment.serve("--workers", workers)
    service.command[: len(DDCF)] = [program("ddcf", Path(sys.executable).parent)]
    service.options["cwd"] = tmp_path
    with service:
        assert service.ids("/users/1/recommendations")
        assert (
            'ddcf_recommendations_total{strategy="weighted_average"} 1.0' in service.http.get("/metrics").text
        )


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "app", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"torch", "numpy", "fastapi", "sqlalchemy", "training"}


def test_serving_loads_no_torch_and_finishes_its_requests_when_stopped(trained, tmp_path):
    deployment = trained.copy(tmp_path / "home")
    deployment.variables["PYTHONPROFILEIMPORTTIME"] = "1"
    body = b'{"rating": 5}'
    head = (
        "PUT /users/last/ratings/1 HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )

    def refuses_newcomers():
        with suppress(httpx.TransportError):
            return not service.http.get("/healthz")
        return True

    with deployment.serve() as service, socket.create_connection(("127.0.0.1", service.port), 30) as client:
        assert service.ids("/users/1/recommendations", explain=True) and service.ids("/intents/0")
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)
        service.process.terminate()
        eventually(refuses_newcomers)
        client.sendall(body)
        assert b"200 OK" in client.recv(1000)
        assert service.process.wait(30) == 0

    loaded = {line.split("|")[-1].strip() for line in service.log.read_text().splitlines()}
    assert "numba" in loaded
    assert not loaded & {"torch", "training"}
    with deployment.store() as store:
        assert store.user_ratings("last", 10)[1] == 1
