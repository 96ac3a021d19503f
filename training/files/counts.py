"""Count what a stream of ratings holds, in memory that does not grow with its length."""

import math
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

import numpy as np

from ddcf_core.arrays import Floats, Ints

BUCKETS, BUCKET_MEMORY = 61, 2**18


class Tally(ExitStack):
    """Pairs spill into temporary files by their remainder, so that each file can be sorted alone."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = self.undated = self.users = self.items = self.repeated = 0
        self.lowest = self.earliest = math.inf
        self.highest = self.latest = -math.inf
        self._buckets = [self.enter_context(SpooledTemporaryFile(BUCKET_MEMORY)) for _ in range(BUCKETS)]  # noqa: SIM115

    def add(self, users: Ints, items: Ints, values: Floats, times: Floats) -> None:
        self.rows += len(values)
        self.undated += int(np.isnan(times).sum())
        self.lowest, self.highest = values.min(initial=self.lowest), values.max(initial=self.highest)
        self.earliest = np.fmin.reduce(times, initial=self.earliest)
        self.latest = np.fmax.reduce(times, initial=self.latest)
        pairs = users.astype(np.int64) << 32 | items
        remainders = (pairs % BUCKETS).astype(np.uint8)
        for remainder, bucket in enumerate(self._buckets):
            bucket.write(pairs[remainders == remainder].tobytes())

    def finish(self, most_users: int, most_items: int) -> None:
        users, items = np.zeros(most_users, bool), np.zeros(most_items, bool)
        for bucket in self._buckets:
            bucket.seek(0)
            pairs = np.sort(np.frombuffer(bucket.read(), np.int64))
            self.repeated += int((pairs[1:] == pairs[:-1]).sum())
            users[pairs >> 32] = items[pairs & 0xFFFFFFFF] = True
        self.users, self.items = int(users.sum()), int(items.sum())
