"""The package as pip builds it from the source archive, used away from the checkout."""

import subprocess
import sys
from pathlib import Path

from harness.product import Deployment
from training import sample

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_installed_package_migrates_trains_and_serves(tmp_path, monkeypatch):
    python("-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path, cwd=ROOT)
    site, offline = tmp_path / "site", ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    python("-m", "pip", "install", *offline, "--target", site, *tmp_path.glob("*.tar.gz"))
    files = {path.relative_to(ROOT) for path in (ROOT / "app").rglob("*.*") if path.suffix != ".pyc"}
    assert not [path for path in files if not (site / path).is_file()]  # The explorer's files too.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    places = python("-c", "import app, ddcf_core, training; print(app, ddcf_core, training)")
    assert places.count(str(site)) == 3

    ddcf = Deployment(tmp_path / "home")
    ratings, items = sample.generate(users=60, items=48, intents=4).write(tmp_path)
    for arguments in (["migrate"], ["train", ratings, "--items", items]):
        python(site / "bin" / "ddcf", *arguments, env=ddcf.environment())
    with ddcf.serve() as service:
        assert len(service.ids("/users/1/recommendations")) == 10
        assert "swagger" in service.http.get("/docs").raise_for_status().text
