"""The product as a user runs it: a home, its settings, the command and the service."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from click.testing import CliRunner

from app.cli import main
from app.settings import Settings
from ddcf_core.artifact import load, publish
from ddcf_core.db import Store
from harness.processes import Server, free_port, program

DDCF = [sys.executable, "-m", "app"]


class Service(Server):
    """`ddcf serve`, with an httpx client as `http`."""

    def __init__(self, deployment, arguments, ready):
        self.port, self.ready = free_port(), ready
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = self.new_client()
        command = [*DDCF, "serve", "--port", self.port, *arguments]
        log = deployment.home.parent / f"serve-{self.port}.log"
        super().__init__(command, log, env=deployment.environment())

    def new_client(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False, **options)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get(self.ready).status_code == 200

    def ids(self, path, **parameters):
        """The item ids of a list."""
        reply = self.http.get(path, params=parameters or None)
        assert reply.status_code == 200, reply.text
        return [item["item_id"] for item in reply.json()["items"]]

    def stop(self):
        self.http.close()
        super().stop()


class Demo(Server):
    """`ddcf demo`, started in a folder, with these variables set."""

    def __init__(self, folder, *arguments, **variables):
        port = free_port()
        self.url, self.folder, self.variables = f"http://127.0.0.1:{port}", folder, variables
        command = [*DDCF, "demo", *arguments, "--port", port]
        super().__init__(command, folder / f"demo-{port}.log", cwd=folder, env=os.environ | variables)

    def get(self, path):
        return httpx.get(self.url + path, timeout=60, trust_env=False)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.get("/readyz").is_success

    def shell(self, script):
        return shell(script, self.folder, self.url, **self.variables)


def shell(script, folder, url="", **variables):
    """The output of a manual's commands, all of which must succeed. Its server is the one at `url`."""
    program("curl")
    script = script.replace("curl ", "curl --silent --fail-with-body ")
    script = re.sub("(http://)?localhost:8000", url, script)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "DDCF_HOME": "", "no_proxy": "*"} | variables
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, (script, done.stdout, done.stderr)
    return done.stdout


class Deployment:
    """A home and its settings, given as keywords: redis_url=... sets DDCF_REDIS_URL."""

    def __init__(self, home, **settings):
        self.home = Path(home)
        self.variables = {f"DDCF_{name.upper()}": value for name, value in settings.items() if value}
        self.variables["DDCF_HOME"] = str(home)
        self.settings = Settings(self.home, **settings)

    def environment(self):
        return os.environ | self.variables

    def store(self):
        return Store.open(self.home, self.settings.database_url, migrate=True)

    def attempt(self, *arguments):
        """Run the command in this process, which is quick. A traceback fails the test."""
        return CliRunner().invoke(main, [*map(str, arguments)], env=self.variables, catch_exceptions=False)

    def run(self, *arguments):
        """The standard output of a command that must succeed."""
        result = self.attempt(*arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    def spawn(self, *arguments, **options):
        """The command as a process of its own, with both of its outputs in `stdout`."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*DDCF, *map(str, arguments)], env=self.environment(), **pipes, **options)

    def serve(self, *arguments, ready="/readyz"):
        """For use in `with`. Without a model, wait for "/healthz"."""
        return Service(self, arguments, ready)

    def copy(self, home, **settings):
        """A deployment with all that this one has stored, to change at will."""
        other = Deployment(home, **settings)
        if not other.settings.database_url:
            shutil.copytree(self.home, home)
            return other
        with TemporaryDirectory() as folder:
            self.run("backup", Path(folder, "backup"))
            other.run("restore", Path(folder, "backup"))
        return other


def add_twin(deployment, model_id, rejected=None):
    """Publish the active model again under another id, without activating it. Returns its folder."""
    with deployment.store() as store:
        model = load(deployment.settings.models / store.active_model())
        twin = model.described(id=model_id)
        folder = publish(twin, deployment.settings.models)
        store.add_model(model_id, len(model.user_ids), len(model.item_ids), {}, rejected)
    return folder
