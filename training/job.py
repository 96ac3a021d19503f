"""The offline job: train on the database, publish the model, and activate it if it is good enough."""

import gc
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from ddcf_core.artifact import load, publish
from ddcf_core.db import Store
from ddcf_core.errors import ArtifactError, DDCFError
from ddcf_core.model.tables import Model
from training.config import Config
from training.ddcf import cluster
from training.evaluation.report import objection, report
from training.pipeline import train_model


def run(store: Store, models: Path, config: Config, fresh: bool) -> None:
    gc.freeze()  # Or each validation's garbage collection walks all of torch's objects.
    models.mkdir(parents=True, exist_ok=True)
    lock, checkpoint = FileLock(models.parent / "training.lock"), models.parent / "checkpoint.pt"
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tqdm.write("Waiting for another training in this home to finish")
        lock.acquire()
    try:
        previous = _active(store, models)
        inputs = cluster.from_leader(lambda: (store.load_log(), config, previous, fresh, store.items()[1]))
        model = train_model(*inputs, checkpoint)
        rejected = objection(model, previous)
        publish(model, models)
        store.add_model(
            model.id,
            len(model.user_ids),
            len(model.item_ids),
            model.manifest.metrics,
            rejected,
            model.manifest.news,
        )
        if not rejected:
            store.activate_model(model.id)
        for path in models.parent.glob("checkpoint*.pt"):
            path.unlink()
        tqdm.write(report(model))
        if rejected:
            raise DDCFError(f"Model {model.id} is stored but not active, because {rejected}.")
        tqdm.write("It is now the active model.")
    finally:
        lock.release()


def assist() -> None:
    """What the other processes do under `torchrun`: they need neither the database nor the home."""
    train_model(*cluster.from_leader(tuple))


def _active(store: Store, models: Path) -> Model | None:
    active = store.active_model()
    try:
        return load(models / active) if active else None
    except ArtifactError:
        tqdm.write(f"The active model {active} cannot be read, so the intents are numbered afresh")
        return None
