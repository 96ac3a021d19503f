"""What every model gets once it has networks, whether it learned them or kept them."""

import secrets
from datetime import UTC, datetime
from typing import Any

from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories
from training.blend import history
from training.config import Config
from training.dataset import Dataset
from training.ddcf.derived import with_gamma
from training.evaluation.metrics import channels_in_use
from training.signals import with_signals


def birth(dataset: Dataset) -> dict[str, Any]:
    """The fields of a manifest that tell one model from another."""
    now = datetime.now(UTC)
    return {"id": f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}", "created_at": now, "news": dataset.log.news}


def completed(model: Model, dataset: Dataset, config: Config) -> Model:
    model = with_signals(with_gamma(model, dataset.histories), dataset, dataset.histories, config)
    return measured(history.with_usual_weights(model), dataset.histories)


def measured(model: Model, histories: Histories) -> Model:
    in_use = channels_in_use(model.tables.gamma[histories.lengths > 0])
    sizes = {"ratings": len(histories.items), "channels": model.channels, "channels_in_use": in_use}
    return model.described(metrics=model.manifest.metrics | sizes)
