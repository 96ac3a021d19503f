"""Inside one worker: shared batches, caches, and its copy of the model and the catalogue."""

import asyncio
import gc
import threading
import weakref
from contextlib import aclosing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from app.limits import MAX_SLOW_LISTS, OverloadedError
from app.serving import chores, follower, listener
from app.serving.service import Service
from ddcf_core import vocabulary
from ddcf_core.artifact import load
from ddcf_core.catalogue import Catalogue
from ddcf_core.db import Rating
from ddcf_core.recommender import Ask, Recommender
from ddcf_core.records.events import Event
from ddcf_core.records.items import ItemEdit
from harness.processes import eventually
from harness.product import add_twin

ITEMS = st.sampled_from(["1", "2", "new", "newer", "newest"])
CATEGORIES = st.lists(st.sampled_from(["a", "b"]), unique=True)
PRICES = st.dictionaries(st.just("price"), st.none() | st.integers(1, 3))
CHANGES = st.one_of(
    st.tuples(
        st.just("edit_item"),
        st.builds(
            ItemEdit, ITEMS, st.sampled_from(["", "A title"]), CATEGORIES, st.booleans(), attributes=PRICES
        ),
    ),
    st.tuples(st.just("delete_item"), ITEMS),
    st.tuples(st.just("write"), ITEMS.map(lambda item: [[Rating("someone", item, 5)]])),
)


def ask(service, user):
    return service.lists.answer(Ask(user))


def count_calls(monkeypatch, target, name):
    calls, original = [], getattr(target, name)
    monkeypatch.setattr(target, name, lambda *args, **named: calls.append(args) or original(*args, **named))
    return calls


@pytest.mark.parametrize("many", [vocabulary.MANY, 10])
def test_following_changes_gives_the_same_catalogue_as_loading_it(trained, tmp_path, monkeypatch, many):
    deployment = trained.copy(tmp_path / "home")
    monkeypatch.setattr(vocabulary, "MANY", many)
    monkeypatch.setattr(vocabulary, "PART", 2)

    def contents(catalogue):
        masks = [catalogue.shelf.within(wanted).tolist() for wanted in ([], ["a"], ["b"], ["a", "b"])]
        described = [
            (catalogue.leader(at), catalogue.shelf.categories(at)) for at in range(len(catalogue.ids))
        ]
        return [*catalogue.ids], {**catalogue.positions}, [*catalogue.titles], described, masks

    @settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(CHANGES, max_size=4))
    def check(changes):
        for method, *arguments in changes:
            getattr(store, method)(*arguments)
        followed.apply(*store.items(followed.revision))
        assert contents(followed) == contents(Catalogue.load(store, followed.model))

    with deployment.store() as store:
        followed = Catalogue.load(store, load(deployment.settings.models / store.active_model()))
        check()


def test_requests_of_one_turn_share_their_reads_and_a_second_worker_uses_redis(
    trained, own_redis, tmp_path, monkeypatch
):
    deployment = trained.copy(tmp_path / "home", redis_url=own_redis.url)

    async def one_worker():
        async with aclosing(Service(deployment.settings)) as service:
            await service.follower.catch_up()
            reads = [count_calls(monkeypatch, service.store, name) for name in ("revisions", "users")]
            replies = await asyncio.gather(*(ask(service, str(user)) for user in range(1, 21)))
        return [reply | {"list_id": None} for reply in replies], [len(calls) for calls in reads]

    with deployment.serve() as service:
        service.http.post("/users/1/intent-mix", json={"weights": {"0": 2, "1": 1}, "save": True})
    own_redis.client.flushall()
    own_redis.client.config_resetstat()
    computed, reads = asyncio.run(one_worker())
    assert reads == [2, 1]  # The revisions once more, after the profiles are in Redis.
    assert asyncio.run(one_worker()) == (computed, [1, 0])
    assert computed[0]["strategy"] == "intent_mix"
    assert own_redis.client.info("commandstats")["cmdstat_mget"]["calls"] == 2

    for key in own_redis.client.keys("*"):
        own_redis.client.set(key, b"junk\n[]\n")
    assert asyncio.run(one_worker()) == (computed, [2, 1])


