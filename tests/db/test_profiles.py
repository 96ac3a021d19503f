"""Profiles of stored users, however they are read, beside those of their histories in Python's objects."""

import random
from dataclasses import replace

import numpy as np
import pytest

from ddcf_core.catalogue import Catalogue
from ddcf_core.profiles import fold_in
from ddcf_core.ratings import Rating
from ddcf_core.recommender import Recommender
from ddcf_core.records.events import Event
from tests.support.models import planted

ODD_IDS = ['a"b', "c\\", '\\"', "[1,2]", "é\x1f\x7f\u2028", "-7e3", "null"]
KINDS = ["view", "purchase", "return", "dislike", "impression", 'a "kind"']
AMOUNTS = [1, 2, 5, 2.5, 1 / 3, 1e-7, 1e9]


@pytest.fixture
def recommender(store):
    """Its model knows some of the odd ids."""
    model = planted()[1].with_scoring(half_life=3.0)
    model = replace(model, item_ids=[*ODD_IDS[:5], *model.item_ids[5:]], outside_ids=["outside"])
    return Recommender(Catalogue.load(store, model), store)


def some_writes(rng, model, users):
    items, now = [*ODD_IDS, *model.item_ids[5:9], "outside", "new"], model.scoring.clock.now
    times = [None, *(now + 30_000.25 * step for step in range(-5, 5))]
    ratings = [Rating(*map(rng.choice, (users, items, [*AMOUNTS[:5], 0, -1.5], times))) for _ in range(2)]
    events = [Event(*map(rng.choice, (users, items, KINDS, times, AMOUNTS))) for _ in range(4)]
    return [rows[: rng.randint(0, 4)] for rows in (ratings, events)]


def assert_same(found, expected):
    positions = {item: 10_000 + at for at, item in enumerate(sorted(expected.outside))}
    assert {*found.outside} == {*expected.outside}
    assert found.seen == expected.seen

    def arrays(profile):
        contacts = profile.placed(positions).contacts
        own = *profile.rated, profile.intents, profile.embeddings, profile.blended, *profile.notes.values()
        return *own, contacts[:, contacts[0].argsort()].astype(int)

    for one, other in zip(arrays(found), arrays(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-4)


def test_packed_rows_give_the_profile_of_the_history_whether_summed_or_not(store, recommender, monkeypatch):
    rng, users, model = random.Random(0), ["u", "v", 'w"'], recommender.model
    store.save_mix("empty", [])
    for _ in range(30):
        store.write(some_writes(rng, model, users))
        expected = {user_id: fold_in(model, [user.history])[0] for user_id, user in store.all_users()}
        monkeypatch.setattr("ddcf_core.db.users.SUMMED_ABOVE", rng.randint(0, 40))
        for user_id, person in recommender.people(store.users([*users, "empty"])).items():
            assert_same(person.profile, expected[user_id])
