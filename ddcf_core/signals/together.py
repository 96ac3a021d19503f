"""What is taken with a basket of items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ddcf_core.arrays import Floats

if TYPE_CHECKING:
    from ddcf_core.scene import Scene

LIKENESS, TREND, PERSONAL = 8.0, 0.5, 0.2


def taken_with(scene: Scene, basket: Sequence[int], personal: Floats | None = None) -> Floats:
    """Scores [catalogue]. `personal` holds the scores of whatever else is known of the basket's owner."""
    scores = TREND * scene.popular if personal is None else TREND * scene.popular + PERSONAL * personal
    if placed := [item for item in basket if scene.channels.intents[item] >= 0]:
        scores = scores + LIKENESS * scene.channels.similarities(placed).mean(axis=0)
    return np.asarray(scores, np.float32)


def companions(scene: Scene, basket: Sequence[int], listed: Sequence[int]) -> list[int | None]:
    """For each listed item, the one of the basket that lifts it most."""
    placed = [item for item in basket if scene.channels.intents[item] >= 0]
    if not placed:
        return [None] * len(listed)
    return [placed[row] for row in scene.channels.similarities(placed)[:, listed].argmax(axis=0)]