def test_a_hung_redis_costs_one_timeout_and_forgetting_catches_up_afterwards(trained, own_redis, tmp_path):
    deployment, redis = trained.copy(tmp_path / "home", redis_url=own_redis.url), own_redis.client

    async def outage():
        async with aclosing(Service(deployment.settings)) as service:
            await ask(service, "1")
            await asyncio.to_thread(eventually, redis.dbsize)
            before = REGISTRY.get_sample_value("ddcf_redis_errors_total")
            with own_redis.hung():
                replies = [await ask(service, str(user)) for user in range(2, 22)]  # None is in memory.
                timeouts = REGISTRY.get_sample_value("ddcf_redis_errors_total") - before
                await service.cache.forget("1")
            await asyncio.to_thread(eventually, lambda: not redis.dbsize())
        return {reply["strategy"] for reply in replies}, timeouts

    strategies, timeouts = asyncio.run(outage())
    assert strategies == {"weighted_average"}
    assert 1 <= timeouts <= 3  # The probe in the background may add its own.


def test_a_hidden_items_title_leaves_the_intents_names(trained, tmp_path):
    async def names_before_and_after_hiding():
        async with aclosing(Service(trained.copy(tmp_path / "home").settings)) as service:
            _, items = service.store.items()
            for hidden in (False, True):
                edits = [ItemEdit(item.id, f"Title {item.id}", (), hidden) for item in items]
                service.store.import_data(items=edits)
                names.append((await service.follower.current()).intent_names())

    names = []
    asyncio.run(names_before_and_after_hiding())
    assert [{"Title" in name for name in stage} for stage in names] == [{True}, {False}]


def test_slow_lists_past_the_limit_are_refused_and_leave_quick_ones_alone(trained, tmp_path):
    async def flood():
        async with aclosing(Service(trained.copy(tmp_path / "home").settings)) as service:
            release = threading.Event()
            service.threads.for_long_lists.submit(release.wait, 30)
            long = Ask("1", n=1, offset=500)
            slow = [asyncio.create_task(service.lists.answer(long)) for _ in range(MAX_SLOW_LISTS + 1)]
            refused, waiting = await asyncio.wait(slow, return_when=asyncio.FIRST_COMPLETED)
            quick = await ask(service, "1")
            release.set()
            return [type(task.exception()) for task in refused], quick, await asyncio.gather(*waiting)

    refused, quick, served = asyncio.run(flood())
    assert (refused, len(quick["items"]), len(served)) == ([OverloadedError], 10, MAX_SLOW_LISTS)


def test_the_old_model_answers_while_a_new_one_is_slow_to_load(trained, tmp_path, monkeypatch):
    deployment, loading = trained.copy(tmp_path / "home"), threading.Event()
    old = load(next(deployment.settings.models.iterdir()))
    new = replace(old, manifest=old.manifest.model_copy(update={"id": "new"}))

    async def swap():
        async with aclosing(Service(deployment.settings)) as service:
            await service.follower.catch_up()
            monkeypatch.setattr(chores, "PATIENCE", 0.01)
            monkeypatch.setattr(follower, "load", lambda *_: loading.wait(30) and new)
            service.store.add_model("new", 1, 1, {})
            service.store.activate_model("new")
            first = (await ask(service, "1"))["items"][0]["item_id"]
            service.store.edit_item(ItemEdit(first, hidden=True))
            during = await ask(service, "1")
            loading.set()
            await service.follower.catch_up(patient=True)
            return first, during, await ask(service, "1")

    hidden, during, after = asyncio.run(swap())
    assert (during["model"], after["model"]) == (old.id, "new")
    assert hidden not in [item["item_id"] for item in during["items"] + after["items"]]


