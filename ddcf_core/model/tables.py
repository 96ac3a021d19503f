"""A trained model: its description, its tables and its id vocabularies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from ddcf_core.arrays import Floats, Ints
from ddcf_core.ratings import History
from ddcf_core.records.clock import Clock
from ddcf_core.records.histories import Histories, recency
from ddcf_core.records.interests import Kind
from ddcf_core.records.scale import Scale
from ddcf_core.scores.cells import Cells
from ddcf_core.scores.parts import Table
from ddcf_core.sparse import members_of
from ddcf_core.vocabulary import joined, positions_of

if TYPE_CHECKING:
    from ddcf_core.model.channels import Channels
    from ddcf_core.model.scene import Scene
    from ddcf_core.profiles import Profile
    from ddcf_core.signals.base import Signal

FORMAT_VERSION = 2
LEADERS = 30  # An intent is named after this many of its items.
EVEN_TRUST = 60  # visits

Blend = dict[str, float]  # each term's weight


class Scoring(BaseModel, frozen=True):
    """The constants of inference."""

    scale: Scale
    mean_strength: float
    top_channels: int  # L
    context: float  # the share of the whole history in each tailored input
    half_life: float | None  # in ratings; None where time does not matter
    latest_half_life: float = 2.0  # the same, among the latest few
    carry: float = 0.0  # how much of the latest items' v goes straight into u
    intent_floor: float = 0.0  # weaker ratings are not shown to the intent network
    kinds: dict[str, Kind] = {}
    clock: Clock = Clock()  # as it stood at training
    blend: Blend = {"preference": 1.0}  # Fitted on what histories go on with; this one is Equation 10.
    replayed: Blend = {}  # Fitted on what users took when they came back,
    absences: list[tuple[float, int]] = []  # and how many had been away for at least so many days.
    strangers: Blend = {}  # For people with no history.


class Blends(NamedTuple):
    weights: Floats  # [blend, replayed and strangers, terms]
    terms: list[slice]  # of each signal


class Lineage(BaseModel, frozen=True):
    """How the channels relate to those of earlier models."""

    keys: list[str]  # each channel's lasting identity
    parent: str | None = None
    retired: dict[str, int] = {}  # the nearest channel to each earlier one that has no true successor


class Manifest(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    id: str
    created_at: datetime
    news: int = 0  # The revision of the last news that it holds.
    scoring: Scoring
    lineage: Lineage
    settings: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    checksums: dict[str, str] = {}


class Encoder(NamedTuple):
    """A two-layer network from sparse ratings to the posterior's mean."""

    embeddings: Floats  # [M, h]
    hidden_bias: Floats  # [h]
    output: Floats  # [h, outputs]
    output_bias: Floats  # [outputs]


class Tables(NamedTuple):
    """N users, M items (most rated first), K channels, d dimensions."""

    gamma: Floats  # [N, K] each user's intents
    fingerprints: Ints  # [N] of the ratings behind gamma
    phi: Floats  # [M, K] each item's intents
    beta: Floats  # [M, K] each channel's distribution over the items
    v: Floats  # [M, d]
    bias: Floats  # [M]
    counts: Floats  # [M] ratings
    likes: Floats  # [M]
    likeness: Floats  # [M, K + d] whose inner products are item similarities
    intent: Encoder
    preference: Encoder


