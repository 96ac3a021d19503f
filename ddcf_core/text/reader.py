"""What the model's own items have taught about text, and what it says of other items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask, unit
from ddcf_core.model.tables import Model, phi_in_likeness
from ddcf_core.sparse import weighted_sums
from ddcf_core.text.kernels import likest
from ddcf_core.text.sentences import TextModel, meanings_of
from ddcf_core.text.words import Bags, Wording

MOST_TAUGHT = 20_000  # Only the most rated items teach, which bounds time and memory.
NEAREST = 24
DOUBT = 0.3  # Faint matches must not add up to a whole one.


class Estimates(NamedTuple):
    """A row for each text."""

    preferences: Floats  # [texts, d + 1] v and the bias, less the typical ones
    phi: Floats
    likeness: Floats
    nearest: Ints  # [texts, NEAREST] the model's items with the likest words,
    shares: Floats  # and how far each stands in for the text


@dataclass(frozen=True)
class Reader:
    keys: Ints  # [words] sorted
    rarities: Floats  # [words]
    # A linear map to the preferences and the likeness, side by side: from the words and from the meaning.
    by_word: Floats
    by_meaning: Floats
    intercept: Floats
    # Sparse rows: the model's items that hold each word, and its weight in each.
    starts: Ints
    holders: Ints
    holdings: Floats
    lengths: Floats  # of those items' likenesses, which are shorter the fewer ratings they rest on
    text_model: TextModel | None = field(default=None, kw_only=True)

    def read(self, model: Model, wordings: Sequence[Wording]) -> tuple[Mask, Estimates]:
        """Which of the texts say anything that the model can use, and the estimates of all."""
        bags = Bags.of(wordings).weighed(self.keys, self.rarities)
        meanings = meanings_of(wordings, self.text_model)
        return (np.diff(bags.starts) > 0) | meanings.any(axis=1), self.estimates(model, bags, meanings)

    def estimates(self, model: Model, bags: Bags, meanings: Floats) -> Estimates:
        mapped = weighted_sums(*bags, self.by_word) + meanings @ self.by_meaning + self.intercept
        preferences, likeness = np.split(mapped, [model.tables.v.shape[1] + 1], axis=1)
        nearest, shares = likest(*bags, self.starts, self.holders, self.holdings, MOST_TAUGHT, NEAREST)
        shares **= 2
        shares /= shares.sum(axis=1, keepdims=True) + DOUBT
        starts = NEAREST * np.arange(len(nearest) + 1)
        likeness = likeness + weighted_sums(starts, nearest.ravel(), shares.ravel(), model.tables.likeness)
        usual = self.lengths.mean()
        lengths = usual + (shares * (self.lengths[nearest] - usual)).sum(axis=1)
        likeness = unit(likeness) * lengths[:, None]
        phi = phi_in_likeness(likeness, model.channels)
        return Estimates(preferences.copy(), phi, likeness, nearest, shares)
