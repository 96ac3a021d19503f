"""Random histories of events, beside a plain restatement of the rules. The news must add up to the marks."""

import random
from collections import Counter, defaultdict

import numpy as np

from ddcf_core.ratings import Rating
from ddcf_core.records.events import NO_INTEREST, Event, Events, Log
from tests.db.helpers import batch, log_rows, stored_events

DAY = 86_400


def is_same(one, other):
    if one.event_id and other.event_id:
        return one.event_id == other.event_id
    return one._replace(quantity=1, event_id=None) == other._replace(quantity=1, event_id=None)


class Reference:
    """Every time in the data is earlier than any deletion."""

    def __init__(self):
        self.events, self.out_until, self.deleted_until, self.deleted_items = [], {}, {}, set()

    def write(self, events):
        before, distinct = len(self.events), []
        for event in events:
            if event.time > self.out_until.get(event.user_id, -1) and not any(
                is_same(event, e) for e in distinct
            ):
                distinct.append(event)
        for event in distinct:
            if event.time > self.deleted_until.get(event[:2], -1) and not any(
                is_same(event, e) for e in self.events
            ):
                self.events.append(event)
        return len(self.events) - before

    def import_files(self, files):
        for file in files:
            sums = Counter()
            for event in file:
                sums[event._replace(quantity=1)] += event.quantity
            self.events += [
                event._replace(quantity=quantity)
                for event, quantity in sums.items()
                if not any(is_same(event, old) for old in self.events)
                and (event.time or 0) > self.out_until.get(event.user_id, -1)
                and event[:2] not in self.deleted_until
                and event.item_id not in self.deleted_items
            ]

    def remove(self, test):
        gone = [event for event in self.events if test(event)]
        self.events = [event for event in self.events if not test(event)]
        return gone, max((event.time or 0 for event in gone), default=0)

    def delete_events(self, user, item):
        gone, latest = self.remove(lambda event: event[:2] == (user, item))
        if gone:
            self.deleted_until[user, item] = max(latest, self.deleted_until.get((user, item), 0))

    def delete_item(self, item):
        self.remove(lambda event: event.item_id == item)
        self.deleted_items.add(item)

    def forget(self, user, until=np.inf):
        gone, latest = self.remove(lambda event: event.user_id == user)
        self.out_until[user] = max(latest, until, self.out_until.get(user, 0))
        self.deleted_until = {pair: time for pair, time in self.deleted_until.items() if pair[0] != user}
        return gone

    def merge_users(self, user, other):
        moved = [event._replace(user_id=user) for event in self.forget(other, until=0)]
        self.events += [event for event in moved if not any(is_same(event, old) for old in self.events)]


def marks_of(store):
    latest, marks = defaultdict(float), Counter()
    for event in stored_events(store).elements():
        if event.kind not in NO_INTEREST and event.user_id:
            latest[event[:2]] = max(latest[event[:2]], event.time or 0)
        elif event.kind not in NO_INTEREST:
            marks[event.item_id, event.time or 0, None] += 1
    marks.update((item, time, None) for (_, item), time in latest.items())
    for _, user in store.all_users():
        marks.update(zip(user.history.item_ids, user.history.times, user.history.values, strict=True))
    return marks


def told(store):
    marks = Counter()
    for _, news in store.news(0):
        for item, time, rating, sign in zip(*news, strict=True):
            marks[item, time, None if np.isnan(rating) else rating] += sign
    return marks


def some_events(rng, users, items, times, ids=(None,)):
    kinds, orders = ["view", "view", "buy", "return"], [None, None, "o"]
    choices = [*users, None], items, kinds, times, [1, 2.5], orders, ids
    return [Event(*map(rng.choice, choices)) for _ in range(rng.randint(1, 6))]


