"""What an item's text says of it, while the model has no ratings of it to learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, unit
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile
from ddcf_core.records.interests import Contacts
from ddcf_core.records.items import Item
from ddcf_core.records.scale import liking
from ddcf_core.scores.parts import BY_SUM, Common, Linked, LinkRows, Part, Product, Sum, Table
from ddcf_core.signals.base import Batch, Newcomers, Signal, Term
from ddcf_core.sparse import join_rows, starts_of
from ddcf_core.text.reader import Estimates, Reader
from ddcf_core.text.sentences import TextModel
from ddcf_core.text.words import Wording

MOST_READ = 50_000  # Of the items outside the model, only the latest are read, which bounds the memory.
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
            return self if len(checksums) == len(self.checksums) else replace(self, checksums=checksums)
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

    @cached_property
    def newcomers(self) -> Newcomers:
        return Newcomers(self.positions, self.phi, Table(self.likeness, self.positions))

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        if not len(self.positions):
            return
        (vectors, biases, links), text = self._tables, weights[:, :1]
        users = np.zeros((len(weights), self.preferences.shape[1]), np.float32)
        users[:, :-1] = [profile.blended for profile in batch.profiles]
        yield Product(text * self.mix[0] * users, vectors)
        yield Common(text, biases)
        yield closeness(batch.profiles, links, text * self.mix[1])
        rows, contacts = batch.contacts
        directions = {
            row: weights[row, 1] * direction
            for row in {*rows[contacts.items >= self.positions[0]].tolist()}
            if weights[row, 1] and (direction := self._direction(batch.profiles[row])) is not None
        }
        if directions:
            kin = np.zeros((len(weights), self.likeness.shape[1]), np.float32)
            kin[[*directions]] = [*directions.values()]
            yield from batch.scene.channels.alike(kin).parts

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
    def _tables(self) -> tuple[Table, Table, LinkRows]:
        biases = self.mix[0] * self.preferences[:, -1:] - UNPROVEN
        links = _links(self.nearest, self.shares, self.positions)
        return Table(self.preferences, self.positions), Table(biases, self.positions), links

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
        return share * unit(self.likeness[rows].sum(axis=0)) if share >= LEAST_KIN else None


def preference(profiles: Sequence[Profile], preferences: Floats) -> Floats:
    return np.array([profile.blended for profile in profiles]) @ preferences[:, :-1].T + preferences[:, -1]


def closeness(profiles: Sequence[Profile], links: LinkRows, gains: Floats) -> Linked:
    """The root of how much of each text is stood in for by items that the user liked."""
    starts, items = join_rows([profile.rated.items for profile in profiles])
    strengths = np.concatenate([profile.rated.strengths for profile in profiles])
    return Linked((starts, items), (starts, liking(strengths)), links, gains * BY_SUM)


def closeness_to(profiles: Sequence[Profile], nearest: Ints, shares: Floats) -> Floats:
    """[users, texts], for texts that have no position."""
    part = closeness(
        profiles, _links(nearest, shares, np.arange(len(nearest))), np.ones((len(profiles), 1), np.float32)
    )
    return Sum([part], len(profiles), len(nearest)).of_all()


def _links(nearest: Ints, shares: Floats, positions: Ints) -> LinkRows:
    """From each of the model's items to the texts that it stands in for."""
    texts, places = np.nonzero(shares)
    order = np.argsort(sources := nearest[texts, places], kind="stable")
    targets = positions[texts[order]].astype(np.int32)
    return LinkRows.of(starts_of(np.bincount(sources)), targets, shares[texts, places][order])
