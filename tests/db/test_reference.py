"""Random histories of writes, beside a plain restatement of the rules."""

import random
from dataclasses import dataclass

from ddcf_core.db import Rating
from tests.db.helpers import batch, standing

NOW = 1000  # Dates in the data are far earlier than any receipt.


@dataclass
class Row:
    value: float | None
    time: float
    imported: float | None = None


class Reference:
    def __init__(self):
        self.rows, self.files, self.forgotten, self.deleted = {}, [], set(), set()

    def rate(self, ratings, from_file=False):
        if from_file:
            if ratings in self.files:
                return
            self.files.append(ratings)
        newest = {rating[:2]: rating for rating in sorted(ratings, key=lambda rating: rating.time or NOW)}
        for pair, (user, item, value, time) in newest.items():
            if user in self.forgotten and (from_file or time):
                continue
            if from_file and item in self.deleted:
                continue
            old = self.rows.get(pair, Row(None, 0))
            said_before = from_file and value == old.imported
            if time is None:
                wins = not (said_before or (from_file and pair in self.rows and old.value is None))
            else:
                wins = time > old.time or (time == old.time and value != old.value and not said_before)
                wins |= said_before and old.time == NOW and old.value == value  # It gets its time.
            if wins:
                self.rows[pair] = Row(value, time or NOW, value if from_file else old.imported)

    def delete_rating(self, user, item):
        row = self.rows.get((user, item))
        if row and row.value is not None:
            row.value, row.time = None, NOW

    def delete_item(self, item):
        self.deleted.add(item)
        for user, _ in self.rows:
            self.delete_rating(user, item)

    def forget(self, user):
        self.forgotten.add(user)
        self.rows = {pair: row for pair, row in self.rows.items() if pair[0] != user}

    def standing(self):
        return {pair: row.value for pair, row in self.rows.items() if row.value is not None}


def test_the_store_follows_the_rules(store):
    rng, reference = random.Random(0), Reference()
    meanings = {}
    for story in range(8):
        users, items = [f"u{story}", f"v{story}"], [f"a{story}", f"b{story}", f"c{story}"]

        def some_ratings(users=users, items=items):
            choices = users, items, [1.0, 2.5, 4.0], [None, None, 10, 20, 30]
            return [Rating(*map(rng.choice, choices)) for _ in range(rng.randint(1, 4))]

        files = [some_ratings()]
        for _ in range(25):
            [action] = rng.choices(
                ["rate", "import", "delete_rating", "delete_item", "forget"], [8, 8, 3, 1, 1]
            )
            if action == "rate":
                writes = [some_ratings() for _ in range(rng.randint(1, 3))]
                store.write(writes)
                for write in writes:
                    reference.rate(write)
            elif action == "import":
                files.append(rng.choice([some_ratings(), rng.choice(files), files[-1] + some_ratings()]))
                store.import_data([batch(*files[-1])])
                reference.rate(files[-1], from_file=True)
            else:
                user, item = rng.choice(users), rng.choice(items)
                arguments = {"delete_rating": [user, item], "delete_item": [item], "forget": [user]}[action]
                if getattr(store, action)(*arguments) or action == "forget":
                    getattr(reference, action)(*arguments)

            expected = reference.standing()
            assert standing(store) == expected
            assert {item for _, item in expected} <= {
                item.id for item in store.items()[1] if not item.deleted
            }
            for user_id, user in store.users(users).items():
                history = sorted(zip(*user.history[:3], strict=True))
                assert meanings.setdefault((user_id, user.revision), history) == history
