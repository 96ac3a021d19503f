"""Nothing is learned: see the signal."""

from ddcf_core.signals.dislikes import Dislikes
from training.signals import Lesson


def learn(lesson: Lesson) -> Dislikes | None:
    return Dislikes() if lesson.config.live else None
