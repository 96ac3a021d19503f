"""Finding an intent again in another model, after retraining or a rollback."""

from typing import TypedDict

import numpy as np

from ddcf_core.model.tables import Model

ANCHORS = 20


class Pin(TypedDict):
    """An intent, described without reference to any one model."""

    key: str
    items: list[str]


def pin(model: Model, intent: int) -> Pin:
    typical = np.argsort(-model.tables.phi[:, intent] * np.sqrt(model.tables.counts))[:ANCHORS]
    return {"key": model.intent_keys[intent], "items": [model.item_ids[item] for item in typical]}


def locate(model: Model, pinned: Pin) -> int:
    """The same channel, or its recorded successor, or else the one that holds its typical items."""
    lineage = model.manifest.lineage
    if pinned["key"] in lineage.keys:
        return lineage.keys.index(pinned["key"])
    if pinned["key"] in lineage.retired:
        return lineage.retired[pinned["key"]]
    items = [model.item_index[item] for item in pinned["items"] if item in model.item_index]
    return int(model.tables.phi[items].sum(axis=0).argmax())
