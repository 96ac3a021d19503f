"""Two operations with their gradients written out. Autograd's own take a third of a training step."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from training.ddcf.batches import Sparse


class WeightedSums(torch.autograd.Function):
    """The product [views, users, width] of views [views, entries] of sparse rows and a dense table."""

    @staticmethod
    def forward(context: Any, table: Tensor, ratings: Sparse, inputs: Tensor) -> Tensor:
        context.save_for_backward(table, inputs)
        context.ratings, (views, entries) = ratings, inputs.shape
        starts = ratings.starts[:-1] + entries * torch.arange(views, device=inputs.device)[:, None]
        return _sums(table, starts, ratings.columns.repeat(views), inputs).view(views, -1, table.shape[1])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, Tensor | None]:
        """The table's is the same product, with the sparse rows transposed."""
        (table, inputs), [gradient] = context.saved_tensors, gradients
        (_, rows, columns, _), (views, users, width) = context.ratings, gradient.shape
        order = columns.int().argsort(stable=True)
        counts = columns.bincount(minlength=len(table))
        sources = rows.index_select(0, order)[:, None] + users * torch.arange(views, device=rows.device)
        of_table = _sums(
            gradient.reshape(-1, width),
            views * (counts.cumsum(0) - counts),
            sources,
            inputs.T.contiguous().index_select(0, order),
        )
        of_inputs = (gradient[:, rows] * table[columns]).sum(dim=2) if context.needs_input_grad[2] else None
        return of_table, None, of_inputs


class CrossEntropy(torch.autograd.Function):
    """−Σ target · log softmax(logits), for logits [users, U] and sparse targets."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Sparse) -> Tensor:
        context.odds, context.targets = logits.softmax(dim=1), targets
        taken: Tensor = context.odds[targets.rows, targets.columns]
        return -(targets.values * taken.clamp(min=1e-37).log()).sum()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        odds, (_, rows, columns, values) = context.odds, context.targets
        del context.odds  # They become the gradient.
        values = values * gradients[0]
        odds *= values.new_zeros(len(odds)).index_add_(0, rows, values)[:, None]
        odds[rows, columns] -= values
        return odds, None


def _sums(table: Tensor, starts: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(
        rows.flatten(),
        table.detach(),
        starts.flatten(),
        mode="sum",
        per_sample_weights=weights.detach().flatten(),
    )


weighted_sums: Callable[[Tensor, Sparse, Tensor], Tensor] = WeightedSums.apply
cross_entropy: Callable[[Tensor, Sparse], Tensor] = CrossEntropy.apply
