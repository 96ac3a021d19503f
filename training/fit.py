"""The training loop (Section 3.5): pre-training, training with early stopping, and a last pass over all."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import numpy as np
import torch
from tqdm import tqdm

from ddcf_core.histories import Histories
from ddcf_core.model import Scoring
from training import cluster
from training.batches import Batcher
from training.checkpoint import Checkpoint
from training.config import Config
from training.networks import Networks
from training.objective import Stage, objective
from training.optimiser import Optimiser
from training.seeding import Seeds

LEAST_STEPS = 16  # per epoch; a small set is passed over several times
LEAST_GAIN = 0.003  # A smaller relative gain does not count as progress.


class Epoch(TypedDict):
    stage: str  # "intents", "preferences" or "final"
    loss: float | None
    ndcg: float | None


class Fitted(NamedTuple):
    validated: Networks  # the best on validation, which it has not seen
    final: Networks
    curve: list[Epoch]


class Trainer:
    def __init__(self, config: Config, intent_floor: float, seeds: Seeds, users: int) -> None:
        self.config = config
        torch.manual_seed(config.seed)
        self.optimiser = Optimiser(Networks(seeds, config).to(cluster.device()), config.learning_rate)
        self.batcher = Batcher(config, intent_floor, seeds.counts, cluster.device())
        self.batch_size = config.batch_size or min(max(users // 24, 32), 512)
        steps = max(users / self.batch_size, LEAST_STEPS)
        automatic = min(max(round(100 / steps), 3), 8)
        self.intent_epochs = automatic if config.intent_epochs is None else config.intent_epochs
        # The fewer ratings an item has, the sooner its weights learn them by heart.
        usual_decay = min(0.025 * (200 / float(seeds.counts.mean())) ** 0.45, 0.1)
        self.decay = usual_decay if config.weight_decay is None else config.weight_decay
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
        with tqdm(desc="Learning", initial=len(self.curve), bar_format=layout, disable=cluster.rank() > 0, leave=None) as bar:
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
        if len(self.curve) < self.intent_epochs:
            return "intents"
        epochs, patience = self._epochs("preferences"), self.config.patience
        scores = [epoch["ndcg"] for epoch in epochs if epoch["ndcg"] is not None]
        stalled = len(scores) > patience + self.config.warmup_epochs and (
            max(scores[-patience:]) <= (1 + LEAST_GAIN) * max(scores[:-patience])
        )
        if not stalled and len(epochs) < (self.config.epochs if scores else min(self.config.epochs, 10)):
            return "preferences"
        return "final" if refit and len(self._epochs("final")) < math.ceil(len(epochs) / 5) else None

    def _advance(self, name: str, histories: Histories, validate: Callable[[Networks], float] | None) -> None:
        done = len(self._epochs(name))
        warmth = min((done + 1) / self.config.warmup_epochs, 1)
        stage = {
            "intents": Stage(intents=True, preferences=False, intent_warmth=warmth),
            "preferences": Stage(not self.config.freeze_intents, True, preference_warmth=warmth),
            "final": Stage(not (self.config.freeze_intents and done), True),
        }[name]
        if name == "final" and not done:
            self.optimiser.restart_from(self.best)
        loss, ndcg = self._run_epoch(histories, stage), None
        if name == "preferences":
            if validate:
                ndcg = cluster.from_leader(lambda: validate(self.optimiser.average))
            if ndcg is None or all(ndcg > (epoch["ndcg"] or 0) for epoch in self._epochs(name)):
                self.best = copy.deepcopy(self.optimiser.average.state_dict())
        self.curve.append({"stage": name, "loss": loss if math.isfinite(loss) else None, "ndcg": ndcg})

    def _run_epoch(self, histories: Histories, stage: Stage) -> float:
        # Seeded by epoch, so that a resumed run ends with the same model as an unbroken one.
        shared = np.random.default_rng([self.config.seed, len(self.curve)])
        own = np.random.default_rng([self.config.seed, len(self.curve), cluster.rank() + 1])
        torch.manual_seed(own.integers(2**63))
        users = np.flatnonzero(histories.lengths)
        batches: list[Any] = []
        while len(batches) < LEAST_STEPS:
            batches += np.array_split(shared.permutation(users), math.ceil(len(users) / self.batch_size))
        networks, losses = self.optimiser.networks, []
        for batch in batches:
            share = batch[cluster.rank() :: cluster.size()] if len(batch) >= 2 * cluster.size() else batch
            loss = objective(networks, self.batcher(histories.rows(share), own), self.config, stage)
            loss.backward()
            cluster.average_gradients(networks)
            self.optimiser.step(self.decay / len(batches))
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())
