"""Why an item was recommended: how far its score falls without each of the user's ratings."""

from collections.abc import Sequence

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories
from ddcf_core.lists.scoring import Weights
from ddcf_core.model.encoders import Rated, activate, tailor
from ddcf_core.model.tables import Links, Model
from ddcf_core.strategies import Query

MOST_CANDIDATES = 2000  # Of a longer history, only the weightiest ratings are tried as reasons.


def reasons(model: Model, query: Query, items: Sequence[int], count: int = 3) -> list[list[int]]:
    """For each listed item, the rated items that raised it most. Lists that are not personal have none."""
    known = [item for item in items if item < len(model.item_ids)]
    if not (known and query.profile) or query.strategy in ("similar", "popular"):
        return [[] for _ in items]
    rated, tables, blend = query.profile.rated, model.tables, model.manifest.scoring.blend
    listed = np.array(known)
    tried = np.argsort(-rated.weights, kind="stable")[:MOST_CANDIDATES]
    weights = query.weights or dict(query.profile.intents)
    latest = np.pad(rated.latest, (0, len(rated.items) - len(rated.latest)))
    lifts = (
        blend.preference * _through_preference(model, rated, weights, tried) @ tables.v[listed].T
        + blend.taste
        * rated.deviations[tried, None]
        * tables.taste[rated.items[tried]]
        @ tables.taste[listed].T
        + _through_links(
            tables.neighbours,
            rated.items,
            rated.likings,
            tried,
            listed,
            blend.neighbours / rated.norm**0.5,
            blend.peak,
        )
        + _through_links(tables.sequels, rated.items, latest, tried, listed, blend.sequels, 0)
    )
    found = {}
    for item, lift in zip(known, lifts.T, strict=True):
        strongest = np.argsort(-lift, kind="stable")[:count]
        found[item] = rated.items[tried[strongest[lift[strongest] > 0]]].tolist()
    return [found.get(item, []) for item in items]


def _through_preference(model: Model, rated: Rated, weights: Weights, tried: Ints) -> Floats:
    """What each tried rating adds [tried, d] to the blended embedding, with γ and the norms held fixed."""
    encoder = model.tables.preference
    embeddings = encoder.embeddings[rated.items]
    change = np.zeros_like(embeddings[tried])
    for channel, weight in weights.items():
        *_, inputs = tailor(model, [rated], [channel])
        hidden = inputs @ embeddings + encoder.hidden_bias
        change += weight * (activate(hidden) - activate(hidden - inputs[tried, None] * embeddings[tried]))
    return change @ encoder.output


def _through_links(
    links: Links,
    items: Ints,
    weights: Floats,
    tried: Ints,
    listed: Ints,
    sum_weight: float,
    peak_weight: float,
) -> Floats:
    """What each tried rating adds [tried, listed] to the term that `kernels.add_links` computes."""
    reached = Histories(links.starts, links.targets, links.strengths, links.targets).rows(items)
    columns = np.full(len(links.starts), -1)
    columns[listed] = np.arange(len(listed))
    hits = np.flatnonzero(columns[reached.items] >= 0)
    source, column = reached.users[hits], columns[reached.items[hits]]
    evidence = (weights[source] * reached.strengths[hits]).astype(np.float64)
    sums, squares = (np.bincount(column, evidence**power, len(listed))[column] for power in (1, 2))

    def term(sums: Floats, squares: Floats) -> Floats:
        return np.asarray(sum_weight * sums.clip(0) ** 0.5 + peak_weight * squares.clip(0) ** 0.25)

    rows = np.full(len(items), len(tried))  # Ratings that are not tried land in a spare row.
    rows[tried] = np.arange(len(tried))
    lifts = np.zeros((len(tried) + 1, len(listed)), np.float32)
    lifts[rows[source], column] = term(sums, squares) - term(sums - evidence, squares - evidence**2)
    return lifts[:-1]
