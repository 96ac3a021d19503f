"""Trends start from the whole log, told as news."""

from dataclasses import replace

import numpy as np

from ddcf_core.signals.trends import Trends
from training.logs import news_of
from training.signals import Lesson


def learn(lesson: Lesson) -> Trends | None:
    if not lesson.config.live:
        return None
    model, clock = lesson.model, lesson.model.scoring.clock
    trends = Trends.empty(model.size).heard(model, news_of(lesson.dataset.log)[1], clock, clock)
    return replace(trends, learned=trends.counts[-1, : len(model.item_ids)].astype(np.float32), clock=None)
