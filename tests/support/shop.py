"""A shop's year, with habits that are known by construction."""

from functools import cache

import numpy as np

from ddcf_core.records.events import Event, Events, Log
from ddcf_core.records.times import DAY
from tests.support.models import QUICK, train_model
from training.config import Config

START, DAYS, AISLES = 1_600_000_000 // DAY * DAY, 120, 4
END = START + DAYS * DAY


@cache
def events():
    """People buy in one aisle: groceries again and again, films once. Views are noise. Crazes pass."""
    rng, rows = np.random.default_rng(0), []
    for user in range(240):
        aisle = user % AISLES
        staples, films = rng.permutation(10)[:3], iter(rng.permutation(30).tolist())
        for day in rng.choice(DAYS, 10, replace=False).tolist():
            bought = [f"grocery-{aisle}-{rng.choice(staples)}", f"film-{aisle}-{next(films)}"]
            bought += [f"craze-{day // 4}"] * (rng.random() < 0.6)
            viewed = [f"film-{rng.integers(AISLES)}-{rng.integers(30)}"]
            time = START + day * DAY + int(rng.integers(DAY))
            rows += [Event(str(user), item, "purchase", time) for item in bought]
            rows += [Event(str(user), item, "view", time) for item in viewed]
    return rows


def log_of(rows):
    return Log.of(None, [Events.of(rows)])


@cache
def model():
    return train_model(log_of(events()), Config(**QUICK))
