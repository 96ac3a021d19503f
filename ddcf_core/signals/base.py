"""What a signal is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights
from ddcf_core.records.clock import Clock
from ddcf_core.records.histories import Histories
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.records.items import Item
from ddcf_core.scores.parts import Part, Table
from ddcf_core.sparse import join_rows

if TYPE_CHECKING:
    from ddcf_core.model.scene import Scene


class Term(NamedTuple):
    """A summand of the score, with a weight in each blend."""

    usual: float  # Where a fit starts, and what it falls back on as its data runs out.
    least: float | None = 0.0  # By default a term may fade, but never count against an item.
    fitted: Literal["always", "in a replay", "never"] = "always"
    replayed: float | None = None  # Where the replay's fit starts instead.
    strangers: float | None = None  # The usual weight for someone with no history; None leaves it out.
    spread: float = 0.0  # It is taken to vary at least so much, or a weight may run wild once it does.


class Marks(NamedTuple):
    """Changes in people's standing interest in items, as `events.News` has them, by position."""

    items: Ints
    times: Floats
    ratings: Floats
    signs: Ints

    def take(self, rows: Mask | Ints | slice) -> Self:
        return type(self)._make(column[rows] for column in self)


class Newcomers(NamedTuple):
    """Estimates for some items outside the model."""

    positions: Ints
    phi: Floats  # [newcomers, K]
    likeness: Table  # [newcomers, K + d], as in the model's tables


@dataclass
class Batch:
    """Users to be scored together."""

    scene: Scene
    profiles: Sequence[Profile]
    steering: Sequence[Weights | None]  # None for a user's own intents

    @property
    def model(self) -> Model:
        return self.scene.model

    @cached_property
    def seen(self) -> Floats:
        """When each was last here; NaN for a stranger."""
        return np.array([profile.seen for profile in self.profiles], float)

    @cached_property
    def absences(self) -> Floats:
        """The days since then."""
        return self.scene.clock.ages(np.fmax(self.seen, 0))

    @cached_property
    def shares(self) -> Floats:
        """[users, 3]: of the first, the replayed and the strangers' blend."""
        strangers = np.isnan(self.seen)
        trust = self.model.trust(self.absences) * ~strangers if self.model.scoring.absences else 0 * strangers
        return np.array([1 - trust - strangers, trust, strangers], np.float32).T

    @cached_property
    def items(self) -> tuple[Ints, Ints]:
        """Everyone's interests among the model's items, as sparse rows."""
        return join_rows([profile.rated.items for profile in self.profiles])

    def notes(self, name: str) -> list[Floats]:
        return [profile.notes[name] for profile in self.profiles]

    @cached_property
    def contacts(self) -> tuple[Ints, Contacts]:
        """Everyone's, end to end, after the row of each."""
        own = [profile.contacts for profile in self.profiles]
        rows = np.repeat(np.arange(len(own)), [each.shape[1] for each in own])
        return rows, Contacts(*np.concatenate(own, axis=1))

    @cached_property
    def had(self) -> tuple[Ints, Contacts]:
        """Those of the contacts that could be taken again."""
        rows, contacts = self.contacts
        had = np.flatnonzero((contacts.bonds == Bond.TAKEN) | (contacts.bonds == Bond.BOUGHT))
        return (
            (rows, contacts) if len(had) == len(rows) else (rows[had], Contacts(*(c[had] for c in contacts)))
        )


@dataclass(frozen=True)
class Signal(ABC):
    """Its fields are the arrays that a model stores for it; those with defaults are live state instead."""

    name: ClassVar[str]
    terms: ClassVar[dict[str, Term]]

    @classmethod
    def stored(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.default is MISSING]

    def note(self, model: Model, histories: Histories) -> Sequence[Floats] | None:
        """A vector for each user, to be cached in `Profile.notes` under this signal's name."""
        return None

    @abstractmethod
    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        """What the terms add to the scores, with each user's weights [users, terms]."""

    def tempering(self, batch: Batch, before: Sequence[Part]) -> Sequence[Part]:
        """Parts that scale some of the scores that the signals before this one gave."""
        return ()

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats | float:
        """How far a lone user's listed items fall without each tried item of theirs [tried, listed]."""
        return 0.0

    def reason(self, batch: Batch, item: int, source: str | None, deed: str) -> str | None:
        """Why a lone user gets the item, if this signal can be why.

        `source` is the title of their item that lifts it most, and `deed` what they did with that.
        """
        return source and f"because you {deed} {source}"

    def met(self, model: Model, size: int, changed: Mapping[int, Item]) -> Self:
        """The signal for a catalogue of this size, in which these items outside the model have changed."""
        return self

    def heard(self, model: Model, marks: Marks, before: Clock, now: Clock) -> Self:
        """The signal after this news."""
        return self

    @property
    def newcomers(self) -> Newcomers | None:
        """The items outside the model that this signal can place among the intents."""
        return None

    @property
    def familiar(self) -> Ints | None:
        """The items outside the model that this signal knows something of. All others are listed last."""
        return self.newcomers and self.newcomers.positions
