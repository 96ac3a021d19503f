"""Models trained in memory, once per test process."""

from dataclasses import replace
from functools import cache

import numpy as np

from ddcf_core.ratings import History, Ratings
from ddcf_core.records.events import Log
from training import pipeline, sample
from training.config import Config

QUICK = {"intent_epochs": 3, "epochs": 3}


def as_log(ratings):
    return Log.of(ratings) if not isinstance(ratings, Log) else ratings


def train_model(ratings, *arguments, **options):
    return pipeline.train_model(as_log(ratings), *arguments, **options)


def scores(model, profiles, steering=None):
    return model.scene.scores(profiles, steering or [None] * len(profiles))


@cache
def planted():
    """The sample, and the default model of it."""
    truth = sample.generate()
    return truth, train_model(truth.ratings, Config())


def history_of(ratings, user):
    own = ratings.take(ratings.users == user)
    item_ids = [ratings.item_ids[item] for item in own.items]
    return History(item_ids, own.values.tolist(), own.times.tolist(), ratings.user_ids[user])


def table(users, items, values, times=None):
    """Ratings from indices; the ids are their digits."""
    users, items = np.array(users, np.int32), np.array(items, np.int32)
    user_ids, item_ids = ([str(index) for index in range(column.max() + 1)] for column in (users, items))
    times = np.zeros(len(users)) if times is None else np.array(times, float)
    return Ratings(user_ids, item_ids, users, items, np.array(values, np.float32), times)


def undated(ratings):
    return replace(ratings, times=np.zeros(len(ratings)))


def series(users=300, items=120, length=20):
    """Everyone works through consecutive items, so the latest rating tells the next."""
    starts = np.random.default_rng(0).integers(items, size=users)
    steps = np.tile(np.arange(length), users)
    rated = (np.repeat(starts, length) + steps) % items
    return table(np.repeat(np.arange(users), length), rated, np.full(len(steps), 5), steps)
