"""An item that a user is shown again and again, and does not take, gives way."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.records.interests import Bond
from ddcf_core.scores.parts import Boost, Part
from ddcf_core.signals.base import Batch, Signal, Term

MOST_COUNTED = 20
HALF_LIFE = 30  # Days after its last showing, so that it gets another chance.


class Fatigue(Signal):
    """Its weight is fixed: in a log, being shown causes being taken, so a fit would reward showing more."""

    name = "fatigue"
    terms: ClassVar = {"fatigue": Term(0.4, fitted="never", strangers=0.4)}

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        rows, contacts = batch.contacts
        if len(tired := np.flatnonzero(contacts.shown > 1)):
            rested = batch.scene.clock.ages(contacts.lasts[tired]) * (contacts.bonds[tired] == Bond.SHOWN)
            fatigue = np.minimum(contacts.shown[tired] - 1, MOST_COUNTED) * np.exp2(-rested / HALF_LIFE)
            yield Boost(
                rows[tired], contacts.items[tired], -weights[rows[tired], 0] * fatigue.astype(np.float32)
            )
