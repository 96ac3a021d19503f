"""Readable names for intents."""

from collections.abc import Sequence

from ddcf_core.model import Model


def name_intents(model: Model, titles: Sequence[str], categories: Sequence[Sequence[str]]) -> list[str]:
    """One distinct name for each intent. The two lists follow the model's items; "" is an unknown title."""
    leading = model.tables.beta.argmax(axis=0).tolist()
    return [f"{intent}: like {titles[item] or model.item_ids[item]}" for intent, item in enumerate(leading)]
