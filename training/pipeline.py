"""A log in, model out."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.events import Log
from ddcf_core.histories import LATEST_HALF_LIFE, Histories
from ddcf_core.items import Item
from ddcf_core.model.tables import Lineage, Manifest, Model, Scoring
from training.blend import history, replayed
from training.config import Config
from training.dataset import Dataset
from training.ddcf import cluster, matching
from training.ddcf.checkpoint import Checkpoint
from training.ddcf.export import export, renumbered, with_lookups
from training.ddcf.fit import Trainer, kept_epoch
from training.ddcf.networks import Networks
from training.ddcf.seeding import seeds_for
from training.evaluation.holdout import Holdout
from training.evaluation.metrics import channels_in_use
from training.evaluation.replay import Replay, cut_of
from training.kinds import weighed
from training.signals import together, with_signals
from training.signals.trends import clock_of
from training.text_models import text_model_for

LEAST_TO_STOP_EARLY = 30  # users; with fewer, validation is noise
WATCHED_USERS = 1200  # scored after every epoch
BLIND_EPOCHS = 10  # where there is nothing to validate on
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
        return _with_baskets(learn(dataset, held, config, True, previous, fresh, checkpoint), dataset)
    trial = learn(dataset, held, config, False, checkpoint=checkpoint)
    trial = cluster.from_leader(lambda: replayed.tuned(trial, Replay.of(log, cut, dataset)))
    show_trial(trial)
    dataset = replace(Dataset.of(log, dataset.kinds, catalogue), text_model=text_model)
    held, checkpoint = (
        np.full(len(dataset.histories.items), False),
        checkpoint and checkpoint.with_suffix(".2.pt"),
    )
    return _with_baskets(learn(dataset, held, config, False, previous, fresh, checkpoint, trial), dataset)


def _with_baskets(model: Model, dataset: Dataset) -> Model:
    return replace(model, together=together.learn(dataset))


def learn(
    dataset: Dataset,
    held: Mask,
    config: Config,
    last_pass: bool,
    previous: Model | None = None,
    fresh: bool = False,
    checkpoint: Path | None = None,
    trial: Model | None = None,
) -> Model:
    """Tune on the `held` ratings, and with `last_pass` learn from them too. Or take what a `trial` found."""
    train = dataset.histories.where(~held)
    everything = dataset.histories if last_pass else train
    holdout = Holdout.for_validation(dataset, held)
    watched = Holdout.for_validation(dataset, held, WATCHED_USERS)
    by_time = config.recency and dataset.ordered
    config = config.for_histories(by_time, len(held) / np.count_nonzero(train.lengths))
    parent = None if fresh else previous
    channels = config.channels_for(len(held), len(dataset.item_ids), parent.channels if parent else 0)
    manifest = _manifest(dataset, config, channels)

    def exported(networks: Networks, histories: Histories) -> Model:
        return export(networks, config.temperature, manifest, dataset, histories)

    def validate(networks: Networks) -> float:
        return watched.ndcg(watched.lists(exported(networks, train)))

    inherited = matching.phi_in(parent, dataset) if parent else None
    rng = np.random.default_rng(config.seed)
    seeds = cluster.from_leader(
        lambda: seeds_for(dataset, train, channels, config.dimensions, inherited, rng)
    )
    epochs = kept_epoch(trial.manifest.metrics["curve"] if trial else [], config) or BLIND_EPOCHS
    fitted = Trainer(config, manifest.scoring.intent_floor, seeds, train, epochs).fit(
        train,
        everything if last_pass else None,
        validate if len(holdout) >= LEAST_TO_STOP_EARLY else None,
        Checkpoint(checkpoint, _run_id(dataset, config, parent)),
    )

    def completed(model: Model, histories: Histories) -> Model:
        return with_signals(with_lookups(model, histories), dataset, histories, config)

    metrics: dict[str, Any] = {"ratings": len(everything.items), "channels": channels}
    if not trial:
        trial = history.tuned(
            completed(exported(fitted.validated, train), train), holdout, by_time, config.fit_blend
        )
        trial = trial.described(metrics={"curve": fitted.curve} | _validation(trial, holdout, by_time))
        if not (last_pass or previous):
            return _described(with_lookups(trial, train), metrics | trial.manifest.metrics, train)

    tuned = {name: getattr(trial.scoring, name) for name in TUNED}
    model, lineage = exported(fitted.final, everything).with_scoring(**tuned), manifest.lineage
    if previous:
        order, lineage, changed = matching.match(model, previous, dataset, fresh)
        model = renumbered(model, order)
        metrics["changed_intents"] = {str(old): new for old, new in changed.items()}
    model = history.with_usual_weights(completed(model, everything))
    return _described(model.described(lineage=lineage), trial.manifest.metrics | metrics, everything)


def _described(model: Model, metrics: dict[str, Any], histories: Histories) -> Model:
    in_use = channels_in_use(model.tables.gamma[histories.lengths > 0])
    return model.described(metrics=metrics | {"channels_in_use": in_use})


def _manifest(dataset: Dataset, config: Config, channels: int) -> Manifest:
    now = datetime.now(UTC)
    scoring = Scoring(
        scale=dataset.scale,
        mean_strength=dataset.mean_strength,
        top_channels=min(config.top_channels, channels),
        context=config.context,
        half_life=config.half_life,
        latest_half_life=LATEST_HALF_LIFE,
        intent_floor=dataset.like_strength if config.intents_from_likes else 0,
        kinds=dict(dataset.kinds),
        clock=clock_of(dataset.log),
    )
    name = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    lineage = Lineage(keys=matching.new_keys(channels))
    return Manifest(
        id=name,
        created_at=now,
        scoring=scoring,
        lineage=lineage,
        settings=config.model_dump(),
        news=dataset.log.news,
    )


def _validation(model: Model, holdout: Holdout, by_time: bool) -> dict[str, Any]:
    scores = {}
    if holdout:
        scores["ddcf"] = holdout.ndcg(holdout.lists(model))
        if "neighbours" in model.scoring.blend:
            links_alone = model.with_scoring(blend={"neighbours": 1.0})
            scores["item-item"] = holdout.ndcg(holdout.lists(links_alone))
        scores["popularity"] = holdout.ndcg(holdout.popular_lists(model.tables.likes))
    return {"validation": {"users": len(holdout), "by_time": by_time, "ndcg@10": scores}}


def _run_id(dataset: Dataset, config: Config, parent: Model | None) -> str:
    """Differs for any two runs that would not give the same model."""
    described = f"{config!r} {parent and parent.id} {cluster.size()} {len(dataset.item_ids)}"
    return hashlib.sha256(described.encode() + dataset.histories.fingerprints().tobytes()).hexdigest()
