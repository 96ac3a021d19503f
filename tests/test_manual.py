"""The manual's commands, requests, code and references work."""

import csv
import json
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from harness.processes import eventually
from harness.product import Demo, Deployment, shell
from training import sample, shop_sample
from training.config import Config

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
MODEL_PAGE = (ROOT / "docs" / "model.md").read_text()


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


def table(path):
    return [*csv.DictReader(path.read_text().splitlines())]


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


def test_the_readme_and_the_python_examples_work_beside_the_demo(tmp_path):
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / ".venv" / "bin" / "activate").touch()  # The tests' own environment is on the path.
    folder, real = tmp_path / "ddcf-demo" / "sample", tmp_path / "real"
    with Demo(tmp_path, DDCF_HOME=str(real)) as demo:
        exchanges = re.findall(r"\$ (curl.*?)\n(.*?\]\})", blocks(README, "console")[0], re.DOTALL)
        assert len(exchanges) == 3
        for request, shown in exchanges:
            reply, shown = json.loads(demo.shell(request)), json.loads(shown)
            assert reply["strategy"] == shown["strategy"]
            # Which items lead depends on the processor's rounding, but not what they are called.
            for item, expected in zip(reply["items"], shown["items"], strict=True):
                assert expected.keys() <= item.keys()
                assert demo.get(f"/items/{expected['item_id']}").json()["title"] == expected["title"]

        demo.shell("".join(blocks(README.partition("## Day to day")[2], "sh")))
        eventually(lambda: demo.get("/readyz").json()["model"] != reply["model"])
        assert "\nada," in (folder / "lists.csv").read_text()
        example = shlex.quote(blocks(README, "python")[0])
        assert len(demo.shell(f"PYTHONPATH={ROOT / 'client'} python -c {example}").splitlines()) == 4
        assert demo.get("/users/ada/events").json()["total"] == 1
    assert not real.exists()
    printed = shell(f"python -c {shlex.quote(blocks(MODEL_PAGE, 'python')[0])}", folder)
    assert [line.split()[0] for line in printed.splitlines()] == ["weighted_average", "intent_mix"]


def test_the_readme_starts_from_ones_own_files(tmp_path):
    sample.generate(users=60, items=48, intents=4).write(tmp_path)[1].rename(tmp_path / "movies.csv")
    train, serve = blocks(README, "sh")[0].splitlines()
    assert "It is now the active model" in shell(train, tmp_path)
    assert serve == "ddcf serve"


def test_an_orders_export_becomes_five_pages(tmp_path):
    page = (ROOT / "docs" / "shop.md").read_text()
    files = shop_sample.write(tmp_path)
    assert [text.split()[0] for text in blocks(page, "text")] == [
        path.read_text().split()[0] for path in files
    ]
    products = {row["sku"]: row for row in table(files[1])}
    start, *steps = blocks(page, "sh")
    assert start.splitlines()[1] == "ddcf serve"
    shell(start.splitlines()[0], tmp_path)
    with Deployment(tmp_path / "ddcf-data").serve() as service:

        def replies(step):
            return [json.loads(shell(line, tmp_path, service.url)) for line in step.splitlines()]

        (home, new), (together, similar), carts, (ranked, found) = map(replies, steps[:4])
        shell(steps[4], tmp_path)
        replies(steps[5])
        assert "2" not in ids(replies(steps[1])[0])  # It has just run out of stock.

    def column(name, *lists):
        return [products[item][name] for reply in lists for item in ids(reply)]

    assert {"Buy again", "Trending"} < {row["title"] for row in home["rows"]}
    assert {*column("in_stock", *home["rows"], new, together, similar, *carts)} == {"true"}
    assert {*column("brand", new)} == {"Fenwold"}
    assert ids(together)[0] == "2"
    assert all({*ids(cart)[:2]} == {"2", "26"} for cart in carts)
    assert sorted(ids(ranked), key=int) == ["2", "4", "6", "8", "10"]
    assert all("Christmas Candles" in title for title in column("title", found))
    orders = table(files[0])
    had = {(row["customer_id"], row["sku"]) for row in orders}
    fresh, again = (
        {(row["user_id"], row["item_id"]) for row in table(tmp_path / name)}
        for name in ("new.csv", "again.csv")
    )
    assert len(fresh) == 4 * 600 and not fresh & had and again < had
    assert any(not row["customer_id"] for row in orders) and any(row["quantity"] == "-1" for row in orders)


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
