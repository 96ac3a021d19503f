"""The paper's losses, each summed over a batch of users. U is the number of items in play."""

import torch
from torch import Tensor
from torch.nn import functional

from training.ddcf.batches import Sparse
from training.ddcf.gradients import cross_entropy
from training.ddcf.networks import Gaussian


def dirichlet_prior(alpha: Tensor) -> Gaussian:
    """Equation 4: the Laplace approximation [K] to a Dirichlet in the softmax basis."""
    channels = len(alpha)
    variance = (1 - 2 / channels) / alpha + (1 / alpha).sum() / channels**2
    return Gaussian(alpha.log() - alpha.log().mean(), variance.clamp(min=1e-6).log())


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    """The second term of Equations 6 and 11."""
    log_ratio = posterior.log_variance - prior.log_variance
    distance = (posterior.mean - prior.mean).square() / prior.log_variance.exp()
    return 0.5 * (log_ratio.exp() + distance - log_ratio - 1).sum()


def intent_reconstruction(rated: Sparse, log_gamma: Tensor, log_beta: Tensor) -> Tensor:
    """The first term of Equation 6: −log Multinomial(X_i | βγ_i). γ is [users, K] and β is [U, K]."""
    likelihood = (log_gamma.exp() @ log_beta.exp().T)[rated.rows, rated.columns]
    return -(rated.values * likelihood.clamp(min=1e-30).log()).sum()


def item_intent_loss(rated: Sparse, log_phi: Tensor, log_gamma: Tensor, log_beta: Tensor | None) -> Tensor:
    """Equation 13: KL(φ_j ‖ sg(γ_i)) over the rated pairs. φ is [U, K] and γ is [users, K].

    Given β, the target is the responsibility γ_i ⊙ β_j. Its normaliser has no gradient and is left out.
    """
    with torch.no_grad():
        counts = log_phi.new_zeros(len(log_phi)).index_add_(0, rated.columns, rated.values)[:, None]
        raters = log_gamma[rated.rows] * rated.values[:, None]
        log_targets = torch.zeros_like(log_phi).index_add_(0, rated.columns, raters)
        if log_beta is not None:
            log_targets += counts * log_beta
    return (log_phi.exp() * (counts * log_phi - log_targets)).sum()


def preference_reconstruction(logits: Tensor, targets: Sparse, left_out: Sparse | None) -> Tensor:
    """The first term of Equation 11: a multinomial over the scores [users, U], weighted by rating."""
    if left_out is not None:
        # Such an entry's softmax is zero, and so is its gradient: autograd need not know of the change.
        logits.data[left_out.rows, left_out.columns] = -1e4
    return cross_entropy(logits, targets)


def contrastive_loss(whole: Tensor, augmented: Tensor, temperature: float) -> Tensor:
    """Equation 12: each user's embedding [users, d] against everyone's augmented ones [L, users, d]."""
    cosines = functional.normalize(whole, dim=-1) @ functional.normalize(augmented, dim=-1).mT / temperature
    own = torch.eye(len(whole), dtype=torch.bool, device=whole.device)
    return (cosines.masked_fill(own, -1e4).logsumexp(dim=2) - cosines.diagonal(dim1=1, dim2=2)).sum()
