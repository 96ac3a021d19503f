"""The newest part of a log, visit by visit, as production would have met it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask, pair_keys
from ddcf_core.model.scene import Scene
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, profiles_with_contacts
from ddcf_core.records.events import GUEST, Log
from ddcf_core.records.histories import Histories, Verdict
from ddcf_core.records.interests import Bond, Contacts, Interests
from ddcf_core.records.times import DAY
from ddcf_core.signals.base import Marks
from ddcf_core.sparse import entries_of, starts_of
from training.dataset import Dataset, pairs_of
from training.logs import interested, news_of, without_guests

NEWEST_SHARE = 0.1
LEAST_VISITS = 40  # at distinct times; with fewer, the log has no clock worth the name
LEAST_REPEATS = 0.15  # of what users take
MOST_VISITS = 3000
MOST_ROWS = 3_000_000  # in the histories of all visits together
MOST_SCORES = 60_000_000  # visits × items


class Visit(NamedTuple):
    """One user on one day, just before their first event."""

    scene: Scene
    news: Marks  # since the visit before
    profile: Profile
    past: Log  # the user's own rows
    existing: Mask  # the items that anyone has touched so far
    wanted: Ints  # what they then took and liked
    again: Mask  # which of those they had taken before


def cut_of(log: Log) -> float | None:
    """Where the newest tenth begins, at a midnight if one is near. None where times say too little."""
    own = (log.users != GUEST) & interested(log)
    users, times = log.users[own], log.lasts[own]
    if not len(times):
        return None
    moment = max(float(np.quantile(times, 1 - NEWEST_SHARE, method="higher")), log.since)
    for cut in (max(moment // DAY * DAY, log.since), moment):
        later = np.flatnonzero(times >= cut)
        if len(later) <= 2 * NEWEST_SHARE * len(times):
            _, starts, _ = visits_of(users[later], times[later])
            return cut if len(np.unique(starts)) >= LEAST_VISITS else None
    return None


@dataclass(frozen=True)
class Replay:
    """Items are at the positions of the dataset, which holds the log's past."""

    dataset: Dataset
    starts: Floats  # [visits] in order
    past: Log  # What came before each visit, with the visits for users,
    before: Interests  # and the same folded.
    wanted: Histories
    again: Mask  # for each wanted item
    told: Floats  # when each of the news arrives
    news: Marks

    @classmethod
    def of(cls, log: Log, cut: float, dataset: Dataset) -> Self:
        log, size = dataset.placed(log), len(dataset.log.item_ids)
        told, news = news_of(log, cut)
        log = without_guests(log)
        later = log.take((log.lasts >= cut) & interested(log))
        users, starts, visit_of = visits_of(later.users, later.lasts)

        bounds = starts_of(np.bincount(log.users))
        most = min(MOST_VISITS, max(MOST_SCORES // size, 300))
        chosen = np.random.default_rng(0).permutation(len(users))[:most]
        rows = np.cumsum(np.diff(bounds)[users[chosen]])
        chosen = chosen[: max(rows.searchsorted(MOST_ROWS), 2)]
        chosen = chosen[np.lexsort((chosen, starts[chosen]))]
        numbers = np.full(len(users), GUEST, np.int32)
        numbers[chosen] = np.arange(len(chosen))

        joined, entries = entries_of(bounds, users[chosen])
        visits = np.repeat(np.arange(len(chosen), dtype=np.int32), np.diff(joined))
        earlier = log.lasts[entries] < starts[chosen][visits]
        past = replace(log.take(entries[earlier]), users=visits[earlier])
        before = pairs_of(past, dataset.scale, dataset.kinds, dataset.clock.now)
        taken = pairs_of(replace(later, users=numbers[visit_of]), dataset.scale, dataset.kinds)
        bonds = Contacts(*before.contacts).bonds
        taken = taken.take(
            ~_among(taken, before.take(bonds >= Bond.RETURNED)) & (taken.verdicts == Verdict.LIKED)
        )
        wanted = taken.histories(len(chosen), size)
        again = _among(wanted, before.take(bonds != Bond.SHOWN))
        return cls(dataset, starts[chosen], past, before, wanted, again, told, news)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def repeating(self) -> bool:
        """Whether a good part of what users take is something that they had."""
        return bool(len(self.again) and self.again.mean() > LEAST_REPEATS)

    def walk(self, model: Model) -> Iterator[Visit]:
        """Tell a model that knows only the past the news up to each visit."""
        scene, told = model.scene, 0
        existing = np.full(scene.size, False)
        existing[self.dataset.log.items] = True
        for number, profile in enumerate(profiles_with_contacts(model, self.before, [None] * len(self))):
            until = int(self.told.searchsorted(self.starts[number]))
            news, told = self.news.take(slice(told, until)), until
            if len(news.items):
                scene, existing[news.items] = scene.heard(news), True
            past = self.past.take(
                np.arange(*self.past.users.searchsorted(np.array([number, number + 1], np.int32)))
            )
            own = slice(*self.wanted.starts[number : number + 2])
            yield Visit(scene, news, profile, past, existing, self.wanted.items[own], self.again[own])


def visits_of(users: Ints, times: Floats) -> tuple[Ints, Floats, Ints]:
    """Each visit's user and start, and the visit of each row."""
    keys, visit_of = np.unique(pair_keys(users, (times // DAY).astype(int)), return_inverse=True)
    starts = np.full(len(keys), np.inf)
    np.minimum.at(starts, visit_of, times)
    return keys >> 32, starts, visit_of


def _among(pairs: Interests | Histories, others: Interests) -> Mask:
    return np.isin(pair_keys(pairs.users, pairs.items), pair_keys(others.users, others.items))
