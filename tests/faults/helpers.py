import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def rate(service, user, item, rating=5):
    reply = service.http.put(f"/users/{user}/ratings/{item}", json={"rating": rating})
    assert reply.is_success, reply.text


def top(service, user):
    return service.ids(f"/users/{user}/recommendations")


def pairs_in(deployment):
    with deployment.store() as store:
        return {(user_id, item) for user_id, user in store.all_users() for item in user.history.item_ids}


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
