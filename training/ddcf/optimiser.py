"""AdamW with a moving average of the weights."""

import copy
from typing import Any

import torch
from torch.optim.adamw import adamw

from training.ddcf.networks import Networks

AVERAGE_STEPS = 50


class Optimiser:
    """Calls torch's functional AdamW.

    Its `AdamW` class loads the compiler, which costs every training 0.8 s of CPU and 60 MB (torch 2.13).
    Its `AveragedModel` has one step count for all weights, but the two networks start at different times.
    """

    def __init__(self, networks: Networks, learning_rate: float) -> None:
        self.networks, self.learning_rate = networks, learning_rate
        self.average = copy.deepcopy(networks).requires_grad_(False).eval()
        # For each weight: the two moments and the step count.
        self.moments = {
            name: (torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for name, weight in networks.named_parameters()
        }

    @torch.no_grad()
    def step(self, decay: float) -> None:
        """Apply and clear the gradients. The preference matrices also shrink by the share `decay`."""
        for (name, weight), average in zip(
            self.networks.named_parameters(), self.average.parameters(), strict=True
        ):
            if weight.grad is None:
                continue
            first, second, steps = self.moments[name]
            decays = name.startswith("preference") and weight.ndim == 2
            adamw(
                [weight],
                [weight.grad.contiguous()],
                [first],
                [second],
                [],
                [steps],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=decays * decay / self.learning_rate,
                eps=1e-8,
                maximize=False,
            )
            average.lerp_(weight, (4 / (steps + 3)).clamp(min=1 / AVERAGE_STEPS))
            weight.grad = None

    def restart_from(self, weights: dict[str, Any]) -> None:
        self.networks.load_state_dict(weights)
        self.average.load_state_dict(weights)

    def state(self) -> dict[str, Any]:
        return {
            "weights": self.networks.state_dict(),
            "average": self.average.state_dict(),
            "moments": self.moments,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["weights"])
        self.average.load_state_dict(state["average"])
        for name, moments in self.moments.items():
            for mine, saved in zip(moments, state["moments"][name], strict=True):
                mine.copy_(saved)
