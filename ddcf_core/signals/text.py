"""What an item's text says of it, while the model has no ratings of it to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile
from ddcf_core.records.histories import starts_of
from ddcf_core.records.interests import Contacts
from ddcf_core.records.items import Item
from ddcf_core.records.scale import liking
from ddcf_core.signals.base import Batch, Newcomers, Signal, Term
from ddcf_core.text.kernels import closeness
from ddcf_core.text.reader import MOST_TAUGHT, Estimates, Reader
from ddcf_core.text.sentences import TextModel
from ddcf_core.text.words import Wording

MOST_READ = 50_000  # Of the items outside the model, only the latest are read. Each costs every request time.
UNPROVEN = 2.0  # A guess has to be this much better than a typical item to count for anything.
LEAST_KIN = 0.1  # New items get a say in a history once they are this share of it.


@dataclass(frozen=True)
class Text(Signal, Reader):
    """The first term scores new items for any history, and the second any item for a history of new ones."""

    name = "text"
    terms: ClassVar = {
        "text": Term(0.5, least=0.1, fitted="in a replay", strangers=0.5),
        "kin": Term(6.0, fitted="in a replay"),
    }

    mix: Floats  # [2] the weights of the estimated preference, and of closeness to the user's own items
    network: Ints  # The text model's files; empty without one.
    tokenizer: Ints
    checksums: Ints  # [outside items] of each one's text when it was read
    positions: Ints  # The items with estimates, sorted. The other fields are their `Estimates`.
    preferences: Floats
    phi: Floats
    likeness: Floats
    nearest: Ints
    shares: Floats

    def met(self, model: Model, size: int, changed: Mapping[int, Item]) -> Self:
        """Only text that has changed is read, so a restart reads just what came after the training."""
        if len(self.network) and not self.text_model:
            return self._running.met(model, size, changed)
        first, oldest = len(model.item_ids), size - MOST_READ
        if not changed and size == first + len(self.checksums):
            return self
        checksums = np.pad(self.checksums, (0, size - first - len(self.checksums)))
        texts = {at: Wording.of(Item(i.id) if i.deleted else i) for at, i in changed.items() if at >= oldest}
        texts = {at: text for at, text in texts.items() if text.checksum != checksums[at - first]}
        places = np.fromiter(texts, int)
        kept = np.flatnonzero((self.positions >= oldest) & ~np.isin(self.positions, places))
        if not texts and len(kept) == len(self.positions):
            return replace(self, checksums=checksums)
        checksums[places - first] = [text.checksum for text in texts.values()]
        telling, estimates = self.read(model, [*texts.values()])
        positions = np.append(self.positions, places)
        rows = np.append(kept, len(self.positions) + np.flatnonzero(telling))
        rows = rows[np.argsort(positions[rows], kind="stable")]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), column])[rows]
            for name, column in zip(Estimates._fields, estimates, strict=True)
        }
        return replace(self, checksums=checksums, positions=positions[rows], **columns)

    @property
    def newcomers(self) -> Newcomers:
        return Newcomers(self.positions, self.phi, self.likeness)

    def add_scores(self, scores: Floats, batch: Batch, weights: Floats) -> None:
        if not len(self.positions):
            return
        (by_preference, by_closeness), known = self.mix.tolist(), batch.model.tables.likeness
        new = by_preference * preference(batch.profiles, self.preferences) - UNPROVEN
        new += by_closeness * closeness_to(batch.profiles, self.nearest, self.shares)
        new *= weights[:, :1]
        rows, contacts = batch.contacts
        for row in np.unique(rows[contacts.items >= self.positions[0]]).tolist():
            if (kin := weights[row, 1]) and (direction := self._direction(batch.profiles[row])) is not None:
                scores[row, : len(known)] += known @ (kin * direction)
                new[row] += self.likeness @ (kin * direction)
        scores[:, self._places] += new

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats:
        """Through closeness alone."""
        rated, lifts = batch.profiles[0].rated, np.zeros((len(tried), len(listed)), np.float32)
        rows = self._rows(listed)
        [whole] = closeness_to(batch.profiles, self.nearest[rows], self.shares[rows])
        for column, row, total in zip(
            np.flatnonzero(np.isin(listed, self.positions)), rows, whole, strict=True
        ):
            own = (rated.items[tried, None] == self.nearest[row]) @ self.shares[row]
            rest = np.sqrt((total**2 - own * liking(rated.strengths[tried])).clip(0))
            lifts[:, column] = weights[0] * self.mix[1] * (total - rest) * (own > 0)
        return lifts

    def reason(self, batch: Batch, item: int, source: str | None, deed: str) -> str | None:
        if item in self.positions:
            return f"new, and like {source}" if source else "new"
        return None if self._direction(batch.profiles[0]) is None else "like the new items that you chose"

    @cached_property
    def _running(self) -> Self:
        """With its text model started, once for all scenes."""
        return replace(self, text_model=TextModel(self.network, self.tokenizer).loaded())

    @cached_property
    def _places(self) -> Ints | slice:
        """The positions, as a slice if they have no gaps, which is quicker."""
        first, last = self.positions[[0, -1]].tolist()
        return slice(first, last + 1) if last - first + 1 == len(self.positions) else self.positions

    def _rows(self, items: Ints) -> Ints:
        """The rows of those items that have one."""
        rows = self.positions.searchsorted(items)
        return rows[self.positions.take(rows, mode="clip") == items] if len(self.positions) else rows[:0]

    def _direction(self, profile: Profile) -> Floats | None:
        """Where the new items that the user likes point, at the length of their share of the history."""
        contacts = Contacts(*profile.contacts) if profile.contacts.size else None
        if not (contacts and len(self.positions) and contacts.items.max() >= self.positions[0]):
            return None
        rows = self._rows(contacts.items[contacts.liked > 0])
        share = len(rows) / (len(rows) + len(profile.items) + 1e-9)
        if share < LEAST_KIN:
            return None
        total = self.likeness[rows].sum(axis=0)
        return np.asarray(total * (share / (np.linalg.norm(total) + 1e-12)))


def preference(profiles: Sequence[Profile], preferences: Floats) -> Floats:
    return np.array([profile.blended for profile in profiles]) @ preferences[:, :-1].T + preferences[:, -1]


def closeness_to(profiles: Sequence[Profile], nearest: Ints, shares: Floats) -> Floats:
    """How much of each text [users, texts] is stood in for by items that the user liked."""
    items, strengths = (
        np.concatenate(column) for column in zip(*(p.rated[:2] for p in profiles), strict=True)
    )
    starts = starts_of([len(profile.rated.items) for profile in profiles])
    return closeness(starts, items, liking(strengths), nearest, shares, MOST_TAUGHT)
