"""From scores to an order. No order depends on how many items are asked for, so pages always agree."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model import kernels
from ddcf_core.model.scene import Channels
from ddcf_core.profiles import Weights

INSERTION_LIMIT = 200  # Past this many places a sort is quicker than keeping the best in order.
LEADERS = 100  # The spread of their scores is the unit of diversity's step.


def best(scores: Floats, eligible: Mask, count: int) -> Ints:
    """The best eligible positions, best first."""
    if count <= INSERTION_LIMIT:
        return kernels.top(scores, eligible, count)
    positions = np.flatnonzero(eligible[: len(scores)])
    if count < len(positions):
        positions = positions[scores[positions] >= np.partition(scores[positions], -count)[-count]]
    return positions[np.argsort(-scores[positions], kind="stable")[:count]]


def best_of(candidates: Ints, scores: Floats, eligible: Mask, count: int) -> list[int]:
    chosen: list[int] = candidates[best(scores[candidates], eligible[candidates], count)].tolist()
    return chosen


def allotted(channels: Channels, weights: Weights, scores: Floats, eligible: Mask, count: int) -> list[int]:
    """Give each channel places in proportion to its weight, by the Sainte-Laguë method.

    Summing weighted scores instead would let one channel take the whole list.
    """

    def offers(channel: int) -> Iterator[int]:
        """Its own items by score, then by φ the others to which no requested channel is nearer."""
        yield from best_of(channels.members[channel], scores, eligible, count)
        phi, others = channels.nearness(channel), channels.intents >= 0
        for rival in weights:
            others[channels.members[rival]] = False
            others &= phi > channels.nearness(rival) if rival < channel else phi >= channels.nearness(rival)
        yield from best_of(np.flatnonzero(others), phi, eligible, count)

    turns = sorted((0.5 / weight, channel, offers(channel)) for channel, weight in weights.items())
    items: list[int] = []
    while turns and len(items) < count:
        turn, channel, queue = turns[0]
        if (item := next(queue, None)) is None:
            heapq.heappop(turns)
        else:
            items.append(item)
            heapq.heapreplace(turns, (turn + 1 / weights[channel], channel, queue))
    if len(items) < count:
        items += best_of(np.flatnonzero(channels.intents < 0), scores, eligible, count - len(items))
    return items


def diversified(
    channels: Channels, diversity: float, scores: Floats, eligible: Mask, count: int
) -> list[int]:
    """Lower each item by a step for every better one in its channel. At 1, the channels take turns."""
    depth = max(count, LEADERS)
    while len(candidates := best(scores, eligible, depth)):
        own = scores[candidates].astype(float)
        step = max(own[0] - own[:LEADERS][-1], 1e-6) / 4 * diversity / max(1 - diversity, 1e-6)
        intents = channels.intents[candidates]
        grouped = np.argsort(intents, kind="stable")
        better = np.arange(len(grouped)) - np.searchsorted(intents[grouped], intents[grouped])
        lowered = own.copy()
        lowered[grouped] -= step * better
        order = np.argsort(-lowered, kind="stable")[:count]
        if len(candidates) < depth or lowered[order[-1]] >= own[-1]:  # No item further down could enter.
            return [*map(int, candidates[order])]
        depth *= 8
    return []


def interleaved(order: list[int], promoted: list[int], share: float) -> list[int]:
    """Keep evenly spaced places, the first among them, for the promoted items. They may win others too."""
    items: dict[int, None] = {}
    usual, favoured = ((item for item in each if item not in items) for each in (order, promoted))
    for place in range(len(order)):
        kept = math.ceil(share * (place + 1) - 1e-9) > math.ceil(share * place - 1e-9)
        item = next(favoured, None) if kept else None
        items[next(usual) if item is None else item] = None
    return [*items]
