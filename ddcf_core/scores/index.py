"""Finding a user's best items in a large catalogue, without scoring them all.

An item's score is its prior, which is what everyone gives it, plus the product of two vectors, plus what a
few links add. Items are grouped in cells of like vectors, and within each sorted by their prior. A search
reads a cell only as far as its items can still hope to lead.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.scores.cells import Cells
from ddcf_core.scores.kernels import scratch
from ddcf_core.scores.orders import Eligible, Searched
from ddcf_core.scores.parts import NO_ITEMS, Common, Linked, Product, Singled, Sum
from ddcf_core.scores.search import ANY, Layout, grouped, search
from ddcf_core.sparse import starts_of

if TYPE_CHECKING:
    from ddcf_core.model.channels import Channels

SMALL = 20_000  # Up to so many items, scoring them all is about as quick as a search.
SPARE = 32  # More items than places are proposed, as the search leaves some small terms out.
BELOW_ALL = -1e6
NO_VALUES = np.zeros(0, np.float32)
NO_PRODUCT = np.zeros((0, 0), np.float32), NO_VALUES

Layouts = dict[int, Layout]  # For each intent, and for ANY.


class Plan(NamedTuple):
    """What the searches of one batch share."""

    scores: Sum
    bases: Floats  # [users, cells], as `search` takes them
    hopes: Floats
    known: Product | None  # The products that a search multiplies out. Others count by their cells' means.
    new: Product | None
    linked: list[Linked]
    singled: list[Singled]


class Index:
    """One scene's catalogue in cells: the model's, one for the newcomers of each intent, and two more.

    Those hold the items that have no vector, and the ones that rank below all others. An item is taken to
    beat its cell's mean by at most `hope` times what the furthest would, in a random direction.
    """

    def __init__(
        self, cells: Cells, channels: "Channels", lowest: Mask | None, priors: Sequence[Floats], hope: float
    ) -> None:
        self._cells, self._channels, self._hope = cells, channels, hope
        known, new, intents = len(cells.of_known), channels.newcomers.positions, channels.intents
        count = self._count = cells.count + channels.count + 2
        own = np.full(len(intents), count - 2, np.int16)
        own[:known], own[new] = cells.of_known, cells.count + intents[new]
        if lowest is not None:
            own[known:][lowest] = count - 1
        new_rows = np.full(len(intents) - known, -1, np.int32)
        new_rows[new - known] = np.arange(len(new))

        self._layouts: list[Layouts] = [{} for _ in priors]
        orders = [*map(_falling_order, priors)]
        for names, rows in ([ANY], 0), (range(-1, channels.count), intents.astype(int) + 1):
            groups = rows * count + own.astype(int)
            starts = starts_of(np.bincount(groups, minlength=len(names) * count))
            for layouts, prior, order in zip(self._layouts, priors, orders, strict=True):
                members = grouped(order, groups, starts)
                falling = prior[members]
                firsts, shared = falling.take(starts, mode="clip"), (prior, own, intents, new_rows)
                for name, first in zip(names, range(0, len(starts), count), strict=False):
                    layouts[name] = Layout(starts[first:], members, falling, firsts[first:], *shared)

    def searches(self, scores: Sum, guides: Sequence[int], pulls: Sequence[float]) -> list["Search"]:
        """For each user of the batch, with the number of the prior that is nearest theirs, and its weight."""
        plan, pairs = self._plan(scores), enumerate(zip(guides, pulls, strict=True))
        return [Search(self._channels, plan, user, self._layouts[at], pull) for user, (at, pull) in pairs]

    def _plan(self, scores: Sum) -> Plan:
        bases, hopes = np.zeros((2, scores.users, self._count), np.float32)
        leading: dict[bool, Product] = {}
        for part in (p for p in scores.parts if isinstance(p, Product) and not isinstance(p, Common)):
            table, users, cells = part.table, part.users, self._cells
            if is_new := bool(len(table.places)):
                own = slice(cells.count, self._count - 2)
                summary = cells.summary(table, self._channels.intents, self._channels.count)
            else:
                own, summary = slice(cells.count), cells.summary(table)
                bases[:, cells.count :] += (users @ table.rest)[:, None]
            if leading.setdefault(is_new, part) is part:
                reach = self._hope * np.sqrt(np.einsum("ij,ij->i", users, users))
                hopes[:, own] += users @ summary.means.T + reach[:, None] * summary.spreads
            else:
                bases[:, own] += users @ summary.means.T
        bases[:, -1] = BELOW_ALL
        linked = [part for part in scores.parts if isinstance(part, Linked)]
        singled = [part for part in scores.parts if isinstance(part, Singled)]
        return Plan(scores, bases, hopes + bases, leading.get(False), leading.get(True), linked, singled)


class Search(Searched):
    def __init__(self, channels: "Channels", plan: Plan, user: int, layouts: Layouts, pull: float) -> None:
        super().__init__(channels)
        self._plan, self._user, self._layouts, self._pull = plan, user, layouts, pull

    def scored(self, items: Ints) -> Floats:
        return self._plan.scores.of(self._user, items)

    def proposed(self, eligible: Eligible, count: int, intent: int | None = None) -> Ints:
        plan, user, intent = self._plan, self._user, ANY if intent is None else intent
        reached = [(NO_ITEMS, NO_VALUES), *(part.reached(user) for part in plan.linked)]
        raised, values = map(np.concatenate, zip(*reached, strict=True))
        known, new = ((p.table.rows, p.users[user]) if p else NO_PRODUCT for p in (plan.known, plan.new))
        return search(
            (eligible.allowed, eligible.barred, intent, count, count + SPARE),
            tuple(self._layouts[intent]),
            self._pull,
            plan.bases[user],
            plan.hopes[user],
            known + new,
            (raised, values),
            np.concatenate([NO_ITEMS, *(part.items_of(user) for part in plan.singled)]),
            scratch(plan.scores.size),
        )


def _falling_order(values: Floats) -> Ints:
    """A stable argsort, as a sort of each value's bits with its position, which is ten times as quick."""
    bits = (0 - values).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    return keys & 0xFFFFFFFF
