"""The door from Python."""

from unittest.mock import ANY

import pytest

from ddcf_core.errors import InputError
from ddcf_core.recommender import Ask, NoModelError, Recommender
from tests.service.lists import ok


@pytest.fixture(scope="module")
def recommender(trained):
    with Recommender.open(trained.home) as recommender:
        yield recommender


def test_python_gets_what_the_service_gives(trained, recommender, tmp_path):
    with trained.copy(tmp_path / "home").serve() as service:
        get, post = service.http.get, service.http.post
        pairs = [
            (get("/users/1/recommendations?n=3&explain=true"), Ask("1", n=3, explain=True)),
            (get("/users/2/recommendations?intent=1&exclude=12"), Ask("2", intent=1, exclude="12")),
            (get("/users/nobody/recommendations?offset=4"), Ask("nobody", offset=4)),
            (get("/items/5/similar?user=1"), Ask("1", similar_to="5")),
            (post("/users/3/intent-mix", json={"weights": {"2": 1}}), Ask("3", weights={2: 1})),
        ]
    for reply, ask in pairs:
        assert recommender.recommend_all([ask])[0] | {"list_id": ANY, "arm": None} == ok(reply)


def test_histories_need_no_store_and_mix_with_other_asks(recommender):
    def ids(replies):
        return [[item["item_id"] for item in reply["items"]] for reply in replies]

    users = recommender.store.users(["1", "2"])
    asks = [Ask(history=users["1"].history), Ask("1"), Ask("2", history=users["2"].history)]
    in_memory = Recommender(recommender.catalogue).recommend_all(asks)
    assert ids(in_memory) == ids(map(recommender.recommend, ["1", "nobody", "2"]))


@pytest.mark.parametrize("options", [{"n": 0}, {"offset": -1}, {"diversity": 2}, {"intent": 99}])
def test_bad_options_are_refused(recommender, options):
    with pytest.raises(InputError):
        recommender.recommend("1", **options)


def test_a_home_without_a_model_says_so(tmp_path):
    with pytest.raises(NoModelError, match="ddcf train"), Recommender.open(tmp_path):
        pass
