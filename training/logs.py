"""What training reads off a log's rows: which show interest, its clock, and the news that it made."""

import time

import numpy as np

from ddcf_core.arrays import Floats, Mask, pair_keys
from ddcf_core.records.clock import Clock
from ddcf_core.records.events import GUEST, NO_INTEREST, RATING, Log
from ddcf_core.records.scale import Scale
from ddcf_core.signals.base import Marks


def of_kinds(log: Log, *names: str) -> Mask:
    return np.array([kind in names for kind in log.kinds], bool)[log.kind]


def interested(log: Log) -> Mask:
    return ~of_kinds(log, *NO_INTEREST)


def rated(log: Log) -> Mask:
    return of_kinds(log, RATING)


def without_guests(log: Log) -> Log:
    return log.take(log.users != GUEST) if GUEST in log.users else log


def scale_of(log: Log) -> Scale:
    stars = log.amounts[rated(log)]
    return Scale.of(stars) if len(stars) else Scale(1, 1, 1)


def clock_of(log: Log) -> Clock:
    return Clock.of(np.minimum(log.lasts[interested(log)], time.time()))


def marks_of(log: Log) -> Marks:
    """A mark for each row of interest, in the log's order. None is taken back."""
    log = _interest(log)
    ratings, signs = np.where(rated(log), log.amounts, np.nan), np.where(log.users == GUEST, log.days, 1)
    return Marks(log.items, np.minimum(log.lasts, time.time()), ratings, signs)


def news_of(log: Log, since: float = -np.inf) -> tuple[Floats, Marks]:
    """The marks that the store would have told of as the log arrived, in that order, and when."""
    log = _interest(log)
    marks, events = marks_of(log), np.flatnonzero(~rated(log) & (log.users != GUEST))
    pairs = pair_keys(log.users[events], log.items[events])
    order = np.lexsort((marks.times[events], pairs))
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    replaced, by = events[order[again]], events[order[again + 1]]

    own, late = np.flatnonzero(marks.times >= since), marks.times[by] >= since
    told = marks.times[np.append(own, by[late])]
    order = np.argsort(told, kind="stable")
    news = marks.take(np.append(own, replaced[late])[order])
    news.signs[order >= len(own)] = -1
    return told[order], news


def _interest(log: Log) -> Log:
    return log.take(interested(log)) if NO_INTEREST.intersection(log.kinds) else log
