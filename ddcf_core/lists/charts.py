"""The lists that are the same for everyone."""

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.lists.asks import Chart
from ddcf_core.lists.query import Fixed
from ddcf_core.lists.shelf import Shelf
from ddcf_core.model.scene import Scene
from ddcf_core.records.times import DAY
from ddcf_core.signals.trends import Trends


def chart(name: Chart, scene: Scene, shelf: Shelf) -> Fixed:
    if name != "new":
        return trending(scene)
    trends = scene.signal(Trends)
    return shelf.keep((chart, trends and trends.touched), lambda: Fixed(name, _newness(scene, shelf)))


def trending(scene: Scene) -> Fixed:
    trends = scene.signal(Trends)
    return Fixed("trending", trends.heat if trends else scene.popular)


def _newness(scene: Scene, shelf: Shelf) -> Floats:
    """Minus the days by which each item is older than the newest. Those with no date come last."""
    (created, added), trends = shelf.dates, scene.signal(Trends)
    if trends:
        added = np.fmin(added, np.where(trends.debuts > 0, trends.debuts, np.nan))
    days = np.where(np.isnan(created), added, created) / DAY
    dated = ~np.isnan(days)
    days -= days.max(where=dated, initial=0)
    days[~dated] = days.min(where=dated, initial=0) - 1
    return days.astype(np.float32)