def phi_in_likeness(likeness: Floats, channels: int) -> Floats:
    """A likeness begins with a multiple of √φ."""
    odds = np.square(likeness[:, :channels].clip(1e-6))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Together(NamedTuple):
    """For each item, also those outside the model, sparse links to what is taken with it."""

    starts: Ints  # [catalogue + 1]
    targets: Ints
    strengths: Floats


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    user_ids: Sequence[str]
    item_ids: Sequence[str]
    tables: Tables
    signals: Sequence["Signal"]
    outside_ids: Sequence[str] = ()  # Only some signals know them. Their positions follow the model's own.
    together: Together | None = None

    def described(self, **fields: object) -> Self:
        """The same tables, with some fields of the manifest replaced."""
        return replace(self, manifest=self.manifest.model_copy(update=fields))

    def with_scoring(self, **constants: object) -> Self:
        return self.described(scoring=self.scoring.model_copy(update=constants))

    def with_tables(self, **tables: Any) -> Self:
        return replace(self, tables=self.tables._replace(**tables))

    def recencies(self, histories: Histories) -> Floats:
        """How much each rating still counts."""
        return recency(histories.ago, self.scoring.half_life)

    @property
    def scoring(self) -> Scoring:
        return self.manifest.scoring

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def scale(self) -> Scale:
        return self.scoring.scale

    @property
    def channels(self) -> int:
        return int(self.tables.phi.shape[1])

    @property
    def size(self) -> int:
        return len(self.item_ids) + len(self.outside_ids)

    @property
    def intent_keys(self) -> list[str]:
        return self.manifest.lineage.keys

    @cached_property
    def user_index(self) -> Mapping[str, int]:
        return positions_of(self.user_ids)

    @cached_property
    def item_index(self) -> Mapping[str, int]:
        return positions_of(self.item_ids)

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """As `item_index`, and the outside items' too."""
        return positions_of(joined(self.item_ids, self.outside_ids), self.item_index)

    @cached_property
    def item_intents(self) -> Ints:
        """Each item's main channel."""
        return np.asarray(self.tables.phi.argmax(axis=1))

    @cached_property
    def members(self) -> list[Ints]:
        """Each channel's own items."""
        return members_of(self.item_intents, self.channels)

    @cached_property
    def leaders(self) -> list[list[int]]:
        """Each channel's most liked items or, if it is no item's main one, those nearest to it."""
        ranked = (
            own[np.argsort(-self.tables.likes[own], kind="stable")]
            if len(own)
            else np.argsort(-self.tables.phi[:, channel], kind="stable")
            for channel, own in enumerate(self.members)
        )
        return [items[:LEADERS].tolist() for items in ranked]

    @cached_property
    def blends(self) -> Blends:
        blends = self.scoring.blend, self.scoring.replayed, self.scoring.strangers
        terms = [term for signal in self.signals for term in signal.terms]
        weights = np.array([[blend.get(term, 0) for term in terms] for blend in blends], np.float32)
        bounds = pairwise(accumulate((len(signal.terms) for signal in self.signals), initial=0))
        return Blends(weights, [slice(*pair) for pair in bounds])

    def trust(self, absences: Floats) -> Floats:
        """The replayed blend's share for users away this many days: as far as the replay met such users."""
        visits = np.interp(absences, self._absences[0], self._absences[1])
        return np.asarray(visits / (visits + EVEN_TRUST))

    @cached_property
    def _absences(self) -> Floats:
        return np.array(self.scoring.absences).T.copy()

    @property
    def scene(self) -> "Scene":
        """As at the end of training; a catalogue has the present one. Kept here, it would be a cycle."""
        from ddcf_core.model.scene import Scene

        return Scene(self, self._opening[0], self.scoring.clock, self._opening[1])

    @cached_property
    def _opening(self) -> tuple[list["Signal"], "Channels"]:
        from ddcf_core.model.channels import Channels

        signals = [signal.met(self, self.size, {}) for signal in self.signals]
        return signals, Channels(self, self.size, signals)

    @cached_property
    def stranger(self) -> "Profile":
        """Someone with no history."""
        from ddcf_core.profiles import fold_in

        return fold_in(self, [History((), ())])[0]

    @cached_property
    def v(self) -> Table:
        """The mean item stands in for any outside the model, as it does in the next two."""
        return Table(self.tables.v, typical_rest=True)

    @cached_property
    def bias(self) -> Table:
        return Table(self.tables.bias[:, None], typical_rest=True)

    @cached_property
    def standing(self) -> Table:
        """Each item's log count, and its share of likes, drawn to a half while ratings are few."""
        counts, likes = self.tables.counts, self.tables.likes
        return Table(np.array([np.log1p(counts), (likes + 2.5) / (counts + 5)]).T, typical_rest=True)

    @cached_property
    def likeness(self) -> Table:
        return Table(self.tables.likeness)

    @cached_property
    def cells_by_v(self) -> Cells:
        return Cells(self.v)

    @cached_property
    def cells_by_likeness(self) -> Cells:
        return Cells(self.likeness)

    @cached_property
    def shares(self) -> Floats:
        """Each channel's share of all users' intents."""
        return np.asarray(self.tables.gamma.mean(axis=0, dtype=np.float64))
