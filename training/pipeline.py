"""A log in, model out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.model.tables import Model
from ddcf_core.records.events import Log
from ddcf_core.records.histories import Histories
from ddcf_core.records.items import Item
from training.blend import history, replayed
from training.completion import completed, measured
from training.config import Config
from training.dataset import Dataset
from training.ddcf import cluster, matching
from training.ddcf.course import take_course
from training.ddcf.derived import renumbered, with_gamma
from training.ddcf.fit import kept_epoch
from training.evaluation.holdout import Holdout
from training.evaluation.replay import Replay, cut_of
from training.kinds import weighed
from training.signals import together, with_signals
from training.text_models import text_model_for

TUNED = ("half_life", "blend", "replayed", "absences", "strangers")


def train_model(
    log: Log,
    config: Config,
    previous: Model | None = None,
    fresh: bool = False,
    catalogue: Sequence[Item] = (),
    checkpoint: Path | None = None,
    show_trial: Callable[[Model], object] = lambda _: None,
) -> Model:
    """Learn from the whole log. Channels start from the previous model's, unless `fresh`.

    Where the log has a clock, a trial model learns from its past alone, and the blends are fitted on what
    it does afterwards. A model that has seen the future would overrate all that it has learned by heart.
    """
    text_model = cluster.from_leader(lambda: text_model_for(config.text_model, previous))
    cut = cut_of(log) if config.replay and config.recency else None
    dataset = weighed(log if cut is None else log.take(log.lasts < cut), config, catalogue)
    dataset = replace(dataset, text_model=text_model)
    held = dataset.hold_out(config.recency and dataset.ordered, config.seed)
    if cut is None:
        model = learn(dataset, held, config, True, previous, fresh, checkpoint)
    else:
        trial = learn(dataset, held, config, False, checkpoint=checkpoint)
        trial = cluster.from_leader(lambda: replayed.tuned(trial, Replay.of(log, cut, dataset)))
        show_trial(trial)
        dataset = replace(Dataset.of(log, dataset.kinds, catalogue), text_model=text_model)
        model = relearn(
            dataset, trial, config, previous, fresh, checkpoint and checkpoint.with_suffix(".2.pt")
        )
    return replace(model, together=together.learn(dataset))


def learn(
    dataset: Dataset,
    held: Mask,
    config: Config,
    last_pass: bool,
    previous: Model | None = None,
    fresh: bool = False,
    checkpoint: Path | None = None,
) -> Model:
    """Tune on the `held` ratings, and with `last_pass` learn from them too."""
    train, holdout = dataset.histories.where(~held), Holdout.for_validation(dataset, held)
    by_time, config = config.recency and dataset.ordered, _suited(config, dataset, train)
    course = take_course(dataset, held, config, last_pass, None if fresh else previous, checkpoint)
    trial = with_signals(with_gamma(course.validated, train), dataset, train, config)
    trial = history.tuned(trial, holdout, by_time, config.fit_blend)
    trial = trial.described(metrics={"curve": course.curve} | _validation(trial, holdout, by_time))
    if not last_pass:
        return measured(with_gamma(trial, train), train)
    return _finished(course.final, trial, dataset, config, previous, fresh)


def relearn(
    dataset: Dataset,
    trial: Model,
    config: Config,
    previous: Model | None = None,
    fresh: bool = False,
    checkpoint: Path | None = None,
) -> Model:
    """Learn from the whole dataset, for as long and with the same blends as served the trial best."""
    config = _suited(config, dataset, dataset.histories)
    nothing = np.full(len(dataset.histories.items), False)
    epochs = kept_epoch(trial.manifest.metrics["curve"], config)
    course = take_course(dataset, nothing, config, False, None if fresh else previous, checkpoint, epochs)
    return _finished(course.final, trial, dataset, config, previous, fresh)


def _suited(config: Config, dataset: Dataset, train: Histories) -> Config:
    length = len(dataset.histories.items) / np.count_nonzero(train.lengths)
    return config.for_histories(config.recency and dataset.ordered, length)


def _finished(
    model: Model, trial: Model, dataset: Dataset, config: Config, previous: Model | None, fresh: bool
) -> Model:
    """Give the final networks their intents' numbers, their signals, and what the trial found."""
    model = model.with_scoring(**{name: getattr(trial.scoring, name) for name in TUNED})
    metrics = trial.manifest.metrics
    if previous:
        order, lineage, changed = matching.match(model, previous, dataset, fresh)
        model = renumbered(model, order).described(lineage=lineage)
        metrics = metrics | {"changed_intents": {str(old): new for old, new in changed.items()}}
    return completed(model.described(metrics=metrics), dataset, config)


def _validation(model: Model, holdout: Holdout, by_time: bool) -> dict[str, Any]:
    scores = {}
    if holdout:
        scores["ddcf"] = holdout.ndcg(holdout.lists(model))
        if "neighbours" in model.scoring.blend:
            links_alone = model.with_scoring(blend={"neighbours": 1.0})
            scores["item-item"] = holdout.ndcg(holdout.lists(links_alone))
        scores["popularity"] = holdout.ndcg(holdout.popular_lists(model.tables.likes))
    return {"validation": {"users": len(holdout), "by_time": by_time, "ndcg@10": scores}}
