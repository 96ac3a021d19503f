"""From scores to an order. No order depends on how many items are asked for, so pages always agree."""

import heapq
import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.profiles import Weights
from ddcf_core.scores.orders import Scores, best

LEADERS = 100  # The spread of their scores is the unit of diversity's step.


def allotted(weights: Weights, scores: Scores, eligible: Mask, count: int) -> list[int]:
    """Give each channel places in proportion to its weight, by the Sainte-Laguë method.

    Summing weighted scores instead would let one channel take the whole list.
    """
    channels = scores.channels

    def offers(channel: int) -> Iterator[int]:
        """Its own items by score, then by φ the others to which no requested channel is nearer."""
        yield from scores.best(eligible, count, channel).tolist()
        others = np.flatnonzero(eligible)
        others = others[~np.isin(channels.intents[others], [-1, *weights])]
        phi, nearest = channels.nearness(channel, others), np.full(len(others), True)
        for rival in weights.keys() - {channel}:
            nearest &= (np.greater if rival < channel else np.greater_equal)(
                phi, channels.nearness(rival, others)
            )
        yield from others[best(phi, nearest, count)].tolist()

    turns = sorted((0.5 / weight, channel, offers(channel)) for channel, weight in weights.items())
    items: list[int] = []
    while len(turns) > 1 and len(items) < count:
        turn, channel, queue = turns[0]
        if (item := next(queue, None)) is None:
            heapq.heappop(turns)
        else:
            items.append(item)
            heapq.heapreplace(turns, (turn + 1 / weights[channel], channel, queue))
    items += islice(turns[0][2], count - len(items))
    if len(items) < count:
        items += scores.best(eligible & (channels.intents < 0), count - len(items)).tolist()
    return items


def diversified(diversity: float, scores: Scores, eligible: Mask, count: int) -> list[int]:
    """Lower each item by a step for every better one in its channel. At 1, the channels take turns."""
    depth = max(count, LEADERS)
    while len(candidates := scores.best(eligible, depth)):
        own = scores.at(candidates).astype(float)
        step = max(own[0] - own[:LEADERS][-1], 1e-6) / 4 * diversity / max(1 - diversity, 1e-6)
        intents = scores.channels.intents[candidates]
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
