"""The intent recognition and preference decomposition networks (Sections 3.2 and 3.3)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ddcf_core.arrays import Floats
from training.config import Config
from training.ddcf.batches import Batch, Sparse
from training.ddcf.gradients import weighted_sums
from training.ddcf.seeding import Seeds

INPUT_GAIN = 4.0  # Unit-length inputs are too small to reach the bend of the activation.
CARRY_GAIN = 8.0  # The carry starts at this, and learns as many times faster.
MOST_DENSE = 20_000  # items


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    def sample(self) -> Tensor:
        return self.mean + torch.randn_like(self.mean) * (0.5 * self.log_variance).exp()


def rows_in_play(table: Tensor, items: Tensor | slice) -> Tensor:
    """Of a large table, they get a sparse gradient, so that a step's cost does not follow the catalogue."""
    if isinstance(items, slice) or len(table) <= MOST_DENSE:
        return table[items]
    return functional.embedding(items, table, sparse=True)


class Encoder(nn.Module):
    """A two-layer MLP from sparse ratings to a diagonal Gaussian (Equations 5 and 9)."""

    def __init__(self, items: int, hidden: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.015 * torch.randn(items, hidden))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))
        self.dropout = dropout
        self.mean = nn.Linear(hidden, outputs)
        self.log_variance = nn.Linear(hidden, outputs)
        nn.init.zeros_(self.log_variance.weight)
        nn.init.constant_(self.log_variance.bias, -4)

    @torch.no_grad()
    def start_from(self, vectors: Floats, gain: float) -> None:
        """Start as a network that sums the rated items' vectors [M, outputs]."""
        rotation = nn.init.orthogonal_(self.mean.weight)
        self.embeddings.add_(gain * torch.from_numpy(vectors) @ rotation)

    def forward(self, items: Tensor | slice, ratings: Sparse, inputs: Tensor) -> Gaussian:
        """Encode several views [views, entries] of the same sparse rows into [views, users, outputs]."""
        return self.from_sums(weighted_sums(rows_in_play(self.embeddings, items), ratings, inputs))

    def from_sums(self, sums: Tensor) -> Gaussian:
        hidden = functional.silu(INPUT_GAIN * sums + self.hidden_bias)
        if self.training and self.dropout:  # Several times quicker on a CPU than torch's own dropout.
            hidden = hidden * ((torch.rand_like(hidden) >= self.dropout) / (1 - self.dropout))
        return Gaussian(self.mean(hidden), self.log_variance(hidden).clamp(-12, 4))


class IntentNetwork(nn.Module):
    def __init__(self, seeds: Seeds) -> None:
        super().__init__()
        items, channels = seeds.beta_logits.shape
        hidden = max(64, 2 * channels)
        self.encoder = Encoder(items, hidden, channels)  # f_ψ
        self.item_network = nn.Sequential(
            nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, channels)
        )  # f_ν
        self.beta_logits = nn.Parameter(torch.tensor(seeds.beta_logits))
        leaning = torch.tensor(seeds.beta_logits).softmax(dim=1)
        self.encoder.start_from((leaning - 1 / channels).numpy(), 0.5)

    def log_beta(self, items: Tensor | slice, log_inclusion: Tensor | None = None) -> Tensor:
        """[U, K]; each channel is a distribution over all items. Of many, those in play stand for all."""
        logits = rows_in_play(self.beta_logits, items)
        if log_inclusion is None or len(self.beta_logits) <= MOST_DENSE:
            return logits - self.beta_logits.logsumexp(dim=0)
        return logits - (logits - log_inclusion[:, None]).logsumexp(dim=0)

    def log_phi(self, items: Tensor | slice, temperature: float) -> Tensor:
        """[U, K] (Equation 7), from the embeddings that the user encoder also reads."""
        logits: Tensor = self.item_network(INPUT_GAIN * rows_in_play(self.encoder.embeddings, items))
        return (logits / temperature).log_softmax(dim=1)


class PreferenceNetwork(nn.Module):
    def __init__(self, seeds: Seeds, config: Config, inputs: int | None = None) -> None:
        super().__init__()
        items = len(seeds.counts)
        self.encoder = Encoder(
            inputs or items, config.hidden, config.dimensions, config.hidden_dropout
        )  # f_θ
        self.v = nn.Parameter(0.02 * torch.randn(items, config.dimensions))
        popularity = 0.5 * torch.tensor(seeds.counts).log1p()
        self.bias = nn.Parameter(config.item_bias * popularity, requires_grad=config.item_bias)
        if config.svd_start:
            self.v.data = 0.1 * torch.tensor(seeds.embeddings)
        self.start_encoder(seeds, config)

    def start_encoder(self, seeds: Seeds, config: Config) -> None:
        if config.svd_start:
            self.encoder.start_from(seeds.embeddings, 0.3)

    def vectors(self, items: Tensor | slice) -> Tensor:
        """v [U, d]."""
        return rows_in_play(self.v, items)

    def forward(self, batch: Batch, vectors: Tensor, inputs: Tensor) -> Gaussian:
        """Equation 9, for views [views, entries] of the shown ratings."""
        posterior: Gaussian = self.encoder(batch.items, batch.shown, inputs)
        return posterior

    def first_layer(self) -> tuple[Tensor, float]:
        """The items' input embeddings [M, h], and the carry."""
        return self.encoder.embeddings, 0


class OrderedPreferenceNetwork(PreferenceNetwork):
    """For what comes next. An item is one unit vector v, in and out, so that few ratings teach it.

    The latest items' v also go straight into u, past the encoder.
    """

    def __init__(self, seeds: Seeds, config: Config) -> None:
        super().__init__(seeds, config, inputs=config.dimensions)
        self.carry = nn.Parameter(torch.ones(()))

    def start_encoder(self, seeds: Seeds, config: Config) -> None:
        self.encoder.start_from(np.eye(config.dimensions, dtype=np.float32), 2.5)

    def vectors(self, items: Tensor | slice) -> Tensor:
        return functional.normalize(super().vectors(items))

    def forward(self, batch: Batch, vectors: Tensor, inputs: Tensor) -> Gaussian:
        assert batch.latest
        posterior = self.encoder.from_sums(
            weighted_sums(vectors, batch.shown, inputs) @ self.encoder.embeddings
        )
        latest = weighted_sums(vectors, batch.latest, batch.latest.values[None])
        return posterior._replace(mean=posterior.mean + CARRY_GAIN * self.carry * latest)

    def first_layer(self) -> tuple[Tensor, float]:
        return self.vectors(slice(None)) @ self.encoder.embeddings, CARRY_GAIN * float(self.carry)


class Networks(nn.Module):
    def __init__(self, seeds: Seeds, config: Config) -> None:
        super().__init__()
        self.intent = IntentNetwork(seeds)
        self.preference = (OrderedPreferenceNetwork if config.half_life else PreferenceNetwork)(seeds, config)


def tailor(ratings: Sparse, phi: Tensor, channels: Tensor, context: float) -> Tensor:
    """R_il [L, entries] for each user's channels [users, L], mixed with a share of the whole history."""
    rows = ratings.rows.expand(channels.shape[1], -1)  # Gathering is several times quicker than indexing.
    cells = ratings.columns * phi.shape[1] + channels.T.gather(1, rows)
    own = phi.flatten().gather(0, cells.flatten()).view_as(cells) * ratings.values
    squares = own.new_zeros(channels.T.shape).scatter_add(1, rows, own.square())
    return own * ((1 - context) * squares.clamp(min=1e-24).rsqrt()).gather(1, rows) + context * ratings.values
