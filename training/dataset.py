"""A log in the model's own positions, and the ways to hold part of it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.errors import InputError
from ddcf_core.records.clock import Clock
from ddcf_core.records.events import Log
from ddcf_core.records.histories import Histories
from ddcf_core.records.interests import Interests, Kind, interests_of, summed
from ddcf_core.records.items import Item
from ddcf_core.records.scale import Scale
from ddcf_core.text.sentences import TextModel
from training.logs import clock_of, scale_of, without_guests

LARGE_CATALOGUE = 50_000  # Past this, items with a single rating stay outside the model.
VALIDATION_USERS = 3000
VALIDATION_SHARE = 0.15
NEXT_RATINGS = 5  # What "next" means where ratings have times.


@dataclass(frozen=True)
class Dataset:
    user_ids: Sequence[str]
    item_ids: Sequence[str]  # most rated first
    outside_ids: Sequence[str]  # the other items of the log and of the catalogue
    scale: Scale
    kinds: Mapping[str, Kind]
    histories: Histories
    ordered: bool  # whether times tell earlier from later ratings for a good part of the users
    log: Log  # with positions for items
    catalogue: Mapping[str, Item]
    text_model: TextModel | None = None

    @classmethod
    def of(cls, log: Log, kinds: Mapping[str, Kind] | None = None, catalogue: Sequence[Item] = ()) -> Self:
        """Kinds that are not given count alike."""
        scale = scale_of(log)
        interests = pairs_of(log, scale, kinds or {})
        taken = interests.items[interests.strengths > 0]
        if not len(taken):
            raise InputError(
                "There are no ratings or events of known users to learn from. Run `ddcf train ratings.csv`."
            )
        counts = np.bincount(taken, minlength=len(log.item_ids))
        size = int(np.count_nonzero(counts))
        if size > LARGE_CATALOGUE:
            size = max(int(np.count_nonzero(counts > 1)), 1000)
        firsts = np.full(len(counts), len(taken))
        np.minimum.at(firsts, taken, np.arange(len(taken)))
        order = np.lexsort((firsts, -counts))
        positions = np.argsort(order).astype(np.int32)
        interests.items[:] = positions[interests.items]

        described = {item.id: item for item in catalogue if not item.deleted}
        untouched = sorted(described.keys() - {*log.item_ids})
        untouched.sort(key=lambda item: described[item].created_at or 0)  # The latest come last.
        ids = [log.item_ids[item] for item in order.tolist()] + untouched
        histories = interests.histories(len(log.user_ids), size)
        placed = replace(log, item_ids=ids, items=positions[log.items])
        timed = np.count_nonzero(np.bincount(histories.users[histories.ago > 0]))
        ordered = bool(timed > 0.5 * np.count_nonzero(histories.lengths > 1))
        ids_in_use = log.user_ids, ids[:size], ids[size:]
        return cls(*ids_in_use, scale, kinds or {}, histories, ordered, placed, described)

    @cached_property
    def clock(self) -> Clock:
        return clock_of(self.log)

    @cached_property
    def like_strength(self) -> float:
        return float(self.scale.strength(np.array([self.scale.like], np.float32))[0])

    @cached_property
    def mean_strength(self) -> float:
        return float(self.histories.strengths.mean(dtype=np.float64))

    def counts(self, histories: Histories) -> Floats:
        return np.bincount(histories.items, minlength=len(self.item_ids)).astype(np.float32)

    def matrix(self, histories: Histories, values: Floats) -> scipy.sparse.csr_array:
        shape = (len(histories), len(self.item_ids))
        return scipy.sparse.csr_array((values, histories.items, histories.starts), shape)

    def placed(self, log: Log) -> Log:
        """Other rows of the same log, with positions for items."""
        positions = {item: at for at, item in enumerate(self.log.item_ids)}
        moved = np.array([positions[item] for item in log.item_ids], np.int32)
        return replace(log, item_ids=self.log.item_ids, items=moved[log.items])

    def hold_out(self, by_time: bool, seed: int) -> Mask:
        """The ratings to validate on: the latest of some users, or a random share where time says nothing."""
        histories, rng = self.histories, np.random.default_rng(seed)
        quota = np.round(VALIDATION_SHARE * histories.lengths)
        if by_time:
            quota = np.minimum(histories.lengths // 3, NEXT_RATINGS)
        quota[rng.permutation(np.flatnonzero(quota))[VALIDATION_USERS:]] = 0
        held = places(histories, by_time, rng) < quota[histories.users]
        # Every item keeps a rating to learn from.
        return held & (self.counts(histories.where(~held)) > 0)[histories.items]


def pairs_of(log: Log, scale: Scale, kinds: Mapping[str, Kind], learned_until: float = np.inf) -> Interests:
    """The interests of all but the guests."""
    return interests_of(summed(without_guests(log)), scale, kinds, learned_until)


def shuffled(histories: Histories, by_time: bool, rng: np.random.Generator) -> Ints:
    """An order of the ratings that keeps each row together: newest first with random ties, or all random."""
    moment = histories.starts[histories.users] + (histories.ago if by_time else 0)
    return np.argsort(moment + rng.random(len(moment)))


def places(histories: Histories, by_time: bool, rng: np.random.Generator) -> Ints:
    """Each rating's place in its shuffled row, from 0."""
    place = np.empty(len(histories.items), np.int64)
    place[shuffled(histories, by_time, rng)] = np.arange(len(place)) - histories.starts[histories.users]
    return place
