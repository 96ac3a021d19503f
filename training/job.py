"""The offline job: train on the database, publish the model, and activate it if it is good enough."""

import gc
import hashlib
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from ddcf_core.artifact import load, publish
from ddcf_core.db import Store
from ddcf_core.db.runs import Outcome, Run
from ddcf_core.errors import ArtifactError
from ddcf_core.model.tables import Model
from training.config import Config
from training.ddcf import cluster
from training.evaluation.report import report
from training.gate import ruling
from training.ledger import LEAST_ROWS, Ledger
from training.quick import refresh_model


def run(store: Store, models: Path, config: Config, fresh: bool = False, every: float | None = None) -> Run:
    """Train, and record how it went. A run on a schedule, `every` so many seconds, needs something new."""
    models.mkdir(parents=True, exist_ok=True)
    lock = FileLock(models.parent / "training.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tqdm.write("Waiting for another training in this home to finish")
        lock.acquire()
    try:
        previous, contents = _active(store, models), store.contents()

        def inputs() -> str:
            described = contents, config, version("ddcf"), store.active_model(), store.hold()
            return hashlib.sha256(repr(described).encode()).hexdigest()

        last = next((each for each in store.runs() if each.outcome != "failed"), None)
        if not (every and previous and last and last.inputs == inputs()):
            outcome, detail = _train(store, models, config, previous, fresh)
        elif last.outcome == "held back":
            outcome, detail = last.outcome, last.detail
        else:
            outcome, detail = "nothing new", "Nothing is new since the last training."
        store.note_run(done := Run(outcome, time.time(), detail, inputs(), every))
        return done
    finally:
        lock.release()


def _train(
    store: Store, models: Path, config: Config, previous: Model | None, fresh: bool
) -> tuple[Outcome, str]:
    log, items, trials = store.load_log(), store.items()[1], list[Model]()
    ledger, path = Ledger.of(log, config), models.parent / "ledger.npz"
    if previous and not fresh and (quick := _quick(ledger, path, previous, config)):
        model, taught = refresh_model(log, config, previous, quick.taught, items)
        ledger = quick
    else:
        inputs = cluster.from_leader(lambda: (log, config, previous, fresh, items))
        model = _train_fully(*inputs, models.parent / "checkpoint.pt", trials.append)
        taught = model.tables.counts
    ledger._replace(model=model.id, taught=taught).save(path)
    objection, comparison = ruling(model, next(iter(trials), None), previous, log, items, store)
    if comparison:
        model = model.described(metrics=model.manifest.metrics | {"gate": comparison})
    publish(model, models)
    sizes = len(model.user_ids), len(model.item_ids)
    store.add_model(model.id, *sizes, model.manifest.metrics, objection, model.manifest.news)
    hold = objection or store.promote_model(model.id)
    for path in models.parent.glob("checkpoint*.pt"):
        path.unlink()
    tqdm.write(report(model))
    if not hold:
        return "activated", "It is now the active model."
    detail = f"Model {model.id} is stored but not active, because {hold}."
    if objection:
        return "held back", f"{detail} To serve it all the same, run `ddcf models activate {model.id}`."
    return "stored", detail


def _train_fully(*inputs: Any) -> Model:
    from training.pipeline import train_model  # Only this needs torch.

    gc.freeze()  # Or each validation's garbage collection walks all of its objects.
    return train_model(*inputs)


def _quick(ledger: Ledger, earlier: Path, active: Model, config: Config) -> Ledger | None:
    """The ledger of a quick training, if one will do."""
    if not config.quick_share or len(ledger.rows) < LEAST_ROWS or cluster.size() > 1:
        return None
    quick = ledger.after(Ledger.load(earlier), active, config)
    if isinstance(quick, Ledger):
        return quick
    tqdm.write(f"This is a full training, as {quick}")
    return None


def assist() -> None:
    """What the other processes do under `torchrun`: they need neither the database nor the home."""
    _train_fully(*cluster.from_leader(tuple))


def _active(store: Store, models: Path) -> Model | None:
    active = store.active_model()
    try:
        return load(models / active) if active else None
    except ArtifactError:
        tqdm.write(f"The active model {active} cannot be read, so the intents are numbered afresh")
        return None
