from collections import Counter
from unittest.mock import ANY

import pytest

from ddcf_core.artifact import load
from harness.processes import eventually
from harness.product import add_twin
from tests.faults.helpers import pairs_in, top, traffic
from training import sample


def active(deployment):
    with deployment.store() as store:
        return store.active_model()


def test_two_trainings_and_a_rollback_beside_two_busy_workers(trained, tmp_path):
    ddcf = trained.copy(tmp_path / "home")
    first = active(ddcf)
    larger = sample.generate(users=700, items=400).write(tmp_path)[0]
    (tmp_path / "wider.toml").write_text("channels = 10\ndimensions = 32\n")
    served, written = Counter(), set()

    def visit(http, user):
        http.put(f"/users/{user}/ratings/1", json={"rating": 5}).raise_for_status()
        written.add((user, "1"))
        for path in (f"/users/{user}/recommendations", "/users/1/recommendations", "/items/1/similar"):
            reply = http.get(path).raise_for_status().json()
            assert len(reply["items"]) == 10
            served[reply["model"]] += 1

    def models_on_fresh_connections():
        with service.new_client(headers={"Connection": "close"}) as http:
            return {http.get("/users/1/recommendations").json()["model"] for _ in range(20)}

    with ddcf.serve("--workers", 2) as service, traffic(service, visit, clients=2, pause=0.2):
        arguments = ["train", larger, "--config", tmp_path / "wider.toml", "--seed"]
        with ddcf.spawn(*arguments, 1) as one, ddcf.spawn(*arguments, 2) as two:
            outputs = [process.communicate()[0] for process in (one, two)]
        assert (one.returncode, two.returncode) == (0, 0), outputs
        latest = active(ddcf)
        assert models_on_fresh_connections() == {latest} != {first}
        eventually(lambda: served[latest])

        models = [load(folder) for folder in ddcf.settings.models.iterdir()]
        assert sorted(model.channels for model in models) == [8, 10, 10]
        ddcf.run("models", "activate", first)
        ddcf.run("models", "prune")
        assert models_on_fresh_connections() == {first}
    assert written <= pairs_in(ddcf)


def test_mixes_and_names_keep_their_meaning_over_retraining_and_rollback(trained, tmp_path):
    ddcf = trained.copy(tmp_path / "home")
    first = active(ddcf)
    with ddcf.serve() as service:
        everything = service.http.get("/users/nobody/recommendations?n=1000").json()["items"]
        members = {item["item_id"] for item in everything if item["intent"] == 3}
        service.http.patch("/intents/3", json={"name": "Mine"}).raise_for_status()
        service.http.post("/users/1/intent-mix", json={"weights": {"3": 1}, "save": True}).raise_for_status()
        before = top(service, "1")

        ddcf.run("train", "--seed", 1)
        assert service.http.get("/intents/3").json()["name"] == "Mine"
        assert len(members.intersection(top(service, "1"))) >= 5
        ddcf.run("train", "--seed", 2, "--fresh")  # The numbers may change, but not the mix's meaning.
        assert len(members.intersection(top(service, "1"))) >= 5

        ddcf.run("models", "activate", first)
        assert service.http.get("/intents/3").json()["name"] == "Mine"
        assert top(service, "1") == before


def test_a_model_that_cannot_be_loaded_leaves_the_last_one_serving(trained, tmp_path):
    ddcf = trained.copy(tmp_path / "home")
    with ddcf.serve() as service:
        before = service.http.get("/users/1/recommendations").json()
        (add_twin(ddcf, "damaged") / "v.npy").write_bytes(b"cut short")
        refused = service.http.post("/models/damaged/activate")
        assert (refused.is_error, "v.npy" in refused.json()["detail"]) == (True, True)
        with ddcf.store() as store:
            store.activate_model("damaged")
        assert service.http.get("/users/1/recommendations").json() == before | {"list_id": ANY}


@pytest.mark.parametrize("workers", [1, 2])
def test_copying_over_the_served_models_folder_does_no_harm(trained, tmp_path, workers):
    ddcf = trained.copy(tmp_path / "home")
    with ddcf.serve("--workers", workers) as service:
        eventually(lambda: service.log.read_text().count("Model loaded") == workers)
        before = top(service, "1")
        for path in ddcf.settings.models.glob("*/*"):
            path.write_bytes(b"")  # As `cp` leaves it for a moment.
        with service.new_client(headers={"Connection": "close"}) as http:
            for _ in range(10):
                assert [
                    item["item_id"] for item in http.get("/users/1/recommendations").json()["items"]
                ] == before
