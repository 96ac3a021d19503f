"""Readable names for intents, such as "Western" or "Horror & Sci-Fi, like Alien"."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ddcf_core.model.tables import Model

LEADERS = 30  # An intent is named after this many of its items.
LEAST_SHARE = 0.45  # Of the leaders, for a category to describe them,
LEAST_LIFT = 1.3  # and how much more common it must be there than among all intents' leaders.
TELLING_SHARE = 0.9  # From here on a category needs no example, if it leads no other intent.
LONGEST_PART = 40  # characters

Shares = dict[str, float]


def name_intents(model: Model, titles: Sequence[str], categories: Sequence[Sequence[str]]) -> list[str]:
    """One distinct name for each intent. The two lists follow the model's items; "" is an unknown title."""
    leaders = [_leaders(model, intent) for intent in range(model.channels)]
    overall = _shares([categories[item] for items in leaders for item in items])
    themes = [_theme([categories[item] for item in items], overall) for items in leaders]
    uses = Counter(category for theme in themes for category in theme)

    names = []
    for items, theme in zip(leaders, themes, strict=True):
        label = " & ".join(map(_clipped, theme))
        if any(share >= TELLING_SHARE and uses[category] == 1 for category, share in theme.items()):
            names.append(label)
            continue
        titled = [item for item in items if titles[item].strip()]
        if titled:
            typical = max(titled, key=lambda item: len(theme.keys() & categories[item]))
            example = _clipped(_spoken(titles[typical]))
        else:
            example = " and ".join(_clipped(model.item_ids[item]) for item in items[:2])
            example = f"items {example}" if len(items) > 1 else f"item {example}"
        names.append(f"{label}, like {example}" if label else f"Like {example}")
    return _distinct(names)


def _leaders(model: Model, intent: int) -> list[int]:
    """The intent's most liked items or, if it is no item's main one, those nearest to it."""
    members = model.members[intent]
    if len(members):
        items = members[np.argsort(-model.tables.likes[members], kind="stable")]
    else:
        items = np.argsort(-model.tables.phi[:, intent], kind="stable")
    leaders: list[int] = items[:LEADERS].tolist()
    return leaders


def _shares(items: Sequence[Sequence[str]]) -> Shares:
    counts = Counter(category for categories in items for category in set(categories) if category.strip())
    return {category: count / len(items) for category, count in counts.items()}


def _theme(items: Sequence[Sequence[str]], overall: Shares) -> Shares:
    """The one or two categories that set these items apart. Lift alone would favour the rare ones."""
    shares = _shares(items)
    strengths = {
        category: share * math.log(lift)
        for category, share in shares.items()
        if share >= LEAST_SHARE and (lift := share / overall[category]) >= LEAST_LIFT
    }
    ranked = sorted(strengths, key=lambda category: (-strengths[category], category))
    # A subdivision of the first category, as "Heist" is of "Crime", would misname the rest of the items.
    others = [other for other in ranked[1:] if any(other in item and ranked[0] not in item for item in items)]
    return {category: shares[category] for category in ranked[:1] + others[:1]}


def _spoken(title: str) -> str:
    """Turn a catalogue's "Matrix, The (1999)" into "The Matrix", and drop a long title's subtitle."""
    title = title.partition(" (")[0].strip() or title
    title = re.sub(r"^(.+), (The|An?)$", r"\2 \1", title)
    return title if len(title) <= LONGEST_PART else title.partition(": ")[0] or title


def _clipped(text: str) -> str:
    text = " ".join(text.split())
    if len(text) <= LONGEST_PART:
        return text
    return text[:LONGEST_PART].rsplit(" ", 1)[0].rstrip(",:;- ") + "…"


def _distinct(names: list[str]) -> list[str]:
    taken, result = set[str](), []
    for intent, name in enumerate(names):
        while name.casefold() in taken:
            name = f"{name} ({intent})"
        taken.add(name.casefold())
        result.append(name)
    return result
