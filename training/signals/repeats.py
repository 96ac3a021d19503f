"""How often each item's takers come back to it, and how soon."""

import numpy as np

from ddcf_core.records.events import RATING
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.records.times import DAY
from ddcf_core.signals.repeats import Repeats
from training.dataset import pairs_of
from training.signals import Lesson

PULL = 10  # Takers' worth of the whole log's habit, in each item's figures.
SOONEST = 2  # Days. Coming back sooner is finishing an article or a film, not taking it again.


def learn(lesson: Lesson) -> Repeats | None:
    dataset, size = lesson.dataset, lesson.model.size + 1
    if not lesson.config.live or [*dataset.log.kinds] == [RATING]:
        return None
    contacts = Contacts(*pairs_of(dataset.log, dataset.scale, dataset.kinds).contacts)
    buying = Bond.BOUGHT in contacts.bonds
    counted = contacts.bonds == (Bond.BOUGHT if buying else Bond.TAKEN)
    items, _, days, firsts, lasts, *_ = (column[counted] for column in contacts)
    spans = (lasts - firsts) / DAY
    again = (days > 1) & (spans >= SOONEST) & (firsts > 0)

    usual = (again.sum() + 0.1) / (len(again) + PULL)
    rates = (np.bincount(items, again, size) + PULL * usual) / (np.bincount(items, minlength=size) + PULL)
    gaps = np.log(spans[again] / (days[again] - 1))
    totals = np.bincount(items[again], gaps, size) + PULL * (gaps.mean() if len(gaps) else np.log(30))
    intervals = np.exp(totals / (np.bincount(items[again], minlength=size) + PULL))
    return Repeats(rates.astype(np.float32), intervals.astype(np.float32), np.array([buying]))
