"""The intent recognition and preference decomposition networks (Sections 3.2 and 3.3)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ddcf_core.arrays import Floats
from training.config import Config
from training.ddcf.batches import Sparse
from training.ddcf.seeding import Seeds

INPUT_GAIN = 4.0  # Unit-length inputs are too small to reach the bend of the activation.


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    def sample(self) -> Tensor:
        return self.mean + torch.randn_like(self.mean) * (0.5 * self.log_variance).exp()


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
        views, entries = inputs.shape
        starts = ratings.starts[:-1] + entries * torch.arange(views, device=inputs.device)[:, None]
        sums = functional.embedding_bag(
            ratings.columns.repeat(views),
            self.embeddings[items],
            starts.flatten(),
            mode="sum",
            per_sample_weights=inputs.flatten(),
        )
        hidden = functional.silu(INPUT_GAIN * sums + self.hidden_bias).unflatten(0, (views, -1))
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

    def log_beta(self, items: Tensor | slice) -> Tensor:
        """[U, K]; each channel is a distribution over all items."""
        return self.beta_logits[items] - self.beta_logits.logsumexp(dim=0)

    def log_phi(self, items: Tensor | slice, temperature: float) -> Tensor:
        """[U, K] (Equation 7), from the embeddings that the user encoder also reads."""
        logits: Tensor = self.item_network(INPUT_GAIN * self.encoder.embeddings[items])
        return (logits / temperature).log_softmax(dim=1)


class PreferenceNetwork(nn.Module):
    def __init__(self, seeds: Seeds, config: Config) -> None:
        super().__init__()
        items = len(seeds.counts)
        self.encoder = Encoder(items, config.hidden, config.dimensions, config.hidden_dropout)  # f_θ
        self.v = nn.Parameter(0.02 * torch.randn(items, config.dimensions))
        popularity = 0.5 * torch.tensor(seeds.counts).log1p()
        self.bias = nn.Parameter(config.item_bias * popularity, requires_grad=config.item_bias)
        if config.svd_start:
            self.encoder.start_from(seeds.embeddings, 0.3)
            self.v.data = 0.1 * torch.tensor(seeds.embeddings)


class Networks(nn.Module):
    def __init__(self, seeds: Seeds, config: Config) -> None:
        super().__init__()
        self.intent = IntentNetwork(seeds)
        self.preference = PreferenceNetwork(seeds, config)


def tailor(ratings: Sparse, phi: Tensor, channels: Tensor, context: float) -> Tensor:
    """R_il [L, entries] for each user's channels [users, L], mixed with a share of the whole history."""
    own = phi.flatten()[ratings.columns * phi.shape[1] + channels.T[:, ratings.rows]] * ratings.values
    squares = own.new_zeros(channels.T.shape).index_add(1, ratings.rows, own.square())
    return (1 - context) * own * squares.clamp(min=1e-24).rsqrt()[:, ratings.rows] + context * ratings.values
