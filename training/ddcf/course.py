"""One training of the networks on a dataset, from their seeds to their tables."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ddcf_core.arrays import Mask
from ddcf_core.model.tables import Lineage, Manifest, Model, Scoring
from ddcf_core.records.histories import LATEST_HALF_LIFE, Histories
from training.completion import birth
from training.config import Config
from training.dataset import Dataset
from training.ddcf import cluster, matching
from training.ddcf.checkpoint import Checkpoint
from training.ddcf.derived import with_likeness
from training.ddcf.export import export
from training.ddcf.fit import Epoch, Trainer
from training.ddcf.networks import Networks
from training.ddcf.seeding import seeds_for
from training.evaluation.holdout import Holdout

LEAST_TO_STOP_EARLY = 30  # users; with fewer, validation is noise
WATCHED_USERS = 1200  # scored after every epoch
BLIND_EPOCHS = 10  # where there is nothing to validate on


class Course(NamedTuple):
    """Both models have no signal but the networks' own."""

    validated: Model  # It has not seen the held ratings.
    final: Model
    curve: list[Epoch]


def take_course(
    dataset: Dataset,
    held: Mask,
    config: Config,
    last_pass: bool,
    parent: Model | None,
    checkpoint: Path | None,
    epochs: int | None = None,
) -> Course:
    """Stop by the `held` ratings, or else after `epochs`, and with `last_pass` learn from them too."""
    train = dataset.histories.where(~held)
    everything = dataset.histories if last_pass else train
    watched = Holdout.for_validation(dataset, held, WATCHED_USERS)
    channels = config.channels_for(len(held), len(dataset.item_ids), parent.channels if parent else 0)
    manifest = _manifest(dataset, config, channels)

    def exported(networks: Networks, histories: Histories) -> Model:
        model = export(networks, config.temperature, manifest, dataset, histories)
        # Trained on what comes next, v says less of what is alike than the singular vectors that it began as.
        return with_likeness(model, seeds.embeddings if config.half_life else model.tables.v)

    def validate(networks: Networks) -> float:
        return watched.ndcg(watched.lists(export(networks, config.temperature, manifest, dataset, train)))

    inherited = matching.phi_in(parent, dataset) if parent else None
    rng = np.random.default_rng(config.seed)
    seeds = cluster.from_leader(
        lambda: seeds_for(dataset, train, channels, config.dimensions, inherited, rng)
    )
    fitted = Trainer(config, manifest.scoring.intent_floor, seeds, train, epochs or BLIND_EPOCHS).fit(
        train,
        everything if last_pass else None,
        validate if len(watched) >= LEAST_TO_STOP_EARLY else None,
        Checkpoint(checkpoint, _run_id(dataset, config, parent)),
    )
    validated = exported(fitted.validated, train)
    return Course(validated, exported(fitted.final, everything) if last_pass else validated, fitted.curve)


def _manifest(dataset: Dataset, config: Config, channels: int) -> Manifest:
    scoring = Scoring(
        scale=dataset.scale,
        mean_strength=dataset.mean_strength,
        top_channels=min(config.top_channels, channels),
        context=config.context,
        half_life=config.half_life,
        latest_half_life=LATEST_HALF_LIFE,
        intent_floor=dataset.like_strength if config.intents_from_likes else 0,
        kinds=dict(dataset.kinds),
        clock=dataset.clock,
    )
    lineage = Lineage(keys=matching.new_keys(channels))
    return Manifest(scoring=scoring, lineage=lineage, settings=config.model_dump(), **birth(dataset))


def _run_id(dataset: Dataset, config: Config, parent: Model | None) -> str:
    """Differs for any two runs that would not give the same model."""
    described = f"{config!r} {parent and parent.id} {cluster.size()} {len(dataset.item_ids)}"
    return hashlib.sha256(described.encode() + dataset.histories.fingerprints().tobytes()).hexdigest()
