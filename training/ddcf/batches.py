"""A batch of users as sparse tensors: what the networks see, and what they must predict."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.histories import LATEST_HALF_LIFE, Histories, recency
from training.config import Config

FULL_SOFTMAX = 12_000  # On a larger catalogue, a batch is scored against its own items only.
MOST_CUTS = 50_000  # in an epoch, unless there are more users
MASKED_SHARE = 0.6  # What a hidden earlier rating counts as a target, against the very next one.


class Sparse(NamedTuple):
    """Sparse rows, one per user. `columns` index the batch's `items`."""

    starts: Tensor  # [users + 1]
    rows: Tensor  # [entries]
    columns: Tensor  # [entries]
    values: Tensor  # [entries]


class Batch(NamedTuple):
    items: Tensor | slice  # the U items in play
    log_inclusion: Tensor  # [U] how likely each is to be in play, which corrects a sampled softmax
    rated: Sparse  # X_i, to reconstruct
    seen: Sparse  # X_i as the intent network is shown it
    shown: Sparse  # R_i as the preference network is shown it
    targets: Sparse  # R_i, to predict
    latest: Sparse | None  # the last few of those shown, where order is learned


@dataclass(frozen=True)
class Batcher:
    config: Config
    intent_floor: float  # weaker ratings are not shown to the intent network
    counts: Floats  # [M] ratings per item
    device: torch.device

    def __call__(self, histories: Histories, rng: np.random.Generator, preferences: bool = True) -> Batch:
        """Order is not for pre-training, as intents are defined by whole histories."""
        config, floor = self.config, self.intent_floor
        half_life = config.half_life if preferences else None
        hidden = rng.random(len(histories.items), np.float32) < config.input_dropout
        wanted: Floats = (hidden | (not config.masked_targets)).astype(np.float32)
        if half_life:
            hidden, wanted = _cut(histories, hidden, half_life, rng)
        shown, targets = histories.where(~hidden), histories.where(wanted > 0)
        recencies = recency(shown.ago, half_life)
        seen = recencies * (shown.strengths >= floor)

        items: Tensor | slice = slice(None)
        columns, log_inclusion = np.arange(len(self.counts)), np.zeros_like(self.counts)
        if len(self.counts) > FULL_SOFTMAX:
            in_play = np.flatnonzero(np.bincount(histories.items) > 0)
            columns[in_play] = np.arange(len(in_play))
            expected = (self.counts[in_play] + 0.1) * (len(histories.items) / self.counts.sum())
            items, log_inclusion = self._tensor(in_play), np.log(-np.expm1(-expected))

        def sparse(rows: Histories, values: Floats) -> Sparse:
            parts = (rows.starts, rows.users.astype(np.int64), columns[rows.items], values.astype(np.float32))
            return Sparse(*map(self._tensor, parts))

        return Batch(
            items,
            self._tensor(log_inclusion),
            sparse(histories, (histories.strengths >= floor).astype(np.float32)),
            sparse(shown, seen / shown.norms(seen)),
            sparse(shown, recencies / shown.norms(recencies) * shown.strengths),
            sparse(targets, targets.strengths * wanted[wanted > 0]),
            sparse(*shown.latest(LATEST_HALF_LIFE)) if half_life else None,
        )

    def _tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def epoch_of(histories: Histories, cut: bool) -> Ints:
    """The users of an epoch. A history that is `cut` comes up to √length times, each with its own cut."""
    turns = np.sqrt(histories.lengths)
    turns = np.rint(turns * cut * min(MOST_CUTS / turns.sum(), 1)).clip(turns > 0)
    return np.repeat(np.arange(len(histories)), turns.astype(int))


def _cut(
    histories: Histories, masked: Mask, half_life: float, rng: np.random.Generator
) -> tuple[Mask, Floats]:
    """Cut each history at a random moment: which ratings are hidden, and how much each counts as a target.

    Ratings of one moment stay on one side. Targets fade with their distance from the cut, both ways.
    """
    users, ago, firsts = histories.users, histories.ago, histories.starts[:-1]
    cuts = ago[firsts + rng.integers(histories.lengths > 1, histories.lengths)]
    later = ago < cuts[users]
    nearest = np.maximum.reduceat(ago * later, firsts)
    reach = 0.6 * half_life**0.5
    gaps = (nearest[users] - ago).clip(0) / reach
    ahead = np.exp2(-gaps) * (later & (gaps < 5))
    # A large basket must not outweigh the batch.
    ahead /= (np.bincount(users, ahead)[users] / (3 * reach)).clip(1)
    behind = MASKED_SHARE * masked * recency((ago - cuts[users]).clip(0), half_life)
    return later | masked, np.where(later, ahead, behind)
