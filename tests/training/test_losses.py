"""Each loss against a slow loop written from its equation."""

import math

import pytest
import torch

from training.ddcf import losses
from training.ddcf.batches import Sparse
from training.ddcf.networks import Gaussian, tailor

USERS, ITEMS, CHANNELS = 4, 6, 3
RATINGS = {(0, 1): 1.0, (0, 4): 0.2, (1, 1): 0.6, (1, 2): 0.8, (1, 5): 0.4, (3, 0): 1.0}


def sparse(entries):
    rows, columns = torch.tensor([*entries]).T
    starts = torch.searchsorted(rows.contiguous(), torch.arange(USERS + 1))
    return Sparse(starts, rows, columns, torch.tensor([*entries.values()], dtype=torch.float64))


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


@pytest.fixture(autouse=True, params=range(3))
def _seed(request):
    torch.manual_seed(request.param)


def test_equation_4():
    alpha = [0.5, 1.0, 3.0]
    prior = losses.dirichlet_prior(torch.tensor(alpha))
    for k, value in enumerate(alpha):
        assert prior.mean[k].item() == pytest.approx(math.log(value) - sum(map(math.log, alpha)) / 3)
        variance = (1 - 2 / 3) / value + sum(1 / other for other in alpha) / 9
        assert prior.log_variance[k].exp().item() == pytest.approx(variance)


def test_the_kl_term_agrees_with_torchs_own():
    posterior, prior = Gaussian(random(USERS, 3), random(USERS, 3)), Gaussian(random(3), random(3))
    normals = (torch.distributions.Normal(mean, (spread / 2).exp()) for mean, spread in (posterior, prior))
    torch.testing.assert_close(
        losses.kl_divergence(posterior, prior), torch.distributions.kl_divergence(*normals).sum()
    )


def test_equation_6():
    gamma, beta = random(USERS, CHANNELS).softmax(1), random(ITEMS, CHANNELS).softmax(0)
    expected = -sum(sum(beta[j, k] * gamma[i, k] for k in range(CHANNELS)).log() for i, j in RATINGS)
    found = losses.intent_reconstruction(sparse(dict.fromkeys(RATINGS, 1)), gamma.log(), beta.log())
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("responsibilities", [False, True])
def test_equation_13_moves_phi_alone(responsibilities):
    inputs = random(ITEMS, CHANNELS), random(USERS, CHANNELS), random(ITEMS, CHANNELS)
    phi, gamma, beta = inputs[0].softmax(1), inputs[1].softmax(1), inputs[2].softmax(0)
    expected = normalisers = 0
    for i, j in RATINGS:
        target = (gamma[i] * beta[j] if responsibilities else gamma[i]).detach()
        normalisers += target.sum().log()
        expected += sum(phi[j, k] * (phi[j, k] / (target[k] / target.sum())).log() for k in range(CHANNELS))
    rated = sparse(dict.fromkeys(RATINGS, 1))
    found = losses.item_intent_loss(rated, phi.log(), gamma.log(), beta.log() if responsibilities else None)
    torch.testing.assert_close(found + normalisers, expected)
    gradient, *stopped = torch.autograd.grad(found, inputs, retain_graph=True, allow_unused=True)
    torch.testing.assert_close(gradient, torch.autograd.grad(expected, inputs[0])[0])
    assert stopped == [None, None]


@pytest.mark.parametrize("context", [0, 0.7])
def test_tailored_inputs(context):
    phi, channels = random(ITEMS, CHANNELS).softmax(1), torch.randint(CHANNELS, (USERS, 2))
    found = tailor(sparse(RATINGS), phi, channels, context)
    for entry, ((i, j), rating) in enumerate(RATINGS.items()):
        for view, k in enumerate(channels[i]):
            norm = sum((phi[item, k] * r) ** 2 for (user, item), r in RATINGS.items() if user == i).sqrt()
            torch.testing.assert_close(
                found[view, entry], (1 - context) * phi[j, k] * rating / norm + context * rating
            )


@pytest.mark.parametrize("shown", [{}, {(0, 0): 1, (1, 3): 1, (1, 4): 1}])
def test_equation_11(shown):
    logits = random(USERS, ITEMS)
    expected = 0
    for (i, j), rating in RATINGS.items():
        total = sum(logits[i, other].exp() for other in range(ITEMS) if (i, other) not in shown)
        expected -= rating * (logits[i, j].exp() / total).log()
    found = losses.preference_reconstruction(
        logits.clone(), sparse(RATINGS), sparse(shown) if shown else None
    )
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, logits), torch.autograd.grad(expected, logits))


def test_equation_12():
    whole, augmented = random(USERS, 5), random(2, USERS, 5)

    def affinity(i, view, other):
        return (torch.cosine_similarity(whole[i], augmented[view, other], dim=0) / 0.2).exp()

    expected = -sum(
        (affinity(i, view, i) / sum(affinity(i, view, other) for other in range(USERS) if other != i)).log()
        for i in range(USERS)
        for view in range(2)
    )
    torch.testing.assert_close(losses.contrastive_loss(whole, augmented, 0.2), expected)
