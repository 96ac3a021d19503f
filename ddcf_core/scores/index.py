"""Finding a user's best items in a large catalogue, without scoring them all.

An item's score is its prior, which is what everyone gives it, plus the product of two vectors, plus what a
few links add. Items are grouped in cells of like vectors, and within each sorted by their prior. A search
reads a cell only as far as its items can still hope to lead.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.records.histories import starts_of
from ddcf_core.scores.cells import Summary, cells_of
from ddcf_core.scores.kernels import scratch
from ddcf_core.scores.orders import Searched
from ddcf_core.scores.parts import NO_ITEMS, Common, Linked, Product, Singled, Sum, Table
from ddcf_core.scores.search import ANY, Layout, grouped, search

if TYPE_CHECKING:
    from ddcf_core.model.channels import Channels

LARGE = 30_000  # From so many items on, a search is quicker than scoring them all.
HOPE = 4.0  # In standard deviations: how far an item may beat its cell's mean.
SPARE = 48  # More items than places are proposed, as the search leaves some small terms out.
BELOW_ALL = -1e6
NO_VALUES = np.zeros(0, np.float32)
NO_PRODUCT = np.zeros((0, 0), np.float32), NO_VALUES


class Cells:
    """The model's items in cells by one of its tables. The newcomers' cells are their intents."""

    def __init__(self, table: Table) -> None:
        self.of_known = cells_of(table.rows)
        self.count = int(self.of_known.max()) + 1
        self.summaries: WeakKeyDictionary[Table, Summary] = WeakKeyDictionary()


class Index:
    """One scene's catalogue in cells. The last two hold the items with no vector, and the lowest."""

    def __init__(
        self, cells: Cells, channels: "Channels", lowest: Mask | None, priors: Sequence[Floats]
    ) -> None:
        known, new, size = len(cells.of_known), channels.newcomers.positions, len(channels.intents)
        self._cells, self.channels = cells, channels
        self._count = cells.count + len(channels.members) + 2
        own, new_rows = np.full(size, self._count - 2, np.int16), np.full(size - known, -1, np.int32)
        own[:known], own[new] = cells.of_known, cells.count + channels.intents[new]
        if lowest is not None:
            own[known:][lowest] = self._count - 1
        new_rows[new - known] = np.arange(len(new))
        starts, self._layouts = starts_of(np.bincount(own, minlength=self._count)), []
        for prior in priors:
            members = grouped(_falling_order(prior), own, starts)
            self._layouts.append(
                Layout(own, starts, members, prior[members], prior, channels.intents, new_rows)
            )

    def searches(self, scores: Sum, guides: Sequence[int], pulls: Sequence[float]) -> list["Search"]:
        """For each user of the batch, with the number of the prior that is nearest theirs, and its weight."""
        plan = Plan(self, scores)
        pairs = enumerate(zip(guides, pulls, strict=True))
        return [Search(plan, user, self._layouts[guide], pull) for user, (guide, pull) in pairs]

    def estimates(self, product: Product) -> tuple[slice, Floats, Floats]:
        """The cells of the product's rows, and its mean and standard deviation [users, cells] in each."""
        table, cells, users = product.table, self._cells, product.users
        own = slice(cells.count, self._count - 2) if len(table.places) else slice(0, cells.count)
        if (summary := cells.summaries.get(table)) is None:
            of_rows = self.channels.intents[table.places] if len(table.places) else cells.of_known
            summary = cells.summaries[table] = Summary.of(table.rows, of_rows, own.stop - own.start)
        lengths = np.sqrt(np.einsum("ij,ij->i", users, users))
        return own, users @ summary.means.T, lengths[:, None] * summary.spreads

    def blank(self, users: int) -> Floats:
        bases = np.zeros((users, self._count), np.float32)
        bases[:, -1] = BELOW_ALL
        return bases


class Plan:
    """What the searches of one batch share."""

    def __init__(self, index: Index, scores: Sum) -> None:
        self.index, self.scores = index, scores
        self.linked = [part for part in scores.parts if isinstance(part, Linked)]
        self.singled = [part for part in scores.parts if isinstance(part, Singled)]
        self.products = [p for p in scores.parts if isinstance(p, Product) and not isinstance(p, Common)]
        # The search multiplies out the first product of each kind of item. Others count by their cells.
        self.known, self.new = (
            next((p for p in self.products if bool(len(p.table.places)) is placed), None)
            for placed in (False, True)
        )

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The bases and the hopes [users, cells]."""
        bases = self.index.blank(self.scores.users)
        hopes = np.zeros_like(bases)
        for product in self.products:
            own, means, deviations = self.index.estimates(product)
            if product is self.known or product is self.new:
                hopes[:, own] += means + HOPE * deviations
            else:
                bases[:, own] += means
            bases[:, own.stop :] += (product.users @ product.table.rest)[:, None]
        return bases, hopes + bases


class Search(Searched):
    def __init__(self, plan: Plan, user: int, layout: Layout, pull: float) -> None:
        super().__init__(plan.index.channels)
        self._plan, self._user, self._layout, self._pull = plan, user, layout, pull

    def scored(self, items: Ints) -> Floats:
        return self._plan.scores.of(self._user, items)

    def proposed(self, eligible: Mask, count: int, intent: int | None = None) -> Ints:
        plan, user = self._plan, self._user
        reached = [(NO_ITEMS, NO_VALUES), *(part.reached(user) for part in plan.linked)]
        raised, values = map(np.concatenate, zip(*reached, strict=True))
        known, new = ((p.table.rows, p.users[user]) if p else NO_PRODUCT for p in (plan.known, plan.new))
        return search(
            eligible,
            ANY if intent is None else intent,
            count,
            count + SPARE,
            tuple(self._layout),
            self._pull,
            plan.bounds[0][user],
            plan.bounds[1][user],
            known,
            new,
            (raised, values),
            np.concatenate([NO_ITEMS, *(part.items_of(user) for part in plan.singled)], dtype=np.int32),
            scratch(len(eligible)),
        )


def _falling_order(values: Floats) -> Ints:
    """A stable argsort, as a sort of each value's bits with its position, which is ten times as quick."""
    bits = (0 - values).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    return keys & 0xFFFFFFFF
