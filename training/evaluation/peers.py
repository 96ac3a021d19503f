"""What a capable engineer would write in a day, told the same news in a replay. Half-lives are in days."""

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.model.tables import Model
from ddcf_core.signals.base import Marks
from ddcf_core.signals.trends import HALF_LIVES, Trends
from training.evaluation.replay import Replay, Visit
from training.logs import marks_of
from training.signals import neighbours

MOST_ITEMS = 5000  # EASE takes cubic time.
RIDGES = (100, 500)
HISTORY_LIVES = np.array([[7], [60], [3650]], np.float32)
AGAIN_LIVES = (15, 60, 365)
WEEK = [*HALF_LIVES].index("week")


class Peers:
    def __init__(self, replay: Replay, model: Model) -> None:
        dataset, clock = replay.dataset, model.scoring.clock
        taken = dataset.matrix(dataset.histories, np.ones_like(dataset.histories.strengths))
        gram = neighbours.gram(taken, MOST_ITEMS)
        self._links = [neighbours.ease(gram.copy(), ridge) for ridge in RIDGES]
        self._model, self._clock = model, clock
        self._trends = Trends.empty(model.size).heard(model, _raw(marks_of(dataset.log)), clock, clock)

    def hear(self, visit: Visit) -> None:
        """Must be told of every visit."""
        self._trends = self._trends.heard(self._model, _raw(visit.news), self._clock, visit.scene.clock)
        self._clock = visit.scene.clock

    def scores(self, visit: Visit) -> dict[str, Floats]:
        """Each method's scores [its settings, catalogue]. Where one has nothing to say, the trend decides."""
        trends = self._trends.counts / (self._trends.counts.max(axis=1, keepdims=True) + 1e-300)
        items, ages = visit.past.items, self._clock.ages(visit.past.lasts)
        again = [np.bincount(items, np.exp2(-ages / life), self._model.size) for life in AGAIN_LIVES]

        size = len(self._links[0])
        own, rows = np.unique(items[items < size], return_inverse=True)
        later = ages[items < size] - ages.min(initial=np.inf)
        faded = np.array(
            [np.bincount(rows, each, len(own)) for each in np.exp2(-later / HISTORY_LIVES)], np.float32
        )
        ease = np.pad(
            np.vstack([faded @ links[own] for links in self._links]), ((0, 0), (0, self._model.size - size))
        )
        return {
            "trending": trends,
            "faded ease": ease + 1e-6 * trends[WEEK],
            "buy again": again + 1e-3 * trends[WEEK],
        }


def _raw(marks: Marks) -> Marks:
    """Every event and rating counts, whoever made it and however low it is."""
    return marks._replace(signs=marks.signs.clip(0), ratings=np.full(len(marks.ratings), np.nan))
