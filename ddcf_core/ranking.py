"""From scores to an order. No order depends on how many items are asked for, so pages always agree."""

import numpy as np

from ddcf_core import kernels
from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.model import Model
from ddcf_core.scoring import Weights

INSERTION_LIMIT = 200  # Past this many places a sort is quicker than keeping the best in order.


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


def allotted(model: Model, weights: Weights, scores: Floats, eligible: Mask, count: int) -> list[int]:
    """Give each channel places in proportion to its weight, by the Sainte-Laguë method.

    Summing weighted scores instead would let one channel take the whole list. A channel offers its own
    items by score, and then the other items by their φ for it.
    """
    queues = {channel: best_of(model.members[channel], scores, eligible, count) for channel in weights}
    places = _interleave(queues, weights, count)
    last_turn = places[-1][0] if len(places) == count else np.inf
    short = [
        k
        for k, queue in queues.items()
        if len(queue) < count and (len(queue) + 0.5) / weights[k] <= last_turn
    ]
    if short:
        channels = list(weights)
        nearest = np.array(channels)[model.tables.phi[:, channels].argmax(axis=1)]
        spare = np.isin(model.item_intents, channels, invert=True)
        for channel in short:
            others = np.flatnonzero(spare & (nearest == channel))
            queues[channel] += best_of(others, model.tables.phi[:, channel], eligible, count)
        places = _interleave(queues, weights, count)
    return [item for *_, item in places]


def diversified(model: Model, diversity: float, scores: Floats, eligible: Mask, count: int) -> list[int]:
    """Lower each item by a step for every better one in its channel. At 1, the channels take turns."""
    leaders = scores[best(scores, eligible, 100)]
    spread = max(float(leaders[0] - leaders[-1]), 1e-6) if len(leaders) else 1.0
    step = spread / 4 * diversity / max(1 - diversity, 1e-6)
    places = [
        (place * step - score, item)
        for queue in (best_of(members, scores, eligible, count) for members in model.members)
        for place, (item, score) in enumerate(zip(queue, scores[queue].tolist(), strict=True))
    ]
    return [item for _, item in sorted(places)[:count]]


def _interleave(queues: dict[int, list[int]], weights: Weights, count: int) -> list[tuple[float, int, int]]:
    """The first places as (turn, channel, item)."""
    turns = [
        ((place + 0.5) / weights[channel], channel, item)
        for channel, queue in queues.items()
        for place, item in enumerate(queue)
    ]
    return sorted(turns)[:count]
