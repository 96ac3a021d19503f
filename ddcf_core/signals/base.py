"""What a signal is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories
from ddcf_core.model.tables import Model
from ddcf_core.profiles import Profile, Weights


class Term(NamedTuple):
    """A summand of the score, whose weight in the blend is fitted."""

    usual: float  # where the fit starts, and what it falls back on as validation data runs out
    least: float | None = 0.0  # By default a term may fade, but never count against an item.


class Batch(NamedTuple):
    """Users to be scored together."""

    model: Model
    profiles: Sequence[Profile]
    steering: Sequence[Weights | None]  # None for a user's own intents


@dataclass(frozen=True)
class Signal(ABC):
    """Its fields are the arrays that a model stores for it."""

    name: ClassVar[str]
    terms: ClassVar[dict[str, Term]]
    needs_times: ClassVar[bool] = False

    def note(self, model: Model, histories: Histories) -> Sequence[Floats] | None:
        """A vector for each user, to be cached in `Profile.notes` under this signal's name."""
        return None

    @abstractmethod
    def add_scores(self, scores: Floats, batch: Batch, weights: Floats) -> None:
        """Add the terms to the scores [users, items], with each user's weights [users, terms]."""

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats | float:
        """How far a lone user's scores of the listed items fall without each tried rating [tried, listed]."""
        return 0.0
