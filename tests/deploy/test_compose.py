"""The compose file's own commands and variables, run as local processes, without a Docker engine."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from harness.processes import Server, eventually, free_port, program
from training import sample

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
MONITORING = ROOT / "docker" / "monitoring"
VARIABLE = re.compile(r"\$\{(\w+):([-?])([^}]*)\}")


class Container(Server):
    def is_ready(self):
        return True

    def stop(self):
        self.kill()


def make_secrets(folder):
    subprocess.run([program("make"), "-sf", ROOT / "Makefile", ".env"], cwd=folder, check=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


def services(variables, local):
    """The file with its variables filled in, and the containers' addresses replaced by local ones."""

    def value(match):
        name, kind, default = match.groups()
        return variables[name] if kind == "?" else variables.get(name, default)

    addresses = re.compile("|".join(map(re.escape, local)))
    text = addresses.sub(lambda match: str(local[match[0]]), COMPOSE)
    return yaml.safe_load(VARIABLE.sub(value, text).replace("$$", "$"))["services"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("compose")
    sample.generate(users=60, items=48, intents=4).write(folder)
    variables = make_secrets(folder) | {"POSTGRES_PASSWORD": postgres.password}
    variables |= {"RATINGS": "ratings.csv", "ITEMS": "items.csv"}
    api_port, redis_port = free_port(), free_port()
    local = {
        "postgres:5432/ddcf": postgres.new_database().partition("@")[2],
        "redis:6379": f"127.0.0.1:{redis_port}",
        "6379": redis_port,
        "0.0.0.0": "127.0.0.1",
        "8000": api_port,
    }
    defined = services(variables, local)
    defined["redis"]["command"] += ["--bind", "127.0.0.1"]
    program(defined["redis"]["command"][0])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def options(name):
        image = os.environ | {"PATH": path, "DDCF_HOME": str(folder / "home"), "TMPDIR": str(folder)}
        given = {key: str(value or "") for key, value in defined[name].get("environment", {}).items()}
        return {"cwd": folder, "env": image | given}

    def answers():
        with suppress(httpx.TransportError):
            return api.get("/readyz").status_code == 200

    subprocess.run(defined["migrate"]["command"], check=True, **options("migrate"))
    with ExitStack() as running:
        for name in ("redis", "trainer", "api"):
            running.enter_context(
                Container(defined[name]["command"], folder / f"{name}.log", **options(name))
            )
        key = {"Authorization": f"Bearer {variables['DDCF_READ_KEY']}"}
        url = f"http://127.0.0.1:{api_port}"
        api = running.enter_context(httpx.Client(base_url=url, headers=key, trust_env=False))
        eventually(answers, timeout=240)
        proxied = options("api")["env"] | {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
        subprocess.run(defined["api"]["healthcheck"]["test"][1:], check=True, env=proxied)
        yield api, defined, variables


def test_the_stack_answers_from_postgres_and_redis(stack, postgres):
    api, defined, _ = stack
    reply = api.get("/users/1/recommendations").json()
    assert reply["strategy"] == "weighted_average"
    assert all(item["title"] for item in reply["items"])

    settings = defined["api"]["environment"]
    with psycopg.connect(settings["DDCF_DATABASE_URL"], password=postgres.password) as database:
        assert database.execute("SELECT count(*) FROM ratings").fetchone()[0] > 0
    keys = [program("redis-cli"), "-u", settings["DDCF_REDIS_URL"], "--scan"]
    eventually(lambda: subprocess.run(keys, capture_output=True, check=True).stdout.strip())


def test_the_stack_needs_its_keys(stack):
    api, _, variables = stack
    rating = {"url": "/users/new/ratings/1", "json": {"rating": 5}}
    assert api.get("/intents", headers={"Authorization": ""}).status_code == 401
    assert api.put(**rating).status_code == 403
    assert api.put(**rating, headers={"Authorization": f"Bearer {variables['DDCF_API_KEY']}"}).is_success


def test_every_metric_and_label_in_the_dashboard_and_the_alerts_exists(stack):
    api, _, variables = stack
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    rules = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
    queries = [query["expr"] for query in rules + [target for panel in panels for target in panel["targets"]]]
    writing = {"Authorization": f"Bearer {variables['DDCF_API_KEY']}"}
    api.post("/experiments", json={"model": "trending", "share": 0.5}, headers=writing)
    lists = [api.get(f"/users/{user}/recommendations").json() for user in range(60)]
    clicks = [{"item_id": "1", "kind": "click", "list_id": listed["list_id"]} for listed in lists]
    api.post("/events", json={"events": clicks}, headers=writing)
    eventually(lambda: "ddcf_training_failing 0" in api.get("/metrics").text)
    exposed = api.get("/metrics").text
    api.delete("/experiments/current", headers=writing)
    sides = [side for query in queries for side in query.split(" / ")]
    named = [(metric, query) for query in sides for metric in re.findall(r"ddcf_\w+", query)]
    assert len(named) > 10
    for metric, query in named:
        series = re.search(rf"^{metric}[{{ ].*", exposed, re.MULTILINE)
        assert series, metric
        grouped = [label for group in re.findall(r"by \((.*?)\)", query) for label in group.split(", ")]
        for label in grouped + re.findall(rf"{metric}{{(\w+)=", query):
            assert f'{label}="' in series[0], (metric, label)


def test_secrets_are_random_private_and_have_no_default(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    first, second = make_secrets(folder), make_secrets(tmp_path_factory.mktemp("secrets"))
    assert len({*first.values(), *second.values()}) == 2 * len(first)
    assert (folder / ".env").stat().st_mode & 0o077 == 0
    secret = {(name, kind) for name, kind, _ in VARIABLE.findall(COMPOSE) if re.search("KEY|PASSWORD", name)}
    assert secret == {(name, "?") for name in first}


def test_an_env_file_without_keys_gets_them_and_keeps_the_rest(tmp_path):
    (tmp_path / ".env").write_text("DDCF_API_KEY=\nPOSTGRES_PASSWORD=mine\nRATINGS=ratings.csv")
    made = make_secrets(tmp_path)
    assert (made["RATINGS"], made["POSTGRES_PASSWORD"], len(made["DDCF_API_KEY"])) == (
        "ratings.csv",
        "mine",
        48,
    )
    assert make_secrets(tmp_path) == made
    assert all("make .env" in remedy for _, kind, remedy in VARIABLE.findall(COMPOSE) if kind == "?")


def test_every_mounted_file_exists():
    mounted = re.findall(r"\./(docker/[^:]+):", COMPOSE)
    assert mounted and all((ROOT / name).is_file() for name in mounted)
