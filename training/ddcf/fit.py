"""The training loop (Section 3.5): pre-training, training with early stopping, and a last pass over all."""

import copy
import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import numpy as np
import torch
from tqdm import tqdm

from ddcf_core.records.histories import Histories
from training.config import Config
from training.ddcf import cluster
from training.ddcf.batches import Batcher, epoch_of
from training.ddcf.checkpoint import Checkpoint
from training.ddcf.devices import average_gradients, device
from training.ddcf.networks import Networks
from training.ddcf.objective import Stage, objective
from training.ddcf.optimiser import Optimiser
from training.ddcf.seeding import Seeds

LEAST_STEPS = 16  # per epoch; a small set is passed over several times
LEAST_GAIN = 0.005  # A smaller relative gain does not count as progress.
NEAR_BEST = 0.95


class Epoch(TypedDict):
    stage: str  # "intents", "preferences" or "final"
    loss: float | None
    ndcg: float | None


class Fitted(NamedTuple):
    validated: Networks  # the best on validation, which it has not seen
    final: Networks
    curve: list[Epoch]


class Trainer:
    def __init__(
        self, config: Config, intent_floor: float, seeds: Seeds, train: Histories, epochs: int
    ) -> None:
        """`epochs` are those to run where there is nothing to validate on."""
        self.config, self.epochs = config, epochs
        torch.manual_seed(config.seed)
        _configure_torch()
        sizes = len(seeds.counts), int(seeds.counts.sum())
        self.schedule = config.sized(len(epoch_of(train, True)) if config.half_life else len(train), *sizes)
        self.optimiser = Optimiser(Networks(seeds, config).to(device()), self.schedule.learning_rate)
        self.batcher = Batcher(config, intent_floor, seeds.counts, device())
        self.curve: list[Epoch] = []
        self.best: dict[str, Any] = {}

    def fit(
        self,
        train: Histories,
        everything: Histories | None,
        validate: Callable[[Networks], float] | None,
        checkpoint: Checkpoint,
    ) -> Fitted:
        """Learn from `train`, and last from `everything`. The curve alone decides what comes next."""
        if saved := cluster.from_leader(checkpoint.load):
            self.optimiser.restore(saved["optimiser"])
            self.curve, self.best = saved["curve"], saved["best"]
            tqdm.write(f"Resuming from the checkpoint after epoch {len(self.curve)}")
        layout = "{desc}: {n} epochs [{elapsed}{postfix}]"
        with tqdm(
            desc="Learning",
            initial=len(self.curve),
            bar_format=layout,
            mininterval=1,
            disable=cluster.rank() > 0,
            leave=None,
        ) as bar:
            while name := self._next_stage(refit=everything is not None):
                bar.set_description_str(f"Learning {name}" if name != "final" else "Last pass", refresh=False)
                self._advance(name, everything if everything and name == "final" else train, validate)
                if self.curve[-1]["ndcg"] is not None:
                    bar.set_postfix_str(f"validation NDCG@10 {self.curve[-1]['ndcg']:.4f}", refresh=False)
                bar.update()
                if cluster.rank() == 0:
                    checkpoint.save(
                        {"optimiser": self.optimiser.state(), "curve": self.curve, "best": self.best}
                    )
        validated = copy.deepcopy(self.optimiser.average)
        validated.load_state_dict(self.best)
        return Fitted(validated, self.optimiser.average if everything else validated, self.curve)

    def _epochs(self, stage: str) -> list[Epoch]:
        return [epoch for epoch in self.curve if epoch["stage"] == stage]

    def _next_stage(self, refit: bool) -> str | None:
        if len(self.curve) < self.schedule.intent_epochs:
            return "intents"
        epochs, patience = self._epochs("preferences"), self.schedule.patience
        scores = [epoch["ndcg"] for epoch in epochs if epoch["ndcg"] is not None]
        stalled = len(scores) > patience + self.config.warmup_epochs and (
            max(scores[-patience:]) <= (1 + LEAST_GAIN) * max(scores[:-patience])
        )
        most = self.config.epochs if scores else min(self.config.epochs, self.epochs)
        if not stalled and len(epochs) < most:
            return "preferences"
        return "final" if refit and len(self._epochs("final")) < math.ceil(len(epochs) / 5) else None

    def _advance(self, name: str, histories: Histories, validate: Callable[[Networks], float] | None) -> None:
        done = len(self._epochs(name))
        warmth = min((done + 1) / self.config.warmup_epochs, 1)
        if name == "final" and not done:
            self.optimiser.restart_from(self.best)
        # Even frozen intents get one more epoch, to learn from the validation ratings.
        frozen = self.config.freeze_intents and (name == "preferences" or (name == "final" and done))
        intent = self.optimiser.networks.intent
        with torch.no_grad():
            phi = intent.log_phi(slice(None), self.config.temperature).exp() if frozen else None
        stage = Stage(
            preferences=name != "intents",
            frozen_phi=phi,
            intent_warmth=warmth if name == "intents" else 1,
            preference_warmth=warmth if name == "preferences" else 1,
        )
        loss, ndcg = self._run_epoch(histories, stage), None
        if name == "preferences" and validate:
            ndcg = cluster.from_leader(lambda: validate(self.optimiser.average))
        self.curve.append({"stage": name, "loss": loss if math.isfinite(loss) else None, "ndcg": ndcg})
        if name == "preferences" and kept_epoch(self.curve, self.config) in (None, done + 1):
            self.best = copy.deepcopy(self.optimiser.average.state_dict())

    def _run_epoch(self, histories: Histories, stage: Stage) -> float:
        # Seeded by epoch, so that a resumed run ends with the same model as an unbroken one.
        shared = np.random.default_rng([self.config.seed, len(self.curve)])
        own = np.random.default_rng([self.config.seed, len(self.curve), cluster.rank() + 1])
        torch.manual_seed(own.integers(2**63))
        users = epoch_of(histories, cut=bool(self.config.half_life) and stage.preferences)
        batches: list[Any] = []
        while len(batches) < LEAST_STEPS:
            batches += np.array_split(
                shared.permutation(users), math.ceil(len(users) / self.schedule.batch_size)
            )
        networks, losses, decay = self.optimiser.networks, [], self.schedule.weight_decay / len(batches)
        for batch in batches:
            share = batch[cluster.rank() :: cluster.size()] if len(batch) >= 2 * cluster.size() else batch
            loss = objective(
                networks, self.batcher(histories.rows(share), own, stage.preferences), self.config, stage
            )
            loss.backward()
            average_gradients(networks)
            self.optimiser.step(decay)
            losses.append(loss.detach())
        self.optimiser.sweep(decay)
        return float(torch.stack(losses).mean())


def kept_epoch(curve: list[Epoch], config: Config) -> int | None:
    """Which epoch of preferences is kept, from 1, if any was validated.

    It is the best, but in order the last that comes near it: there an earlier peak is mostly noise.
    """
    scores = [epoch["ndcg"] for epoch in curve if epoch["ndcg"] is not None]
    if not scores:
        return None
    if not config.half_life:
        return int(np.argmax(scores)) + 1
    return max(number for number, score in enumerate(scores, 1) if score >= NEAR_BEST * max(scores))


def _configure_torch() -> None:
    torch.set_float32_matmul_precision("medium")  # bfloat16 products, where the hardware has them
    # Torch keeps a CPU kernel for each of 1,024 shapes. A sampled softmax has a new shape in every batch.
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    # A large batch's scores are mapped anew at every step. In small pages, that takes a quarter of its time.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Threads that add into one gradient would otherwise do so in any order, and seeds would not repeat.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.set_deterministic_debug_mode("warn")
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
