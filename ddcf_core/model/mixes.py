"""Saved mixes, in a form that keeps its meaning under any model."""

from collections.abc import Iterable, Mapping
from typing import Any

from ddcf_core.model.lineage import locate, pin
from ddcf_core.model.tables import Model


def pinned(model: Model, weights: Mapping[int, float]) -> list[dict[str, Any]]:
    """The weights as JSON to store."""
    return [{"pin": pin(model, intent), "weight": weight} for intent, weight in weights.items()]


def located(model: Model, mix: list[dict[str, Any]] | None) -> dict[int, float] | None:
    """A stored mix as weights over this model's intents. Intents that have merged add up."""
    return added_up((locate(model, part["pin"]), part["weight"]) for part in mix) if mix else None


def added_up(parts: Iterable[tuple[int, float]]) -> dict[int, float]:
    weights: dict[int, float] = {}
    for intent, weight in parts:
        weights[intent] = weights.get(intent, 0) + weight
    return weights
