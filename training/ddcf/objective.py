"""Equations 14 and 15: the losses of one batch, put together."""

from typing import NamedTuple

import torch
from torch import Tensor

from training.config import Config
from training.ddcf import losses
from training.ddcf.batches import Batch
from training.ddcf.networks import Gaussian, Networks, tailor


class Stage(NamedTuple):
    """Which networks learn, and how far each is warmed up, from 0 to 1."""

    preferences: bool
    frozen_phi: Tensor | None = None  # [M, K]; given, the intent network does not learn
    intent_warmth: float = 1.0
    preference_warmth: float = 1.0


def objective(networks: Networks, batch: Batch, config: Config, stage: Stage) -> Tensor:
    """The mean loss per user."""
    temperature = 1 + stage.intent_warmth * (config.temperature - 1)
    with torch.set_grad_enabled(stage.frozen_phi is None):
        posterior = networks.intent.encoder(batch.items, batch.seen, batch.seen.values[None])
        log_gamma = (posterior.sample()[0] / temperature).log_softmax(dim=1)

    loss: Tensor = log_gamma.new_zeros(())
    if stage.frozen_phi is not None:
        phi = stage.frozen_phi[batch.items]
    else:
        log_phi = networks.intent.log_phi(batch.items, temperature)
        phi = log_phi.exp()
        log_beta = networks.intent.log_beta(batch.items, batch.log_inclusion)
        prior = losses.dirichlet_prior(torch.full_like(log_gamma[0], config.alpha))
        loss += losses.intent_reconstruction(batch.rated, log_gamma, log_beta)
        loss += stage.intent_warmth * config.intent_kl * losses.kl_divergence(posterior, prior)
        target = log_beta if config.responsibilities else None
        loss += config.item_intent_weight * losses.item_intent_loss(batch.rated, log_phi, log_gamma, target)
    if stage.preferences:
        loss += _preference_losses(networks, batch, config, log_gamma, phi, stage.preference_warmth)
    return loss / len(log_gamma)


def _preference_losses(
    networks: Networks, batch: Batch, config: Config, log_gamma: Tensor, phi: Tensor, warmth: float
) -> Tensor:
    """λ3 · L3 + λ4 · L4."""
    network, shown = networks.preference, batch.shown
    top, channels = log_gamma.topk(min(config.top_channels, phi.shape[1]))
    inputs = tailor(shown, phi, channels, config.context)
    v = network.vectors(batch.items)
    posterior = network(batch, v, inputs)
    blended = (top.softmax(dim=1).T[..., None] * posterior.sample()).sum(dim=0)  # Equation 10
    logits = torch.addmm(network.bias[batch.items] - batch.log_inclusion, blended, v.T)
    zero = logits.new_zeros(())
    loss = config.preference_weight * (
        losses.preference_reconstruction(
            logits, batch.targets, shown if config.masked_targets or batch.latest else None
        )
        + warmth * config.preference_kl * losses.kl_divergence(posterior, Gaussian(zero, zero)) / len(inputs)
    )
    if config.contrast_weight and len(blended) > 1:
        edges = torch.rand_like(inputs) >= config.augment_dropout
        nodes = torch.rand(len(phi), device=phi.device) >= config.augment_dropout
        views = torch.cat([shown.values[None], inputs * edges * nodes[shown.columns]])
        means = network(batch, v, views).mean
        loss += config.contrast_weight * losses.contrastive_loss(
            means[0], means[1:], config.contrast_temperature
        )
    return loss
