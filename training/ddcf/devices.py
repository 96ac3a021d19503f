"""Where this process computes, and how its gradients meet those of the others."""

import os

import torch
from torch import distributed, nn

from training.ddcf.cluster import size


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


def average_gradients(module: nn.Module) -> None:
    if size() > 1:
        gradients = []
        for weight in module.parameters():
            if weight.grad is not None:
                weight.grad = weight.grad.to_dense()  # Each process has other rows.
                gradients.append(weight.grad)
        joint = torch.cat([gradient.flatten() for gradient in gradients]) / size()
        distributed.all_reduce(joint)
        for gradient, part in zip(gradients, joint.split([g.numel() for g in gradients]), strict=True):
            gradient.copy_(part.view_as(gradient))
