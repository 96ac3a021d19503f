"""The manual's commands, requests, code and references work."""

import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.processes import program
from harness.product import Deployment
from training.config import Config

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
MODEL_PAGE = (ROOT / "docs" / "model.md").read_text()


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_readme_and_the_python_example_work_from_top_to_bottom(sample_files, tmp_path):
    program("curl")
    for source, name in zip(sample_files, ("ratings.csv", "movies.csv"), strict=True):
        shutil.copy(source, tmp_path / name)
    deployment = Deployment(tmp_path / "ddcf-data")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    del environment["DDCF_HOME"]

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    train, serve, *later = "".join(blocks(README, "sh")).splitlines()
    run("sh", "-c", train)
    assert serve == "ddcf serve"
    with deployment.serve() as service:

        def run_line(line):
            line = line.replace("curl ", "curl --fail-with-body --noproxy '*' ")
            return run("sh", "-c", line.replace("localhost:8000", service.url))

        exchanges = re.findall(r"\$ (curl.*?)\n(.*?\]\})", blocks(README, "console")[0], re.DOTALL)
        assert len(exchanges) == 3
        for request, shown in exchanges:
            reply, shown = json.loads(run_line(request)), json.loads(shown)
            assert reply["strategy"] == shown["strategy"]
            # Which items lead depends on the processor's rounding, but not what they are called.
            for item, expected in zip(reply["items"], shown["items"], strict=True):
                assert expected.keys() <= item.keys()
                assert service.http.get(f"/items/{expected['item_id']}").json()["title"] == expected["title"]
        for line in later:
            run_line(line)
    assert (tmp_path / "lists.csv").is_file()
    printed = run(sys.executable, "-c", blocks(MODEL_PAGE, "python")[0])
    assert [line.split()[0] for line in printed.splitlines()] == ["weighted_average", "intent_mix"]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_and_functions_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]
    for name in re.findall(r"`((?:training|ddcf_core)\.[\w.]+)`", text):
        assert pkgutil.resolve_name(name)


def test_every_training_setting_is_described():
    assert [name for name in Config.model_fields if f"`{name}`" not in MODEL_PAGE] == []
