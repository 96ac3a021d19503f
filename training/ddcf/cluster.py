"""Training under `torchrun`. Every process runs the same loop on its share of each batch.

Run alone, all of this does nothing, and loads no torch.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar, cast

T = TypeVar("T")

# For the first process, which imports, waits for the home's lock and fits the blends alone.
LONGEST_WAIT = timedelta(days=1)

_place = {"rank": 0, "size": 1}  # Until this process has joined the others.


def rank() -> int:
    return _place["rank"]


def size() -> int:
    return _place["size"]


@contextmanager
def joined() -> Iterator[None]:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield
        return
    import torch
    from torch import distributed

    from training.ddcf.devices import device

    if torch.cuda.is_available():
        torch.cuda.set_device(device())
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=LONGEST_WAIT)
    _place.update(rank=distributed.get_rank(), size=distributed.get_world_size())
    try:
        yield
    finally:
        _place.update(rank=0, size=1)
        distributed.destroy_process_group()


def from_leader(compute: Callable[[], T]) -> T:
    """What the first process computes, on all of them, so that they cannot disagree."""
    box = [compute() if rank() == 0 else None]
    if size() > 1:
        from torch import distributed

        distributed.broadcast_object_list(box)
    return cast("T", box[0])
