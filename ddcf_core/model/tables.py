"""A trained model: its description, its tables and its id vocabularies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from ddcf_core.arrays import Floats, Ints
from ddcf_core.scale import Scale

FORMAT_VERSION = 1


class Blend(NamedTuple):
    """The weight of each term in an item's score. The defaults leave the paper's Equation 10 alone."""

    preference: float = 1.0  # u · v
    taste: float = 0.0  # how far above their own mean the user would rate the item
    neighbours: float = 0.0  # the item–item links from the whole history
    peak: float = 0.0  # the same links, led by the strongest few
    sequels: float = 0.0  # what people rated next after the user's latest items
    popularity: float = 0.0  # log of the item's rating count
    approval: float = 0.0  # the share of its ratings that are likes


class Scoring(BaseModel, frozen=True):
    """The constants of inference."""

    scale: Scale
    mean_strength: float
    top_channels: int  # L
    context: float  # the share of the whole history in each tailored input
    half_life: float | None  # in ratings; None where time does not matter
    intent_floor: float = 0.0  # weaker ratings are not shown to the intent network
    blend: Blend = Blend()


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


class Links(NamedTuple):
    """Weighted item → item links, as sparse rows."""

    starts: Ints  # [M + 1]
    targets: Ints
    strengths: Floats


class Tables(NamedTuple):
    """N users, M items (most rated first), K channels, d dimensions."""

    gamma: Floats  # [N, K] each user's intents
    fingerprints: Ints  # [N] of the ratings behind gamma
    phi: Floats  # [M, K] each item's intents
    beta: Floats  # [M, K] each channel's distribution over the items
    v: Floats  # [M, d]
    bias: Floats  # [M]
    taste: Floats  # [M, r] factors of the ratings' deviations from each user's mean
    counts: Floats  # [M] ratings
    likes: Floats  # [M]
    likeness: Floats  # [M, K + d] whose inner products are item similarities
    intent: Encoder
    preference: Encoder
    neighbours: Links
    sequels: Links


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    user_ids: Sequence[str]
    item_ids: Sequence[str]
    tables: Tables

    def described(self, **fields: object) -> Self:
        """The same tables, with some fields of the manifest replaced."""
        return replace(self, manifest=self.manifest.model_copy(update=fields))

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def scale(self) -> Scale:
        return self.manifest.scoring.scale

    @property
    def channels(self) -> int:
        return int(self.tables.phi.shape[1])

    @property
    def timed(self) -> bool:
        """Whether the order of a user's ratings changes their scores."""
        return self.manifest.scoring.half_life is not None or len(self.tables.sequels.targets) > 0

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
    def linked(self) -> int:
        """How many items the neighbour links reach: on a large catalogue, only the most rated."""
        return int(self.tables.neighbours.targets.max(initial=-1)) + 1

    @cached_property
    def shares(self) -> Floats:
        """Each channel's share of all users' intents."""
        return np.asarray(self.tables.gamma.mean(axis=0, dtype=np.float64))

    @cached_property
    def popularity(self) -> Floats:
        """The score for someone with no ratings."""
        return np.log1p(self.tables.likes)

    @cached_property
    def item_scores(self) -> Floats:
        """The part of a personal score that is the same for everyone."""
        tables, blend = self.tables, self.manifest.scoring.blend
        approval = (tables.likes + 2.5) / (tables.counts + 5)  # Drawn towards a half while ratings are few.
        return (
            blend.preference * tables.bias
            + blend.popularity * np.log1p(tables.counts)
            + blend.approval * approval
        )
