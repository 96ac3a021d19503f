"""What everyone is taking now. A person counts once for an item, at the time that they last took it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.tables import Model
from ddcf_core.records.clock import Clock
from ddcf_core.records.items import Item
from ddcf_core.scores.parts import Common, Part, Step, Table
from ddcf_core.signals.base import Batch, Marks, Signal, Term

HALF_LIVES = {
    "hours": 0.1,
    "day": 0.5,
    "days": 2,
    "week": 7,
    "month": 30,
    "year": 365,
    "ever": np.inf,
}  # days
FLOOR = 0.1  # Added to a count before its logarithm, so that one person makes no trend.
STEADY = 5  # The same for the surge.
JUST_HERE = 2  # days, as a half-life
NEVER = -1.0


def _term(replayed: float, strangers: float, usual: float = 0, least: float | None = 0) -> Term:
    return Term(usual, least, "in a replay", replayed, strangers, spread=0.5)


@dataclass(frozen=True)
class Trends(Signal):
    """A half-life's term is the logarithm of its count over the next longer one's.

    None of these has a negative weight, so one more taker never lowers an item.
    """

    name = "trends"
    terms: ClassVar = {
        "hours": _term(0.05, 0.05),
        "day": _term(0.1, 0.1),
        "days": _term(0.2, 0.2),
        "week": _term(0.3, 0.4),
        "month": _term(0.4, 0.7),
        "year": _term(0.4, 0.9),
        "ever": _term(0.4, 1, least=0.2),
        "surge": _term(0.5, 0, usual=1),  # How the count has grown since the other signals saw it.
        "age": _term(0, 0, least=None),
        "fresh": _term(0, 0, least=None),
        "new": _term(0, 0, least=None),
        "missed": Term(0, fitted="in a replay", spread=0.5),  # It came while the user was away.
        "latest": Term(0, fitted="in a replay", spread=0.5),  # The first two, for one who was just here.
    }

    counts: Floats  # [half-lives, catalogue], faded to the clock
    debuts: Floats  # [catalogue] when each item was first touched, or NEVER
    learned: Floats  # [M] the unfaded counts at training
    clock: Clock | None = None

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(np.zeros((len(HALF_LIVES), size)), np.full(size, NEVER), np.zeros(0))

    def met(self, model: Model, size: int, changed: Mapping[int, Item]) -> Self:
        growth = size - len(self.debuts)
        if not growth:
            return self if self.clock else replace(self, clock=model.scoring.clock)
        counts, debuts = np.pad(self.counts, ((0, 0), (0, growth))), np.append(self.debuts, [NEVER] * growth)
        return replace(self, counts=counts, debuts=debuts, clock=self.clock or model.scoring.clock)

    def heard(self, model: Model, marks: Marks, before: Clock, now: Clock) -> Self:
        rates = 1 / np.array([*HALF_LIVES.values()])
        counts = self.counts * np.exp2(-rates * now.ages(np.array([before.now])))[:, None]
        ages, weights = now.ages(marks.times), marks.signs * ~(marks.ratings < model.scale.like)
        for row, rate in zip(counts, rates, strict=True):
            np.add.at(row, marks.items, weights * np.exp2(-rate * ages))
        debuts = self.debuts
        if len(unheard := ((debuts[marks.items] == NEVER) & (marks.signs > 0)).nonzero()[0]):
            (items, firsts), debuts = np.unique(marks.items[unheard], return_index=True), debuts.copy()
            debuts[items] = marks.times[unheard[firsts]]
        return replace(self, counts=counts, debuts=debuts, clock=now)

    @cached_property
    def features(self) -> Table:
        """The terms that are the same for everyone."""
        assert self.clock
        # Row by row and in place, as each row of a large catalogue takes megabytes.
        rows, first = np.empty((len(self.terms) - 2, len(self.debuts)), np.float32), len(self.learned)
        ratios, (surge, age, fresh, new) = rows[:-4], rows[-4:]
        np.maximum(self.counts, 0, out=ratios, casting="same_kind")
        seen = np.log(self.learned + STEADY)
        surge[:] = np.log(ratios[-1] + STEADY)
        surge[:first] -= seen
        surge[first:] -= seen.mean()  # They took every outside item for a typical one.
        np.log(np.add(ratios, FLOOR, out=ratios), out=ratios)
        for shorter, longer in pairwise(ratios):
            shorter -= longer
        ages, new[:] = self.clock.ages(self.debuts).astype(np.float32), self.debuts != NEVER
        ages = np.where(self._launched, ages, (ages * new).max(initial=0))
        age[:], fresh[:] = np.log(ages + 0.1), np.exp2(-np.minimum(ages, 30)) * self._launched
        new[:first] = 0
        return Table(rows.T)

    @cached_property
    def heat(self) -> Floats:
        """For the trending list: a taker of today counts as 6 of last week, or as 100 of a year ago."""
        weights = np.array([*HALF_LIVES.values()][1:]).clip(max=1e8) ** -0.5
        return np.asarray(np.log1p(np.maximum(weights @ self.counts[1:], 0)), np.float32)

    @cached_property
    def touched(self) -> int:
        """How many items have had their debut."""
        return int(np.count_nonzero(self.debuts != NEVER))

    @cached_property
    def _launched(self) -> Mask:
        """An item counts as young only once it has a second taker, or one person could put it first."""
        return np.asarray(self.counts[-1] > 1.5)

    @cached_property
    def familiar(self) -> Ints:
        return len(self.learned) + np.flatnonzero(self.debuts[len(self.learned) :] != NEVER)

    @cached_property
    def _launches(self) -> Floats:
        return np.where(self._launched, self.debuts, NEVER)

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        shared, missed, latest = weights[:, :-2].copy(), weights[:, -2], weights[:, -1]
        if latest.any():
            shared[:, :2] += (latest * np.exp2(-batch.absences / JUST_HERE))[:, None]
        yield Common(shared, self.features)
        if missed.any():
            yield Step(missed.copy(), batch.seen, self._launches)

    def reason(self, batch: Batch, item: int, source: str | None, deed: str) -> str | None:
        return None if self.debuts[item] == NEVER else "trending"
