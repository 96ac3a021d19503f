"""Popularity learns nothing but its weights, which correct the links' bias towards well-known items."""

from ddcf_core.signals.popularity import Popularity
from training.signals import Lesson


def learn(lesson: Lesson) -> Popularity | None:
    return Popularity() if lesson.links else None
