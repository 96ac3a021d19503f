"""What the numbers in a rating column mean."""

from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Mask

CUSTOMARY = ((0, 1), (-1, 1), (1, 5), (0.5, 5), (0, 5), (1, 10), (0, 10), (-10, 10), (0, 100))
OUTLIER_SHARE = 0.002
WEAKEST = 0.2  # The lowest rating's strength stays above zero, because it still shows an intent.
LOW_SHARE = 0.25  # of the scale
LARGEST_RATING = 1e8  # Above any play count, and below any epoch time since 1973.


class Scale(NamedTuple):
    """The lowest and the highest rating, and the least one that counts as a like."""

    low: float
    high: float
    like: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Read the scale off the ratings. A few stray values, such as a 55 for a 5, do not stretch it."""
        shares = [OUTLIER_SHARE, 0.75, 0.97, 1 - OUTLIER_SHARE]
        low, upper_quartile, rare, high = np.quantile(values, shares, method="nearest").tolist()
        like = _top_quarter(low, high)
        # Play counts and the like have a long tail, whose top quarter would hold next to nothing.
        return cls(low, high, upper_quartile if 0 < upper_quartile <= rare < like else like)

    @property
    def accepted(self) -> tuple[float, float]:
        """The range for new ratings: the narrowest customary scale that holds this one, if any does."""
        if self.like < _top_quarter(self.low, self.high):  # A long tail has no end.
            return min(self.low, 0), LARGEST_RATING
        holding = ((low, high) for low, high in CUSTOMARY if low <= self.low and self.high <= high)
        return next(holding, (self.low, self.high))

    def is_low(self, values: Floats) -> Mask:
        """Whether ratings speak against their items. Of counts with a long tail, none does."""
        graded = self.like >= _top_quarter(self.low, self.high)
        return graded & (values <= self.low + LOW_SHARE * (self.high - self.low)) & (values < self.like)

    def strength(self, values: Floats) -> Floats:
        """Map ratings into [WEAKEST, 1]."""
        if self.high == self.low:
            return np.where(values < self.low, WEAKEST, 1).astype(np.float32)
        share = np.minimum(np.maximum((values - self.low) / (self.high - self.low), 0), 1)
        return np.asarray(WEAKEST + (1 - WEAKEST) * share, np.float32)


def liking(strengths: Floats) -> Floats:
    """Strengths stretched over [0, 1], for the links: what a user hated must not pull its neighbours in."""
    return np.maximum((strengths - WEAKEST) / (1 - WEAKEST), 0)


def _top_quarter(low: float, high: float) -> float:
    return low + 0.75 * (high - low)
