"""Two operations with their gradients written out. Autograd's own take a third of a training step."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from training.ddcf.batches import Sparse


def weighted_sums(table: Tensor, ratings: Sparse, inputs: Tensor) -> Tensor:
    """The product [views, users, width] of views [views, entries] of sparse rows and a dense table."""
    product: Callable[..., Tensor] = _product if inputs.requires_grad else ProductOfFixedInputs.apply
    return product(table, ratings, inputs)


class ProductOfFixedInputs(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, ratings: Sparse, inputs: Tensor) -> Tensor:
        context.given = len(table), ratings, inputs
        return _product(table.detach(), ratings, inputs)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        """The same product, with the sparse rows transposed."""
        (items, (_, rows, columns, _), inputs), [gradient] = context.given, gradients
        views, users, width = gradient.shape
        order, counts = columns.int().argsort(stable=True), columns.bincount(minlength=items)
        sources = rows.index_select(0, order)[:, None] + users * torch.arange(views, device=rows.device)
        starts, weights = views * (counts.cumsum(0) - counts), inputs.T.contiguous().index_select(0, order)
        return _sums(gradient.reshape(-1, width), starts, sources, weights), None, None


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


cross_entropy: Callable[[Tensor, Sparse], Tensor] = CrossEntropy.apply


def _product(table: Tensor, ratings: Sparse, inputs: Tensor) -> Tensor:
    views, entries = inputs.shape
    starts = ratings.starts[:-1] + entries * torch.arange(views, device=inputs.device)[:, None]
    return _sums(table, starts, ratings.columns.repeat(views), inputs).view(views, -1, table.shape[1])


def _sums(table: Tensor, starts: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    rows, starts, weights = rows.flatten(), starts.flatten(), weights.flatten()
    return functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)
