import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

SORTS = {"ratings": {"rating": 5}, "events": {"kind": "purchase"}}


def write(http, sort, user, *items):
    """One request that gives the user these items, as ratings or as events."""
    rows = [{"user_id": user, "item_id": item} | SORTS[sort] for item in items]
    return http.post(f"/{sort}", json={sort: rows})


def take(service, sort, user, item):
    write(service.http, sort, user, item).raise_for_status()


def top(service, user):
    return service.ids(f"/users/{user}/recommendations")


def pairs_in(deployment):
    with deployment.store() as store:
        histories = ((user_id, user.history) for user_id, user in store.all_users())
        return {(user, item) for user, h in histories for item in (*h.item_ids, *h.activity.item_ids)}


@contextmanager
def traffic(service, step, clients=4, pause=0.0):
    """Clients call step(http, unique name) until the block ends or it returns False. Their errors surface."""
    done = threading.Event()

    def client(number):
        # A connection for each request, so that every worker gets some.
        with service.new_client(headers={"Connection": "close"}) as http:
            for turn in itertools.count():
                if step(http, f"client{number}-{turn}") is False or done.wait(pause):
                    return

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, number) for number in range(clients)]
        try:
            yield
        finally:
            done.set()
        for future in running:
            future.result()
