"""How often and how lately a user took an item, against how its takers usually come back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.interests import Bond, Contacts
from ddcf_core.records.times import DAY
from ddcf_core.scores.parts import Boost, Part, Shrunk
from ddcf_core.signals.base import Batch, Signal, Term

LEAST_RATE = 0.1  # An item may come back by default if this share of its takers take it again.
KEPT = 0.2  # Of what earlier signals say of an item that the user had: they learned to rank the others.


def _term(usual: float = 0) -> Term:
    return Term(usual, None, "in a replay", spread=0.5)


@dataclass(frozen=True)
class Repeats(Signal):
    name = "repeats"
    terms: ClassVar = {
        "had": _term(4),
        "bought": _term(),
        "comes back": _term(0.5),
        "often": _term(1),
        "since": _term(),
        "just now": _term(),
        "lately": _term(),
        "overdue": _term(),
        "breadth": _term(),
    }

    # Each has a last entry for all items that the model has no position for.
    rates: Floats  # the share of an item's takers who took it again on another day
    intervals: Floats  # the usual days between two takes
    buying: Mask  # [1] whether the log has purchases, which are then what "again" means

    @cached_property
    def firmest(self) -> Ints:
        """For each item, the firmest bond under which it is still listed by default."""
        return np.where(self.rates >= LEAST_RATE, Bond.BOUGHT, Bond.SHOWN).astype(np.uint32)

    def tempering(self, batch: Batch, before: Sequence[Part]) -> Sequence[Part]:
        rows, had = batch.had
        return [Shrunk(rows, had.items, KEPT, [*before], batch.scene.size)] if len(rows) else ()

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        rows, (items, bonds, days, firsts, lasts, *_) = batch.had
        since = batch.scene.clock.ages(lasts).astype(np.float32)
        span, takes = (lasts - firsts).astype(np.float32) / DAY, days.astype(np.float32)
        interval = (span + self.intervals.take(items, mode="clip")) / takes  # The item's own counts as one.
        features = [
            np.ones_like(since),
            bonds == Bond.BOUGHT,
            np.log(self.rates.take(items, mode="clip")),
            np.log(takes),
            np.log(since + 0.1),
            np.exp2(-since.clip(0, 30)),
            np.exp2(-since / 30),
            np.abs(np.log((since + 1) / (interval + 1))),
            np.log(np.bincount(rows)[rows], dtype=np.float32),  # how many items the user has had
        ]
        yield Boost(rows, items, np.einsum("tp,pt->p", features, weights[rows]))

    def reason(self, batch: Batch, item: int, source: str | None, deed: str) -> str | None:
        own = Contacts(*batch.profiles[0].contacts)
        for bond, days in zip(own.bonds[own.items == item], own.days[own.items == item], strict=True):
            if bond == Bond.BOUGHT:
                return "you buy this often" if days > 2 else "you bought this before"
            if bond == Bond.TAKEN:
                return "you often come back to this" if days > 2 else "you had this before"
        return None
