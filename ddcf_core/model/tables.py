"""A trained model: its description, its tables and its id vocabularies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories, recency
from ddcf_core.scale import Scale

if TYPE_CHECKING:
    from ddcf_core.signals.base import Signal

FORMAT_VERSION = 2


class Scoring(BaseModel, frozen=True):
    """The constants of inference."""

    scale: Scale
    mean_strength: float
    top_channels: int  # L
    context: float  # the share of the whole history in each tailored input
    half_life: float | None  # in ratings; None where time does not matter
    intent_floor: float = 0.0  # weaker ratings are not shown to the intent network
    blend: dict[str, float] = {"preference": 1.0}  # each term's weight; this one is the paper's Equation 10


class Lineage(BaseModel, frozen=True):
    """How the channels relate to those of earlier models."""

    keys: list[str]  # each channel's lasting identity
    parent: str | None = None
    retired: dict[str, int] = {}  # the nearest channel to each earlier one that has no true successor


class Manifest(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    id: str
    created_at: datetime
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


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    user_ids: Sequence[str]
    item_ids: Sequence[str]
    tables: Tables
    signals: Sequence["Signal"]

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
    def timed(self) -> bool:
        """Whether the order of a user's ratings changes their scores."""
        return self.scoring.half_life is not None or any(signal.needs_times for signal in self.signals)

    @property
    def intent_keys(self) -> list[str]:
        return self.manifest.lineage.keys

    @cached_property
    def user_index(self) -> dict[str, int]:
        return {user: index for index, user in enumerate(self.user_ids)}

    @cached_property
    def item_index(self) -> dict[str, int]:
        return {item: index for index, item in enumerate(self.item_ids)}

    @cached_property
    def item_intents(self) -> Ints:
        """Each item's main channel."""
        return np.asarray(self.tables.phi.argmax(axis=1))

    @cached_property
    def members(self) -> list[Ints]:
        """Each channel's own items."""
        return [np.flatnonzero(self.item_intents == channel) for channel in range(self.channels)]

    @cached_property
    def blend(self) -> list[tuple["Signal", Floats]]:
        """The signals that count, each with the weights of its terms."""
        weights = ([self.scoring.blend.get(term, 0) for term in signal.terms] for signal in self.signals)
        pairs = zip(self.signals, weights, strict=True)
        return [(signal, np.array(own, np.float32)) for signal, own in pairs if any(own)]

    @cached_property
    def shares(self) -> Floats:
        """Each channel's share of all users' intents."""
        return np.asarray(self.tables.gamma.mean(axis=0, dtype=np.float64))

    @cached_property
    def popularity(self) -> Floats:
        """The score for someone with no ratings."""
        return np.log1p(self.tables.likes)

    @cached_property
    def standing(self) -> Floats:
        """[2, M]: each item's log count, and its share of likes, drawn to a half while ratings are few."""
        return np.array([np.log1p(self.tables.counts), (self.tables.likes + 2.5) / (self.tables.counts + 5)])
