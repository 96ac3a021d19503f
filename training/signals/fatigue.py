"""Nothing is learned: see the signal."""

from ddcf_core.signals.fatigue import Fatigue
from training.signals import Lesson


def learn(lesson: Lesson) -> Fatigue | None:
    return Fatigue() if lesson.config.live else None
