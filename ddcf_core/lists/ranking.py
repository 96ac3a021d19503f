"""From scores to an order. No order depends on how many items are asked for, so pages always agree."""

import heapq
import math
from collections.abc import Collection, Iterator

import numpy as np

from ddcf_core.arrays import Ints
from ddcf_core.model.channels import Channels
from ddcf_core.profiles import Weights
from ddcf_core.scores.orders import Eligible, Scores, best

LEADERS = 100  # The spread of their scores is the unit of diversity's step.


def allotted(weights: Weights, scores: Scores, eligible: Eligible, count: int) -> Ints:
    """Give each channel places in proportion to its weight, by the Sainte-Laguë method.

    Summing weighted scores instead would let one channel take the whole list.
    """

    def offers(channel: int, own: Ints) -> Iterator[int]:
        yield from own.tolist()
        yield from _nearest(scores.channels, channel, weights, eligible, count).tolist()

    owns = {channel: scores.best(eligible, count, channel) for channel in weights}
    if len(owns) == 1 and len(own := next(iter(owns.values()))) == count:
        return own
    turns = sorted((0.5 / weights[channel], channel, offers(channel, own)) for channel, own in owns.items())
    items: list[int] = []
    while turns and len(items) < count:
        turn, channel, queue = turns[0]
        if (item := next(queue, None)) is None:
            heapq.heappop(turns)
        else:
            items.append(item)
            heapq.heapreplace(turns, (turn + 1 / weights[channel], channel, queue))
    if len(items) < count:
        items += scores.best(eligible.within(scores.channels.intents < 0), count - len(items)).tolist()
    return np.array(items, int)


def _nearest(
    channels: Channels, channel: int, asked: Collection[int], eligible: Eligible, count: int
) -> Ints:
    """By φ, the items of channels that were not asked for, to which no other of those is nearer."""
    others = eligible.mask & (channels.intents >= 0)
    for each in asked:
        others[channels.members[each]] = False
    items = others.nonzero()[0]
    phi, nearest = channels.nearness(channel, items), np.full(len(items), True)
    for rival in {*asked} - {channel}:
        theirs = channels.nearness(rival, items)
        nearest &= phi > theirs if rival < channel else phi >= theirs
    return items[best(phi, nearest, count)]


def diversified(diversity: float, scores: Scores, eligible: Eligible, count: int) -> Ints:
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
            return candidates[order]
        depth *= 8
    return candidates


def interleaved(order: list[int], promoted: list[int], share: float) -> list[int]:
    """Keep evenly spaced places, the first among them, for the promoted items. They may win others too."""
    items: dict[int, None] = {}
    usual, favoured = ((item for item in each if item not in items) for each in (order, promoted))
    for place in range(len(order)):
        kept = math.ceil(share * (place + 1) - 1e-9) > math.ceil(share * place - 1e-9)
        item = next(favoured, None) if kept else None
        items[next(usual) if item is None else item] = None
    return [*items]
