"""A model as it is now: with the items that have come and the trends that have moved since its training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar, cast

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.records.clock import Clock
from ddcf_core.records.items import Item
from ddcf_core.signals.base import Batch, Marks, Newcomers, Signal

SomeSignal = TypeVar("SomeSignal", bound=Signal)


class Channels:
    """Where the catalogue's items stand among the intents."""

    def __init__(self, model: Model, size: int, signals: Sequence[Signal]) -> None:
        tables = self._tables = model.tables
        nobody = Newcomers(np.zeros(0, int), tables.phi[:0], tables.likeness[:0])
        self._new = next(filter(None, (signal.newcomers for signal in signals)), nobody)
        self.intents: Ints = np.full(size, -1, np.int16)  # Each item's main channel, if it has one.
        self.intents[: len(tables.phi)] = model.item_intents
        self.intents[self._new.positions] = self._new.phi.argmax(axis=1)

    @cached_property
    def members(self) -> list[Ints]:
        """Each channel's own items."""
        return [np.flatnonzero(self.intents == channel) for channel in range(self._tables.phi.shape[1])]

    def phi(self, item: int) -> Floats:
        """[K], of an item that has an intent."""
        return self._row(item, self._tables.phi, self._new.phi)

    def nearness(self, channel: int) -> Floats:
        """Every item's φ in one channel."""
        return self._spread(self._tables.phi[:, channel], self._new.phi[:, channel])

    def similarities(self, items: Sequence[int]) -> Floats:
        """How alike [items, catalogue] every item is to each of the given ones, up to 1."""
        return self.similarities_to(self.likeness(items))

    def likeness(self, items: Sequence[int]) -> Floats:
        """[items, K + d], of items that have an intent."""
        return np.array([self._row(item, self._tables.likeness, self._new.likeness) for item in items])

    def similarities_to(self, vectors: Floats) -> Floats:
        vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
        return self._spread(vectors @ self._tables.likeness.T, vectors @ self._new.likeness.T)

    def _row(self, item: int, table: Floats, estimates: Floats) -> Floats:
        return np.asarray(table[item] if item < len(table) else estimates[self._new.positions == item][0])

    def _spread(self, own: Floats, new: Floats) -> Floats:
        """Values over the whole catalogue. Items with no intent get the lowest."""
        if own.shape[-1] == len(self.intents):
            return own
        values = np.empty((*own.shape[:-1], len(self.intents)), np.float32)
        values[..., own.shape[-1] :] = own.min(axis=-1, keepdims=True)
        values[..., : own.shape[-1]], values[..., self._new.positions] = own, new
        return values


@dataclass(frozen=True)
class Scene:
    """It never changes, so a list is ranked in one scene whatever arrives meanwhile."""

    model: Model
    signals: Sequence[Signal]
    clock: Clock
    channels: Channels

    def met(self, size: int, changed: Mapping[int, Item]) -> Self:
        """For a catalogue of this size, in which these items outside the model have changed."""
        signals = [signal.met(self.model, size, changed) for signal in self.signals]
        return replace(self, signals=signals, channels=Channels(self.model, size, signals))

    def heard(self, marks: Marks) -> Self:
        """After this news, which is in the order of its arrival."""
        clock = self.clock.after(marks.times[marks.signs > 0])
        signals = [signal.heard(self.model, marks, self.clock, clock) for signal in self.signals]
        return replace(self, signals=signals, clock=clock)

    @property
    def size(self) -> int:
        return len(self.channels.intents)

    def signal(self, kind: type[SomeSignal]) -> SomeSignal | None:
        return cast("SomeSignal | None", self._by_kind.get(kind))

    @cached_property
    def _by_kind(self) -> dict[type[Signal], Signal]:
        return {type(signal): signal for signal in self.signals}

    def weights(self, profiles: Sequence[Profile]) -> list[tuple[Signal, Floats]]:
        """The signals that count for these users, each with every user's weights of its terms."""
        blends, shares = self.model.blends, np.zeros((len(profiles), 3), np.float32)
        seen = np.array([profile.seen for profile in profiles], float)
        shares[:, 2] = strangers = np.isnan(seen)
        if self.model.scoring.absences:
            shares[:, 1] = self.model.trust(self.clock.ages(np.nan_to_num(seen))) * ~strangers
        shares[:, 0] = 1 - shares[:, 1] - shares[:, 2]
        weights = shares @ blends.weights
        return [(self.signals[number], weights[:, terms]) for number, terms in blends.parts]

    def scores(self, profiles: Sequence[Profile], steering: Sequence[Weights | None]) -> Floats:
        """[users, catalogue], under the given intents or each user's own. The scorer behind every list."""
        batch, scores = Batch(self, profiles, steering), np.zeros((len(profiles), self.size), np.float32)
        for signal, weights in self.weights(profiles):
            signal.temper(scores, batch)
            signal.add_scores(scores, batch, weights)
        if self.unfamiliar is not None:
            first = len(self.model.item_ids)
            np.copyto(scores[:, first:], scores.min(axis=1, keepdims=True), where=self.unfamiliar)
        return scores

    def terms(self, signals: Sequence[Signal], profile: Profile, steering: Weights | None = None) -> Floats:
        """One user's terms [terms, catalogue]. Scores are linear, so unit weights give them."""
        scores, first = np.zeros((sum(len(signal.terms) for signal in signals), self.size), np.float32), 0

        def repeated(count: int) -> Batch:
            return Batch(self, [profile] * count, [steering] * count)

        for signal in signals:
            count = len(signal.terms)
            if first:
                signal.temper(scores[:first], repeated(first))
            signal.add_scores(scores[first : first + count], repeated(count), np.eye(count, dtype=np.float32))
            first += count
        return scores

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