def test_the_store_follows_the_rules(store, monkeypatch):
    monkeypatch.setattr("ddcf_core.db.users.SUMMED_ABOVE", 0)
    rng, reference, meanings = random.Random(0), Reference(), {}
    store.load_log()
    for story in range(6):
        users, items = [f"{name}{story}" for name in "uvw"], [f"a{story}", f"b{story}"]
        times, ids = [10, 20, DAY, 3 * DAY], [None] * 4 + [f"{story}-{number}" for number in range(9)]
        for _ in range(25):
            actions = ["write", "import", "delete_events", "delete_item", "forget", "merge_users"]
            [action] = rng.choices(actions, [10, 6, 3, 1, 1, 2])
            if action == "write":
                events = some_events(rng, users, items, times, ids)
                assert store.write([events, events]) == [reference.write(events), 0]
            elif action == "import":
                files = [some_events(rng, users, items, [*times, None]) * 2 for _ in range(2)]
                parts = [(number, part) for number, file in enumerate(files) for part in (file[:2], file[2:])]
                store.import_data([Events.of(part, number) for number, part in parts])
                reference.import_files(files)
            else:
                (user, other), item = rng.sample(users, 2), rng.choice(items)
                arguments = {"delete_events": [user, item], "delete_item": [item], "forget": [user]}
                exists = store.item(item) if action == "delete_item" else True
                if exists and (action != "merge_users" or store.users([other])):
                    for target in (store, reference):
                        getattr(target, action)(*arguments.get(action, [user, other]))

            assert stored_events(store) == Counter(reference.events)
            assert told(store) == marks_of(store)
            for user_id, user in store.users(users).items():
                groups = defaultdict(list)
                for event in reference.events:
                    if event.user_id == user_id:
                        groups[event.item_id, event.kind].append(event._replace(time=event.time or 0))
                activity = sorted(zip(*user.history.activity, strict=True))
                assert activity == sorted(summed(*key, events) for key, events in groups.items())
                assert meanings.setdefault((user_id, user.revision), activity) == activity


def summed(item, kind, events):
    times = [event.time for event in events]
    return (
        item,
        kind,
        len({time // DAY for time in times}),
        sum(e.quantity for e in events),
        min(times),
        max(times),
    )


def test_news_follows_ratings_and_undoing_restores_all(store):
    rng, users, items = random.Random(1), ["u", "v", "w"], ["a", "b", "c"]
    store.load_log()

    def some_ratings():
        return [Rating(*map(rng.choice, (users, items, [1, 2.5, 4], [None, 10, 20]))) for _ in range(4)]

    def everything():
        present = [item for item in store.items()[1] if not item.deleted]
        return log_rows(store.load_log()), sorted(present), [user for user, *_ in store.list_users(100)]

    for step in range(60):
        users[step % 3], items[step % 3] = (
            f"user {step // 9 * 3 + step % 3}",
            f"item {step // 6 * 3 + step % 3}",
        )
        before, (user, other), item = everything(), rng.sample(users, 2), rng.choice(items)
        rows = [batch(*some_ratings()), Events.of(some_events(rng, users, items, [10, 20, 30]))]
        imported = store.import_data(rows, any_scale=True)
        if step % 2 and (imported.ratings or imported.events):
            store.undo_import()
            assert everything() == before
        store.write([some_ratings(), some_events(rng, users, items, [None, 15])])
        actions = [("delete_rating", user, item)] * 3 + [
            ("merge_users", user, other),
            ("forget", user),
            ("delete_item", item),
        ]
        action, *arguments = rng.choice(actions)
        getattr(store, action)(*arguments)
        assert told(store) == marks_of(store)


def test_a_log_in_memory_is_that_of_a_store(store):
    rng, ids = random.Random(2), [None] * 20 + [*"abcdefgh"]
    files = [
        Events.of(
            [e for _ in range(20) for e in some_events(rng, "uvé", "abZ", [None, 5, DAY], ids)], number // 2
        )
        for number in range(4)
    ]
    ratings = batch(("x", "a", 4.5, 7), ("u", "y", 1, 8))
    store.import_data([ratings, *files])
    stored, in_memory = store.load_log(), Log.of(ratings, files)
    assert log_rows(stored) == log_rows(in_memory)
    assert stored.orders.any() and stored.orders.tolist() == in_memory.orders.tolist()
    assert (stored.user_ids, stored.kinds) == (["u", "v", "x", "é"], ["", "buy", "return", "view"])
    assert [np.asarray(column).dtype for column in vars(stored).values()] == [
        np.asarray(column).dtype for column in vars(in_memory).values()
    ]
