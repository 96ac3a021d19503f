"""A batch of users as sparse tensors: what the networks see, and what they must predict."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ddcf_core.arrays import Floats
from ddcf_core.histories import Histories, row_norms
from training.config import Config

FULL_SOFTMAX = 12_000  # On a larger catalogue, a batch is scored against its own items only.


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


@dataclass(frozen=True)
class Batcher:
    config: Config
    intent_floor: float  # weaker ratings are not shown to the intent network
    counts: Floats  # [M] ratings per item
    device: torch.device

    def __call__(self, histories: Histories, rng: np.random.Generator) -> Batch:
        config, floor = self.config, self.intent_floor
        hidden = rng.random(len(histories.items), np.float32) < config.input_dropout
        shown = histories.where(~hidden)
        targets = histories.where(hidden) if config.masked_targets else histories

        items: Tensor | slice = slice(None)
        columns, log_inclusion = np.arange(len(self.counts)), np.zeros_like(self.counts)
        if len(self.counts) > FULL_SOFTMAX:
            in_play = np.flatnonzero(np.bincount(histories.items))
            columns[in_play] = np.arange(len(in_play))
            expected = (self.counts[in_play] + 0.1) * (len(histories.items) / self.counts.sum())
            items, log_inclusion = self._tensor(in_play), np.log(-np.expm1(-expected))

        def sparse(rows: Histories, values: Floats) -> Sparse:
            parts = (rows.starts, rows.users.astype(np.int64), columns[rows.items], values.astype(np.float32))
            return Sparse(*map(self._tensor, parts))

        def normalised(values: Floats) -> Floats:
            return values / np.repeat(row_norms(values, shown.starts), shown.lengths)

        return Batch(
            items,
            self._tensor(log_inclusion),
            sparse(histories, (histories.strengths >= floor).astype(np.float32)),
            sparse(shown, normalised((shown.strengths >= floor).astype(np.float32))),
            sparse(shown, normalised(np.ones_like(shown.strengths)) * shown.strengths),
            sparse(targets, targets.strengths),
        )

    def _tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self.device)
