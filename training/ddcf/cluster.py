"""Training under `torchrun`. Every process runs the same loop on its share of each batch.

Run alone, all of this does nothing.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar, cast

import torch
from torch import distributed, nn

T = TypeVar("T")

# For the first process, which imports, waits for the home's lock and fits the blends alone.
LONGEST_WAIT = timedelta(days=1)


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


@contextmanager
def joined() -> Iterator[None]:
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(device())
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=LONGEST_WAIT)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def from_leader(compute: Callable[[], T]) -> T:
    """What the first process computes, on all of them, so that they cannot disagree."""
    box = [compute() if rank() == 0 else None]
    if size() > 1:
        distributed.broadcast_object_list(box)
    return cast("T", box[0])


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