def test_a_backlog_of_news_and_items_is_taken_in_parts_and_holds_up_no_list(trained, tmp_path, monkeypatch):
    deployment, reading = trained.copy(tmp_path / "home"), threading.Event()
    monkeypatch.setattr(chores, "PATIENCE", 0.01)
    monkeypatch.setattr(listener, "NEWS_AT_A_TIME", 0)
    monkeypatch.setattr(listener, "NEWS_AT_ONCE", 0)

    async def backlog():
        async with aclosing(Service(deployment.settings)) as service:
            store, catalogue = service.store, (await service.follower.current()).catalogue
            for number in range(5):
                store.write([[Event(f"fan{fan}", f"new{number}", "view") for fan in range(50 + number)]])
            news, last = store.news, store.revisions([])[0].news
            first = catalogue.heard  # The list itself hears the first row.
            monkeypatch.setattr(
                store, "news", lambda since: (since == first or reading.wait(30)) and news(since)
            )
            await ask(service, "nobody")
            assert catalogue.heard < last
            reading.set()
            await asyncio.to_thread(eventually, lambda: catalogue.heard == last)
            return catalogue

    followed = asyncio.run(backlog())
    with Recommender.open(deployment.home) as loaded:
        assert followed.ids == loaded.catalogue.ids
        assert followed.scene.popular == pytest.approx(loaded.catalogue.scene.popular, abs=1e-4)
    assert (
        followed.scene.popular[followed.positions["new4"]]
        != followed.scene.popular[followed.positions["new0"]]
    )


def test_no_list_waits_for_a_large_catalogues_news(trained, tmp_path, monkeypatch):
    deployment, reading = trained.copy(tmp_path / "home"), threading.Event()
    monkeypatch.setattr("ddcf_core.catalogue.SMALL", 0)
    monkeypatch.setattr(chores, "PATIENCE", 60)

    async def follow():
        async with aclosing(Service(deployment.settings)) as service:
            store, catalogue = service.store, (await service.follower.current()).catalogue
            store.write([[Event("fan", catalogue.ids[0], "view")]])
            news, last = store.news, store.revisions([])[0].news
            monkeypatch.setattr(store, "news", lambda since: reading.wait(30) and news(since))
            first = (await ask(service, "1"))["items"][0]["item_id"]
            store.edit_item(ItemEdit(first, hidden=True))
            assert (await ask(service, "1"))["items"][0]["item_id"] != first
            assert catalogue.heard < last
            reading.set()
            await asyncio.to_thread(eventually, lambda: catalogue.heard == last)

    asyncio.run(follow())


def test_a_replay_on_a_large_catalogue_lags_by_the_logs_clock(trained, tmp_path, monkeypatch):
    deployment = trained.copy(tmp_path / "home")
    monkeypatch.setattr("ddcf_core.catalogue.SMALL", 0)
    monkeypatch.setattr(chores, "PATIENCE", 60)

    async def replay():
        async with aclosing(Service(deployment.settings)) as service:
            catalogue = (await service.follower.current()).catalogue
            for _ in range(5):
                later = catalogue.scene.clock.now + 2 * listener.MOST_LAG
                service.store.write([[Event(None, catalogue.ids[0], "view", later)]])
                await ask(service, "1")
                assert catalogue.scene.clock.now == pytest.approx(later, abs=1e-3)

    asyncio.run(replay())


def test_a_crowd_shares_one_hearing_and_a_lone_list_gets_the_latest(trained, tmp_path, monkeypatch):
    deployment, crowd = trained.copy(tmp_path / "home"), [*map(str, range(listener.CROWD))]
    monkeypatch.setattr(listener, "CROWDED_REST", 60)

    async def follow():
        async with aclosing(Service(deployment.settings)) as service:
            store, catalogue, behind = service.store, (await service.follower.current()).catalogue, []
            for users in crowd, crowd, ["1"]:
                store.write([[Event(None, catalogue.ids[0], "view")]])
                await service.follower.catch_up(users)
                behind.append(catalogue.is_behind(store.revisions([])[0].news))
            return behind

    assert asyncio.run(follow()) == [False, True, False]


def test_a_worker_lets_go_of_the_models_it_has_replaced(trained, tmp_path):
    deployment, held = trained.copy(tmp_path / "home"), []

    async def swap():
        async with aclosing(Service(deployment.settings)) as service:
            for number in range(3):
                add_twin(deployment, f"twin{number}")
                service.store.activate_model(f"twin{number}")
                await service.follower.catch_up(patient=True)
                await ask(service, "1")
                held.append(weakref.ref(service.follower.recommender.model.tables.v))
            return [table() is not None for table in held]

    gc.disable()  # A full collection is rare in a worker, and never reaches its first model.
    try:
        assert asyncio.run(swap()) == [False, False, True]
    finally:
        gc.enable()
