"""What was understood of some files, in memory that follows their users and items, not their rows."""

import math
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ddcf_core.ratings import Ratings
from ddcf_core.records.events import GUEST, Events
from training.files.rows import Omissions


class Summary:
    """Of the files that have the same format and columns."""

    def __init__(self, described: str, columns: str, omissions: Omissions) -> None:
        self.format, self.columns, self.omissions = described, columns, omissions
        self.files: list[str] = []
        self.notes: dict[str, None] = {}
        self.users, self.items, self.kinds = set[str](), set[str](), Counter[str]()
        self.ratings = self.guests = self.undated = 0
        self.scale = self.period = (math.inf, -math.inf)

    def add(self, batch: Ratings | Events) -> None:
        self.users.update(batch.user_ids)
        self.items.update(batch.item_ids)
        self.guests += int((batch.users == GUEST).sum())
        self.undated += int(np.isnan(batch.times).sum())
        first, last = self.period
        self.period = np.fmin.reduce(batch.times, initial=first), np.fmax.reduce(batch.times, initial=last)
        if isinstance(batch, Events):
            self.kinds.update(dict(zip(batch.kinds, np.bincount(batch.kind).tolist(), strict=True)))
        else:
            self.ratings += len(batch)
            self.scale = batch.values.min(initial=self.scale[0]), batch.values.max(initial=self.scale[1])

    def lines(self) -> Iterator[str]:
        files = (
            self.files[0]
            if len(self.files) == 1
            else f"{len(self.files)} files, {self.files[0]} to {self.files[-1]}"
        )
        yield f"{files} ({self.format})"
        yield self.columns
        if self.ratings:
            yield "scale: {:g} to {:g}".format(*self.scale)
        if self.kinds:
            kinds = ", ".join(f"{kind} {count:,}" for kind, count in self.kinds.most_common(12))
            yield f"kinds: {kinds}" + f" and {len(self.kinds) - 12:,} more" * (len(self.kinds) > 12)
        if self.items:
            yield "times: " + self._times()
            counts = {"ratings": self.ratings, "events": self.kinds.total()}
            rows = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
            guests = f"; {self.guests:,} are guests'" * bool(self.guests)
            yield f"{rows} by {len(self.users):,} users of {len(self.items):,} items{guests}"
        yield from self.notes
        yield from self.omissions.lines()

    def _times(self) -> str:
        if self.period[0] == math.inf:
            return "none"
        days = " to ".join(time.strftime("%Y-%m-%d", time.gmtime(moment)) for moment in self.period)
        return days + f"; {self.undated:,} rows have none" * bool(self.undated)
