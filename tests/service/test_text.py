"""New items from their text, over HTTP, with words alone and with a text model."""

import shutil
import sys
from pathlib import Path

import pytest

from ddcf_core.recommender import Recommender
from ddcf_core.text.sentences import TextModel
from tests.service.lists import ok, unique

MINI_LM = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def text_model():
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download(MINI_LM, "onnx/model_quantized.onnx")
        return Path(hub.hf_hub_download(MINI_LM, "tokenizer.json")).parent
    except Exception as error:
        pytest.skip(f"The hub cannot be reached: {error}")


def themes_near(http, item):
    similar = ok(http.get(f"/items/{item}/similar", params={"n": 5}))["items"]
    return {ok(http.get(f"/items/{each['item_id']}"))["categories"][0] for each in similar}


def test_a_new_item_is_placed_on_the_next_request(trained, tmp_path):
    with trained.copy(tmp_path / "home").serve() as service:
        http = service.http
        [original] = service.ids("/users/nobody/recommendations", category="Horror", n=1)
        known = ok(http.get(f"/items/{original}"))
        sequel = {"title": f"{known['title']} II", "categories": [*known["categories"], "New"]}
        ok(http.put("/items/sequel", json=sequel))
        ok(http.put("/items/other", json={"title": "Showdown at Dry Fork II", "categories": ["New"]}))

        assert ok(http.get("/items/sequel"))["intent"] == known["intent"]
        assert original in service.ids("/items/sequel/similar")
        assert "sequel" in service.ids(f"/items/{original}/similar", n=20)
        assert themes_near(http, "other") == {"Western"}

        ok(http.put(f"/users/fan/ratings/{original}", json={"rating": 5}))
        first, _ = ok(http.get("/users/fan/recommendations?category=New&explain=true"))["items"]
        assert first["item_id"] == "sequel"
        assert first["reason"] == {"signal": "text", "text": f"new, and like {known['title']}"}

        ok(http.put("/users/early/ratings/sequel", json={"rating": 5}))
        early = ok(http.get("/users/early/recommendations?explain=true&n=1"))
        assert early["strategy"] == "weighted_average"
        assert early["items"][0]["reason"]["text"] == "like the new items that you chose"

        ok(http.patch("/items/other", json={"title": "Blind Date in Lisbon II"}))
        assert themes_near(http, "other") == {"Romance"}


def test_a_text_model_travels_with_the_model(text_model, ddcf, sample_files, tmp_path, monkeypatch):
    folder, settings = shutil.copytree(text_model, tmp_path / "minilm"), tmp_path / "quick.toml"
    settings.write_text("epochs = 6\nreplay = false")
    train = "train", "--config", settings
    ddcf.run(*train, sample_files[0], "--items", sample_files[1], "--text-model", folder)
    shutil.rmtree(folder)
    with ddcf.serve() as service:
        ok(service.http.put(f"/items/{(item := unique('item'))}", json={"title": "Cowboy gunslinger rodeo"}))
        assert themes_near(service.http, item) == {"Western"}
        steered = service.ids("/users/nobody/recommendations", q="cattle ranchers", n=5)  # No item says so.
        assert {*steered} <= {*service.ids("/lists/new", category="Western", n=1000), item}

    def intent():
        with Recommender.open(ddcf.home) as recommender:
            return recommender.catalogue.intent(recommender.catalogue.position(item))

    ddcf.run(*train)
    with monkeypatch.context() as patch:
        patch.setattr(TextModel, "embed_all", lambda *_: pytest.fail("A restart embedded old items."))
        assert intent() is not None
    ddcf.run(*train, "--text-model", "none")
    assert intent() is None


def test_a_text_model_that_cannot_run_says_why(trained, tmp_path, monkeypatch):
    ddcf = trained.copy(tmp_path / "home")

    def refusal():
        result = ddcf.attempt("train", "--text-model", tmp_path)
        assert result.exit_code
        return result.output

    assert "No model.onnx was found" in refusal()
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("Not found")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        assert "pip install 'ddcf[text]'" in refusal()
    pytest.importorskip("onnxruntime")
    assert "cannot be run" in refusal()
