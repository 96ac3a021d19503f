import asyncio
import time
from contextlib import aclosing, suppress

from redis import ResponseError

from app.serving.service import Service
from ddcf_core.recommender import Ask
from harness.processes import eventually, free_port
from harness.product import Deployment
from harness.servers import Redis
from tests.faults.helpers import take, top

USERS = [str(number) for number in range(1, 21)]


def test_answers_stay_right_whatever_becomes_of_redis(trained, own_redis, tmp_path, sort):
    with trained.copy(tmp_path / "home", redis_url=f"{own_redis.url}?decode_responses=1").serve() as service:
        lists = [top(service, user) for user in USERS]
        eventually(lambda: own_redis.client.dbsize() >= len(USERS))
        own_redis.client.save()

        with own_redis.hung():
            started = time.monotonic()
            assert [top(service, user) for user in USERS] == lists
            assert time.monotonic() - started < 2  # One timeout for all of them, not one each.

        own_redis.kill()
        assert [top(service, user) for user in USERS] == lists
        take(service, sort, "1", lists[0][0])
        assert service.http.delete("/users/2").is_success
        changed = top(service, "1")
        assert lists[0][0] not in changed

        own_redis.start()
        assert own_redis.client.dbsize() >= len(USERS)
        newcomers = (f"new{number}" for number in range(10**6))

        def redis_is_used_again():
            take(service, sort, user := next(newcomers), "1")
            top(service, user)
            return "cmdstat_set" in own_redis.client.info("commandstats")

        eventually(redis_is_used_again)
        assert top(service, "1") == changed
        assert service.http.get("/users/2/recommendations").json()["strategy"] == "popular"
        assert [top(service, user) for user in USERS[2:]] == lists[2:]


def test_every_key_expires_and_a_forgotten_user_leaves_none(trained, own_redis, tmp_path, sort):
    client = own_redis.client
    with trained.copy(tmp_path / "home", redis_url=own_redis.url).serve() as service:
        top(service, "2")
        others = set(eventually(client.keys))
        for _ in range(3):
            take(service, sort, "1", top(service, "1")[0])
        eventually(lambda: client.dbsize() > len(others))
        assert -1 not in [client.ttl(key) for key in client.scan_iter()]
        assert service.http.delete("/users/1").is_success
        assert set(client.keys()) == others


def test_a_forgotten_user_leaves_nothing_whatever_redis_has_evicted(trained, own_redis, tmp_path):
    client = own_redis.client
    with trained.copy(tmp_path / "home", redis_url=own_redis.url).serve() as service:
        for user in USERS:
            top(service, user)
        eventually(lambda: client.dbsize() >= len(USERS))
        client.delete(*client.keys()[::2])
        for user in USERS:
            assert service.http.delete(f"/users/{user}").is_success
        assert client.keys() == []


def test_a_profile_made_while_another_replica_forgets_its_user_does_not_stay(trained, own_redis, tmp_path):
    ddcf = trained.copy(tmp_path / "home", redis_url=own_redis.url)

    async def race():
        async with aclosing(Service(ddcf.settings)) as service:
            read = service.store.users

            def read_just_before_forgetting(*arguments, **options):
                users = read(*arguments, **options)
                other.http.delete("/users/1").raise_for_status()
                return users

            service.store.users = read_just_before_forgetting
            return await service.lists.answer(Ask("1"))

    with ddcf.serve() as other:
        assert asyncio.run(race())["strategy"] == "weighted_average"
    assert own_redis.client.info("commandstats")["cmdstat_set"]["calls"] == 1
    assert own_redis.client.keys() == []


def test_a_cluster_is_refused_at_the_start(tmp_path):
    with Redis(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port()) as cluster:
        ddcf = Deployment(tmp_path / "home", redis_url=cluster.url)
        for _ in ("without slots", "with them"):
            result = ddcf.attempt("serve", "--port", free_port())
            assert (result.exit_code, "Redis Cluster" in result.output) == (1, True)
            with suppress(ResponseError):
                cluster.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)


def test_deployments_that_share_a_redis_keep_apart(trained, own_redis, postgres, tmp_path):
    """They have the same model and the same user, who has rated other items in each."""
    one = trained.copy(tmp_path / "one", redis_url=own_redis.url)
    two = trained.copy(tmp_path / "two", redis_url=own_redis.url, database_url=postgres.new_database())
    with two.store() as store, store._db.writing() as session:  # A copy keeps its source's identity.
        session.run("UPDATE state SET deployment = 'another'")
    with one.serve() as first, two.serve() as second:
        take(first, "ratings", "ann", "1")
        hers = top(first, "ann")
        keys = set(eventually(own_redis.client.keys))
        take(second, "ratings", "ann", hers[0])
        assert hers[0] not in top(second, "ann")
        eventually(lambda: set(own_redis.client.keys()) > keys)

        assert second.http.delete("/users/ann").is_success
        assert set(own_redis.client.keys()) == keys
        assert top(first, "ann") == hers
