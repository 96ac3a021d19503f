"""Taste factors, from an SVD of who rates what above their own mean."""

import numpy as np

from ddcf_core.signals.taste import Taste
from training.factors import as_embeddings, damping, singular_vectors
from training.signals import Lesson


def learn(lesson: Lesson) -> Taste | None:
    dataset, histories, rank = lesson.dataset, lesson.histories, lesson.config.taste_factors
    if not rank or np.ptp(histories.strengths) == 0:
        return None
    by_user = np.repeat(damping(histories.lengths.astype(np.float32)), histories.lengths)
    values = histories.deviations(dataset.mean_strength) * by_user
    vectors = singular_vectors(dataset, histories, values, rank, lesson.rng)
    return Taste(np.ascontiguousarray(as_embeddings(vectors, dataset.counts(histories)) / rank**0.5))
