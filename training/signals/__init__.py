"""What each signal learns: the module of its name has a `learn`, which gives None where it does not apply."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories
from ddcf_core.signals import SIGNALS
from ddcf_core.signals.base import Signal
from training.config import Config
from training.dataset import Dataset


class Lesson(NamedTuple):
    """What a signal may learn from."""

    model: Model  # the networks' part
    dataset: Dataset
    histories: Histories  # the part of it that is not held out
    config: Config
    rng: np.random.Generator
    earlier: Sequence[Signal] = ()  # In a quick training, which keeps what these have tuned.

    @property
    def links(self) -> int:
        """Links per item. Each costs time in every request, and well-trained networks need few."""
        usual = min(max(20_000 * len(self.dataset.item_ids) // len(self.dataset.histories.items), 100), 300)
        return usual if self.config.neighbours is None else self.config.neighbours


def with_signals(model: Model, dataset: Dataset, histories: Histories, config: Config) -> Model:
    """The model with every signal that applies. All but the networks' own are learned anew."""
    own, *earlier = model.signals
    model = replace(model, outside_ids=dataset.outside_ids, signals=[own])
    lesson = Lesson(model, dataset, histories, config, np.random.default_rng(config.seed), earlier)
    learned = (import_module(f"{__name__}.{kind.name}").learn(lesson) for kind in SIGNALS[1:])
    return replace(model, signals=[own, *filter(None, learned)])
