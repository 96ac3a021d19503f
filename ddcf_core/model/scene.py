"""A model as it is now: with the items that have come and the trends that have moved since its training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.channels import Channels
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.records.clock import Clock
from ddcf_core.records.items import Item
from ddcf_core.scores import index
from ddcf_core.scores.index import Index
from ddcf_core.scores.orders import Dense, Scores
from ddcf_core.scores.parts import Common, Part, Sum
from ddcf_core.signals.base import Batch, Marks, Signal

SomeSignal = TypeVar("SomeSignal", bound=Signal)

# An item's nearest lie much further from their cells' means, and towards it, than a user's best do.
PERSONAL_HOPE, ALIKE_HOPE = 3.25, 5.0


class Indexes(NamedTuple):
    guides: Floats  # [priors, 3] the blends' shares in each prior of `personal`
    personal: Index
    alike: Index


@dataclass(frozen=True)
class Scene:
    """It never changes, so a list is ranked in one scene whatever arrives meanwhile."""

    model: Model
    signals: Sequence[Signal]
    clock: Clock
    channels: Channels
    indexes: Indexes | None = None  # Without them, every item is scored.

    def met(self, size: int, changed: Mapping[int, Item]) -> Self:
        """For a catalogue of this size, in which these items outside the model have changed."""
        signals = [signal.met(self.model, size, changed) for signal in self.signals]
        if all(new is old for new, old in zip(signals, self.signals, strict=True)) and size == self.size:
            return self
        return type(self)(self.model, signals, self.clock, Channels(self.model, size, signals))

    def heard(self, marks: Marks) -> Self:
        """After this news, which is in the order of its arrival."""
        clock = self.clock.after(marks.times[marks.signs > 0])
        signals = [signal.heard(self.model, marks, self.clock, clock) for signal in self.signals]
        return type(self)(self.model, signals, clock, self.channels)

    def warmed(self) -> Self:
        """Ready to serve: a large catalogue gets its indexes, which takes a while."""
        if self.indexes or self.size <= index.SMALL:
            return self
        model, channels = self.model, self.channels
        most, least = model.trust(np.array([0.0, np.inf])) if model.scoring.absences else (0, 0)
        known = [(1 - trust, trust, 0) for trust in sorted({least, (least + most) / 2, most})]
        guides = np.array([*known, (0, 0, 1)], np.float32)
        parts = self._parts(Batch(self, [model.stranger] * len(guides), [None] * len(guides)), guides)
        priors = Sum([part for part in parts if isinstance(part, Common)], len(guides), self.size).of_all()
        personal = Index(model.cells_by_v, channels, self.unfamiliar, [*priors], PERSONAL_HOPE)
        alike = Index(model.cells_by_likeness, channels, channels.unplaced, [self.popular], ALIKE_HOPE)
        warm = replace(self, indexes=Indexes(guides, personal, alike))
        vars(warm).update(popular=self.popular, unfamiliar=self.unfamiliar)
        return warm

    @property
    def size(self) -> int:
        return len(self.channels.intents)

    def signal(self, kind: type[SomeSignal]) -> SomeSignal | None:
        return cast("SomeSignal | None", self._by_kind.get(kind))

    @cached_property
    def _by_kind(self) -> dict[type[Signal], Signal]:
        return {type(signal): signal for signal in self.signals}

    def personal(self, profiles: Sequence[Profile], steering: Sequence[Weights | None]) -> Sequence[Scores]:
        """Each user's scores, under the given intents or their own. The scorer behind every list."""
        if not self.indexes:
            return [Dense(row, self.channels) for row in self.scores(profiles, steering)]
        batch = Batch(self, profiles, steering)
        guides = np.abs(batch.shares[:, None] - self.indexes.guides).sum(axis=2).argmin(axis=1)
        return self.indexes.personal.searches(self._sum(batch), guides.tolist(), [1.0] * len(profiles))

    def alike(self, directions: Floats, pulls: Sequence[float]) -> Sequence[Scores]:
        """`Channels.alike`. A search proposes items as if so much of their `popular` score were added."""
        scores = self.channels.alike(directions)
        if self.indexes:
            return self.indexes.alike.searches(scores, [0] * len(pulls), pulls)
        return [Dense(row, self.channels) for row in scores.of_all()]

    def scores(self, profiles: Sequence[Profile], steering: Sequence[Weights | None]) -> Floats:
        """`personal`, of every item [users, catalogue]."""
        return self._sum(Batch(self, profiles, steering)).of_all()

    def weights(self, shares: Floats) -> list[tuple[Signal, Floats]]:
        """The signals that count, each with the weights of its terms under these shares of the blends."""
        weights = shares @ self.model.blends.weights
        used = np.abs(weights).sum(axis=0).tolist()
        parts = zip(self.signals, self.model.blends.terms, strict=True)
        return [(signal, weights[:, terms]) for signal, terms in parts if any(used[terms])]

    def terms(self, signals: Sequence[Signal], profile: Profile, steering: Weights | None = None) -> Floats:
        """One user's terms [terms, catalogue]. Scores are linear, so unit weights give them."""
        units = [(signal, np.eye(len(signal.terms), dtype=np.float32)) for signal in signals]
        return np.concatenate([each.of_all() for each in self._apart(units, profile, steering)])

    def contributions(self, batch: Batch, items: Ints) -> Floats:
        """What each signal of `weights` gives a lone user's sorted items [signals, items]."""
        sums = self._apart(self.weights(batch.shares), batch.profiles[0], batch.steering[0])
        return np.array([each.of(0, items) for each in sums]).reshape(len(sums), len(items))

    def knows(self, item: int) -> bool:
        first = len(self.model.item_ids)
        return item < first or self.unfamiliar is None or not self.unfamiliar[item - first]

    @cached_property
    def unfamiliar(self) -> Mask | None:
        """Of the items outside the model, those that no signal knows anything of."""
        first = len(self.model.item_ids)
        unknown = np.full(self.size - first, True)
        for signal in self.signals:
            if signal.familiar is not None:
                unknown[signal.familiar - first] = False
        return unknown if unknown.any() else None

    @cached_property
    def popular(self) -> Floats:
        """The scores for someone with no history. Without a blend for them, items rank by their likes."""
        if self.model.scoring.strangers:
            return np.asarray(self.scores([self.model.stranger], [None])[0])
        return np.pad(np.log1p(self.model.tables.likes), (0, self.size - len(self.model.item_ids)))

    def _sum(self, batch: Batch) -> Sum:
        return Sum(self._parts(batch, batch.shares), len(batch.profiles), self.size, self.unfamiliar)

    def _parts(self, batch: Batch, shares: Floats) -> list[Part]:
        parts: list[Part] = []
        for signal, weights in self.weights(shares):
            parts += signal.tempering(batch, parts)
            parts += signal.parts(batch, weights)
        return parts

    def _apart(
        self, weighted: Sequence[tuple[Signal, Floats]], profile: Profile, steering: Weights | None
    ) -> list[Sum]:
        """For each signal, one user's scores under each row of its weights."""
        counts = {len(weights) for _, weights in weighted}
        batches, sums = {n: Batch(self, [profile] * n, [steering] * n) for n in counts}, []
        for number, (signal, weights) in enumerate(weighted):
            parts = [*signal.parts(batch := batches[len(weights)], weights)]
            for later, _ in weighted[number + 1 :]:
                parts += later.tempering(batch, parts)
            sums.append(Sum(parts, len(weights), self.size))
        return sums
