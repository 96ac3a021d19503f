"""Profiles of stored users, however they are read, beside those of their histories in Python's objects."""

import asyncio
import random
from contextlib import aclosing
from dataclasses import replace

import numpy as np
import pytest

from app.serving.service import Service
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import arrivals
from ddcf_core.profiles import Profile, fold_in
from ddcf_core.ratings import Rating
from ddcf_core.recommender import Ask, Recommender
from ddcf_core.records.events import Event, Events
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


def test_an_updated_profile_is_the_rebuilt_one_whatever_came_between(store, recommender, monkeypatch):
    for module in ("arrivals", "users"):
        monkeypatch.setattr(f"ddcf_core.db.{module}.LONG_HISTORY", 3)
    rng, users, model = random.Random(1), ["u", "v", 'w"'], recommender.model
    others = [
        lambda: store.delete_rating(rng.choice(users), rng.choice(ODD_IDS)),
        lambda: store.delete_events(rng.choice(users), rng.choice(ODD_IDS)),
        lambda: store.delete_item(rng.choice(ODD_IDS)),
        lambda: store.save_mix(rng.choice(users), None),
        lambda: store.merge_users(*rng.sample(users, 2)),
        lambda: store.import_data([Events.of([Event(rng.choice(users), "9", "view", rng.random() * 1e9)])]),
    ]
    workers, updates = [{}, {}], 0  # The second one looks more rarely, and so falls several writes behind.
    for step in range(120):
        store.write(some_writes(rng, model, users))
        if rng.random() < 0.2:
            rng.choice(others)()
        monkeypatch.setattr("ddcf_core.db.users.SUMMED_ABOVE", rng.choice([0, 10_000]))
        rebuilt = recommender.people(store.users(users))
        for held in workers[: 1 + (step % 5 == 0)]:
            since = {
                user_id: each.revision for user_id, each in held.items() if each.profile.times is not None
            }
            read = store.users(users, since=since)
            updates += sum(user.partial for user in read.values())
            people = recommender.people(read, held)
            assert people.keys() == rebuilt.keys()
            for user_id, person in people.items():
                assert person.revision == rebuilt[user_id].revision
                assert_same(person.profile, rebuilt[user_id].profile)
                held[user_id] = person._replace(profile=Profile.from_bytes(person.profile.blob))
    assert updates > 100


def test_a_write_between_the_trail_and_the_rows_makes_for_a_whole_read(store, monkeypatch):
    store.write([[Event("u", str(item), "view") for item in range(arrivals.LONG_HISTORY)]])
    since = store.revisions(["u"])[1]
    store.write([[Event("u", "a", "view")]])
    assert store.users(["u"], since=since)["u"].history.activity.item_ids == ["a"]

    def and_a_write(*arguments):
        store.write([[Event("u", "b", "view")]])
        return arrivals.items_between(*arguments)

    monkeypatch.setattr("ddcf_core.db.users.items_between", and_a_write)
    assert store.users(["u"], since=since) == store.users(["u"])


def test_a_replica_updates_the_profile_that_another_left_in_redis(trained, own_redis, tmp_path, database_url):
    deployment, partial = (
        trained.copy(tmp_path / "home", redis_url=own_redis.url, database_url=database_url),
        [],
    )

    async def replica(events):
        async with aclosing(Service(deployment.settings)) as service:
            await service.writer.record(events)
            read = service.store.users

            def noting(*arguments, **options):
                partial.append((users := read(*arguments, **options))["u"].partial)
                return users

            service.store.users = noting
            return await service.lists.answer(Ask("u"))

    asyncio.run(
        replica([Event("u", str(n % 40 + 1), "view", 1.6e9 + n) for n in range(arrivals.LONG_HISTORY)])
    )
    updated = asyncio.run(replica([Event("u", "50", "purchase"), Event("u", "3", "dislike")]))
    own_redis.client.flushall()
    assert asyncio.run(replica([]))["items"] == updated["items"]
    assert partial == [False, True, False]
