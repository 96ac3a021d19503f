"""Ratings in, model out."""

import hashlib
import secrets
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.histories import Histories
from ddcf_core.model.tables import Lineage, Manifest, Model, Scoring
from ddcf_core.ratings import Ratings
from training.config import Config
from training.dataset import Dataset
from training.ddcf import cluster, matching
from training.ddcf.checkpoint import Checkpoint
from training.ddcf.export import export, renumbered, with_lookups
from training.ddcf.fit import Trainer
from training.ddcf.networks import Networks
from training.ddcf.seeding import seeds_for
from training.evaluation.holdout import Holdout
from training.evaluation.metrics import channels_in_use
from training.signals import blend, with_signals

LEAST_TO_STOP_EARLY = 30  # users; with fewer, validation is noise
WATCHED_USERS = 1200  # scored after every epoch


def train_model(
    ratings: Ratings,
    config: Config,
    previous: Model | None = None,
    fresh: bool = False,
    checkpoint: Path | None = None,
) -> Model:
    """Learn from all the ratings. Channels start from the previous model's, unless `fresh`."""
    dataset = Dataset.of(ratings)
    held = dataset.hold_out(config.recency and dataset.ordered, config.seed)
    return learn(dataset, held, config, True, previous, fresh, checkpoint)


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
    train = dataset.histories.where(~held)
    everything = dataset.histories if last_pass else train
    holdout = Holdout.for_validation(dataset, held)
    watched = Holdout.for_validation(dataset, held, WATCHED_USERS)
    by_time = config.recency and dataset.ordered
    parent = None if fresh else previous
    channels = config.channels_for(len(held), len(dataset.item_ids), parent.channels if parent else 0)
    manifest = _manifest(dataset, config, channels, blend.USUAL_HALF_LIFE if by_time else None)

    def exported(networks: Networks, histories: Histories) -> Model:
        return export(networks, config.temperature, manifest, dataset, histories)

    def validate(networks: Networks) -> float:
        return watched.ndcg(watched.lists(exported(networks, train)))

    inherited = matching.phi_in(parent, dataset) if parent else None
    rng = np.random.default_rng(config.seed)
    seeds = cluster.from_leader(
        lambda: seeds_for(dataset, train, channels, config.dimensions, inherited, rng)
    )
    fitted = Trainer(config, manifest.scoring.intent_floor, seeds, len(train)).fit(
        train,
        everything if last_pass else None,
        validate if len(holdout) >= LEAST_TO_STOP_EARLY else None,
        Checkpoint(checkpoint, _run_id(dataset, config, parent)),
    )

    model = with_signals(exported(fitted.validated, train), dataset, train, config)
    model = blend.tuned(model, holdout, by_time, config.fit_blend)
    metrics: dict[str, Any] = {"ratings": len(everything.items), "channels": channels, "curve": fitted.curve}
    metrics |= _validation(model, holdout, by_time)
    if last_pass:
        final = replace(exported(fitted.final, everything), manifest=model.manifest)
        model = with_signals(final, dataset, everything, config)

    lineage = manifest.lineage
    if previous:
        order, lineage, changed = matching.match(model, previous, dataset, fresh)
        model = renumbered(model, order)
        metrics["changed_intents"] = {str(old): new for old, new in changed.items()}
    model = with_lookups(model, everything)
    metrics["channels_in_use"] = channels_in_use(model.tables.gamma[everything.lengths > 0])
    return model.described(lineage=lineage, metrics=metrics)


def _manifest(dataset: Dataset, config: Config, channels: int, half_life: float | None) -> Manifest:
    now = datetime.now(UTC)
    scoring = Scoring(
        scale=dataset.scale,
        mean_strength=dataset.mean_strength,
        top_channels=min(config.top_channels, channels),
        context=config.context,
        half_life=half_life,
        intent_floor=dataset.like_strength if config.intents_from_likes else 0,
    )
    name = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    lineage = Lineage(keys=matching.new_keys(channels))
    return Manifest(id=name, created_at=now, scoring=scoring, lineage=lineage, settings=config.model_dump())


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
