"""The assembled objective and its gradients against a slow, dense reference written from the equations."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import normalize, silu

from ddcf_core.records.histories import LATEST_HALF_LIFE, OLD_WEIGHT, Histories
from training.config import Config
from training.ddcf.batches import Batcher, Sparse
from training.ddcf.networks import CARRY_GAIN, INPUT_GAIN, Networks
from training.ddcf.objective import Stage, objective
from training.ddcf.seeding import Seeds

USERS, ITEMS, CHANNELS, LIKE = 5, 12, 4, 0.7
CONFIGS = {
    "default": Config(),
    "in order": Config(half_life=4).for_histories(ordered=True, length=ITEMS),
    "paper": Config.of("paper"),
    # The presets' weights of 1 would hide a missing factor.
    "reweighted": Config.of(
        "paper", item_intent_weight=0.6, preference_weight=1.7, alpha=0.5, intents_from_likes=True
    ),
}


def encode(encoder, row, carry=0):
    """Equations 5 and 9."""
    hidden = silu(INPUT_GAIN * row @ encoder.embeddings + encoder.hidden_bias)
    return Normal(encoder.mean(hidden) + carry, (encoder.log_variance(hidden) / 2).exp())


def reference(networks, config, stage, ratings, shown, noise, ago, targets):
    """Equation 14 or 15, per user. `ratings`, the mask `shown`, `ago` and `targets` are [users, items]."""
    intent, preference = networks.intent, networks.preference
    tau = (1 - stage.intent_warmth) + stage.intent_warmth * config.temperature
    phi = (intent.item_network(INPUT_GAIN * intent.encoder.embeddings) / tau).softmax(1)  # Equation 7
    bias = preference.bias if config.item_bias else 0
    beta = intent.beta_logits.softmax(0)
    # Equation 4, with all α equal.
    prior = Normal(0, torch.tensor((1 - 1 / CHANNELS) / config.alpha, dtype=torch.float64).sqrt())
    l1 = l2 = l3 = l4 = 0
    originals, augmented = [], []
    for i, r in enumerate(ratings):
        x = (r > (LIKE if config.intents_from_likes else 0)).double()
        since = ago[i] - min(ago[i][shown[i] > 0], default=0)
        faded = shown[i] * (OLD_WEIGHT + (1 - OLD_WEIGHT) * 0.5 ** (since / (config.half_life or np.inf)))
        q = encode(intent.encoder, normalize(x * faded, dim=0))
        gamma = ((q.loc + noise.intent[0, i] * q.scale) / tau).softmax(0)
        if stage.frozen_phi is not None:
            gamma, phi = gamma.detach(), stage.frozen_phi
        else:
            l1 += stage.intent_warmth * config.intent_kl * kl_divergence(q, prior).sum()  # Equation 6
            for j in x.nonzero()[:, 0]:
                l1 -= (beta[j] @ gamma).log()
                target = gamma * beta[j] if config.responsibilities else gamma
                l2 += phi[j] @ (phi[j] / target.detach()).log()  # Equation 13
        if not stage.preferences:
            continue

        whole = r * normalize(faded, dim=0)
        top = gamma.argsort(descending=True)[: config.top_channels]
        inputs = [
            (1 - config.context) * normalize(phi[:, k] * r * faded, dim=0) + config.context * whole
            for k in top
        ]  # Section 3.3
        scores, v, carry = 0, preference.v, 0
        if config.half_life:
            v, latest = normalize(v), shown[i] * 0.5 ** (since / LATEST_HALF_LIFE)
            carry = CARRY_GAIN * preference.carry * ((r - 0.2) / 0.8 * normalize(latest, dim=0)) @ v
            inputs = [row @ v for row in inputs]
        for view, k in enumerate(top):
            q = encode(preference.encoder, inputs[view], carry)
            u = q.loc + noise.preference[view, i] * q.scale
            scores += gamma[k] / gamma[top].sum() * (v @ u + bias)  # Equation 10
            eta = stage.preference_warmth * config.preference_kl
            l3 += eta * kl_divergence(q, Normal(0, 1)).sum() / len(top)  # Equation 11
        candidates = shown[i] == 0 if config.masked_targets else slice(None)
        l3 -= (targets[i] if config.half_life else r)[candidates] @ scores[candidates].log_softmax(0)

        if config.contrast_weight:
            kept = (noise.edges[:, i] >= config.augment_dropout) & (noise.nodes >= config.augment_dropout)
            originals.append(encode(preference.encoder, whole).loc)
            augmented.append(encode(preference.encoder, torch.stack(inputs) * kept).loc)

    for i, original in enumerate(originals):  # Equation 12
        odds = [(torch.cosine_similarity(original, u) / config.contrast_temperature).exp() for u in augmented]
        l4 -= (odds[i] / sum(odds[:i] + odds[i + 1 :])).log().sum()
    weighted = config.item_intent_weight * l2 + config.preference_weight * l3 + config.contrast_weight * l4
    return (l1 + weighted) / USERS


def dense(rows, values):
    """[..., entries] as [..., users, items]."""
    matrix = values.new_zeros(*values.shape[:-1], USERS, ITEMS)
    matrix[..., rows.rows, rows.columns] = values
    return matrix


def record_draws(monkeypatch):
    """The list that torch's random draws go to, so that the reference can use the same."""
    draws = []
    for name in ("randn_like", "rand_like", "rand"):

        def recorded(*arguments, draw=getattr(torch, name), **options):  # noqa: B008
            draws.append(draw(*arguments, **options))
            return draws[-1]

        monkeypatch.setattr(torch, name, recorded)
    return draws


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("stage", ["pre-training", "unified", "frozen intents"])
@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_the_objective_follows_the_equations(config, stage, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    ratings = (rng.integers(1, 6, (USERS, ITEMS)) / 5 * (rng.random((USERS, ITEMS)) < 0.75)).astype("f4")
    users, items = ratings.nonzero()
    moments = rng.integers(6, size=ratings.shape) * (ratings > 0)
    ago = (moments[:, None] > moments[..., None]).sum(axis=2)
    histories = Histories.of(USERS, users, items, ratings[users, items], -ago[users, items])
    counts = np.bincount(items, minlength=ITEMS).astype("f4")
    seeds = Seeds(counts, *(rng.standard_normal((ITEMS, n), "f4") for n in (config.dimensions, CHANNELS)))
    networks = Networks(seeds, config).double().eval()
    for weight in networks.parameters():  # No learned weight may pass by being zero.
        weight.data += 0.1 * weight.requires_grad * torch.randn_like(weight)
    batch = Batcher(config, LIKE * config.intents_from_likes, counts, torch.device("cpu"))(histories, rng)
    batch = batch._make(
        part._replace(values=part.values.double()) if isinstance(part, Sparse) else part for part in batch
    )
    stage = {
        "pre-training": Stage(False, intent_warmth=0.5),
        "unified": Stage(True, preference_warmth=0.5),
        "frozen intents": Stage(True, frozen_phi=torch.randn(ITEMS, CHANNELS).double().softmax(1)),
    }[stage]

    draws = record_draws(monkeypatch)
    found = objective(networks, batch, config, stage)
    noise = SimpleNamespace(**dict(zip(("intent", "preference", "edges", "nodes"), draws, strict=False)))
    if hasattr(noise, "edges"):
        noise.edges = dense(batch.shown, noise.edges)
    shown = dense(batch.shown, torch.ones_like(batch.shown.values))
    targets = dense(batch.targets, batch.targets.values)
    expected = reference(
        networks,
        config,
        stage,
        torch.tensor(ratings).double(),
        shown,
        noise,
        torch.tensor(ago).double(),
        targets,
    )

    torch.testing.assert_close(found, expected, rtol=1e-6, atol=0)
    weights = {name: weight for name, weight in networks.named_parameters() if weight.requires_grad}
    gradients = (torch.autograd.grad(loss, weights, materialize_grads=True) for loss in (found, expected))
    torch.testing.assert_close(*gradients, rtol=1e-5, atol=1e-5)
