"""The log's own clock, so that an old export ranks as on its last day."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.records.times import DAY

MICROSECONDS = 1_000_000  # Times are stored as whole numbers of them.
LEAST_PAUSE = 2 * DAY


class Clock(NamedTuple):
    """It stands at the newest event, and skips breaks, such as the years between an export and going live."""

    now: float = 0.0
    pause: float = LEAST_PAUSE  # A longer silence is a break.
    breaks: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of(cls, times: Floats) -> Self:
        """The clock of a whole log, whose usual silences say what a break is."""
        moments = np.unique(times)
        usual = np.quantile(np.diff(moments), 0.99, method="lower") if len(moments) > 100 else 0
        return cls(float(moments[:1].sum()), max(10 * float(usual), LEAST_PAUSE)).after(moments)

    def after(self, times: Floats) -> Self:
        """The clock once these times have been heard, in this order."""
        readings = np.maximum.accumulate(np.append(self.now, times))
        jumps = np.flatnonzero(np.diff(readings) > self.pause)
        breaks = zip(readings[jumps].tolist(), readings[jumps + 1].tolist(), strict=True)
        return self._replace(now=float(readings[-1]), breaks=(*self.breaks, *breaks))

    def ages(self, times: Floats | Ints) -> Floats:
        """The days since each time; zero for one that the clock has yet to reach."""
        seconds = np.maximum(self.now - times, 0.0)
        if self.breaks:
            seconds -= np.interp(times, *_skipped(self.breaks))
        return np.asarray(seconds / DAY)


@lru_cache(8)
def _skipped(breaks: tuple[tuple[float, float], ...]) -> tuple[Floats, Floats]:
    """The breaks' starts and ends, and the seconds of break that follow each."""
    edges = np.array(breaks)
    later = np.cumsum(np.diff(edges)[::-1])[::-1]
    return edges.ravel(), np.append(later, 0).repeat(2)[1:-1]
