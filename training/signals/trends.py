"""Trends start from the whole log, told as news."""

import time
from dataclasses import replace

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.records.clock import Clock
from ddcf_core.records.events import GUEST, NO_INTEREST, RATING, Log
from ddcf_core.signals.base import Marks
from ddcf_core.signals.trends import Trends
from training.signals import Lesson


def learn(lesson: Lesson) -> Trends | None:
    if not lesson.config.live:
        return None
    model, clock = lesson.model, lesson.model.scoring.clock
    trends = Trends.empty(model.size).heard(model, news_of(lesson.dataset.log)[1], clock, clock)
    return replace(trends, learned=trends.counts[-1, : len(model.item_ids)].astype(np.float32), clock=None)


def clock_of(log: Log) -> Clock:
    return Clock.of(np.minimum(_interest(log).lasts, time.time()))


def news_of(log: Log) -> tuple[Floats, Marks]:
    """The marks that the store would have told of as the log arrived, in that order, and when."""
    log = _interest(log)
    rated = np.array([kind == RATING for kind in log.kinds], bool)[log.kind]
    times, ratings = np.minimum(log.lasts, time.time()), np.where(rated, log.amounts, np.nan)
    events = np.flatnonzero(~rated & (log.users != GUEST))
    pairs = log.users[events].astype(np.int64) << 32 | log.items[events]
    order = np.lexsort((times[events], pairs))
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    replaced, by = events[order[again]], events[order[again + 1]]

    rows, told = np.append(np.arange(len(log)), replaced), np.append(times, times[by])
    signs = np.append(np.where(log.users == GUEST, log.days, 1), np.full(len(replaced), -1))
    order = np.argsort(told, kind="stable")
    return told[order], Marks(log.items[rows[order]], times[rows[order]], ratings[rows[order]], signs[order])


def _interest(log: Log) -> Log:
    wanted = np.array([kind not in NO_INTEREST for kind in log.kinds], bool)
    return log if wanted.all() else log.take(wanted[log.kind])
