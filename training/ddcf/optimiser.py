"""AdamW with a moving average of the weights. A sparse gradient moves only its own rows."""

import copy
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from training.ddcf.networks import Networks

AVERAGE_STEPS, SWEEP_STEPS = 50, 25
MEMORY, EPSILON = 0.999, 1e-8  # Adam's β2 and ε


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
        self._unswept = Counter[str]()  # The steps of each table since its last sweep.

    @torch.no_grad()
    def step(self, decay: float) -> None:
        """Apply and clear the gradients. The preference matrices also shrink by the share `decay`."""
        for name, weight, average in self._weights():
            if weight.grad is None:
                continue
            first, second, steps = self.moments[name]
            if weight.grad.is_sparse:
                self._step_rows(weight, weight.grad.coalesce(), second, steps)
                self._unswept[name] += 1
            else:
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
                    beta2=MEMORY,
                    lr=self.learning_rate,
                    weight_decay=_decays(name, weight) * decay / self.learning_rate,
                    eps=EPSILON,
                    maximize=False,
                )
                average.lerp_(weight, _newest_share(steps))
            weight.grad = None
        if SWEEP_STEPS in self._unswept.values():
            self.sweep(decay)

    def _step_rows(self, weight: Tensor, gradient: Tensor, second: Tensor, steps: Tensor) -> None:
        """With no momentum: a row moves at once as far as Adam would move it over the next steps."""
        [rows], values = gradient.indices(), gradient.values()
        steps += 1
        squares = second.index_select(0, rows).addcmul_(values, values, value=1 - MEMORY)
        second.index_copy_(0, rows, squares)
        spread = squares.div_(1 - MEMORY**steps).sqrt_().add_(EPSILON)
        weight.index_copy_(
            0, rows, weight.index_select(0, rows).addcdiv_(values, spread, value=-self.learning_rate)
        )

    @torch.no_grad()
    def sweep(self, decay: float) -> None:
        """Catch up on what each step does to all rows of a table, where it has only moved some."""
        for name, weight, average in self._weights():
            if count := self._unswept.pop(name, 0):
                _, second, steps = self.moments[name]
                second *= MEMORY**count
                if _decays(name, weight):
                    weight *= (1 - decay) ** count
                average.lerp_(weight, 1 - (1 - _newest_share(steps)) ** count)

    def _weights(self) -> Iterator[tuple[str, Tensor, Tensor]]:
        """Each with its name and its average."""
        pairs = zip(self.networks.named_parameters(), self.average.parameters(), strict=True)
        return ((name, weight, average) for (name, weight), average in pairs)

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


def _decays(name: str, weight: Tensor) -> bool:
    return name.startswith("preference") and weight.ndim == 2


def _newest_share(steps: Tensor) -> Tensor:
    """Of the moving average."""
    return (4 / (steps + 3)).clamp(min=1 / AVERAGE_STEPS)
