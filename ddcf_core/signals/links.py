"""Item → item links, which hold what a low-rank model misses, such as a film's sequel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories
from ddcf_core.records.scale import liking
from ddcf_core.scores.kernels import link_score
from ddcf_core.scores.parts import BY_SUM, Linked, LinkRows, Part
from ddcf_core.signals.base import Batch, Signal, Term
from ddcf_core.sparse import entries_of, join_rows, split_rows


@dataclass(frozen=True)
class Links(Signal):
    """Sparse rows of weighted links. A user's note weighs their items, newest first, as sources."""

    starts: Ints  # [M + 1]
    targets: Ints
    strengths: Floats

    @cached_property
    def rows(self) -> LinkRows:
        return LinkRows.of(self.starts, self.targets, self.strengths)

    def gains(self, batch: Batch, weights: Floats) -> Floats:
        """[users, 2]: the factors of the links' sum and of their peak."""
        return weights * BY_SUM

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        yield Linked(batch.items, join_rows(batch.notes(self.name)), self.rows, self.gains(batch, weights))

    def lifts(self, batch: Batch, weights: Floats, tried: Ints, listed: Ints) -> Floats:
        [profile] = batch.profiles
        sources = profile.notes[self.name]
        starts, entries = entries_of(self.starts, profile.items[: len(sources)])
        hits, order = np.flatnonzero(np.isin(self.targets[entries], listed)), np.argsort(listed)
        source = np.searchsorted(starts, hits, "right") - 1
        column = order[listed.searchsorted(self.targets[entries[hits]], sorter=order)]
        evidence = (sources[source] * self.strengths[entries[hits]]).astype(np.float64)
        sums, squares = (np.bincount(column, evidence**power, len(listed))[column] for power in (1, 2))
        rows = np.full(len(profile.items), len(tried))  # Ratings that are not tried land in a spare row.
        rows[tried] = np.arange(len(tried))
        [gains], lifts = self.gains(batch, weights[None]).tolist(), np.zeros((len(tried) + 1, len(listed)))
        whole, without = (sums, squares), (sums - evidence, (squares - evidence**2).clip(0))
        lifts[rows[source], column] = link_score(*whole, *gains) - link_score(*without, *gains)
        return lifts[:-1]


class Neighbours(Links):
    """Each item's strongest EASE weights, from the whole history. The peak rewards one strong link."""

    name = "neighbours"
    terms: ClassVar = {"neighbours": Term(4.5), "peak": Term(3.5)}

    def note(self, model: Model, histories: Histories) -> Sequence[Floats]:
        return split_rows(liking(histories.strengths) * model.recencies(histories), histories.starts)

    def gains(self, batch: Batch, weights: Floats) -> Floats:
        gains = np.array(weights, order="C")
        gains[:, 0] /= [profile.rated.norm**0.5 for profile in batch.profiles]
        return gains


class Sequels(Links):
    """What people rated next after the user's latest items."""

    name = "sequels"
    terms: ClassVar = {"sequels": Term(8.0)}

    def note(self, model: Model, histories: Histories) -> Sequence[Floats]:
        latest, weights = histories.latest(model.scoring.latest_half_life)
        return split_rows(weights, latest.starts)
