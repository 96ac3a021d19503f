"""Whether a new model may take the place of the one that is serving."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ddcf_core.arrays import Floats, Mask, pair_keys
from ddcf_core.artifact import non_finite
from ddcf_core.db import Store
from ddcf_core.model.tables import Model
from ddcf_core.records.events import Log
from ddcf_core.records.items import Item
from training.evaluation.rivals import duel, fits, seen_until

LEAST_TO_JUDGE = 200  # validation users
LEAST_IN_USE = 0.15  # of the channels, and more than one and a half
LEAST_OF_POPULARITY = 0.85

SURE = 2.5  # standard errors
LEAST_CASES = 50  # visits, or users
LEAST_OF_ACTIVE = 0.8  # The trial has not had the newest tenth of the log, which the active model mostly has.
LEAST_FIT = 0.6  # Real arrivals fit at 0.7 or so.
LEAST_ARRIVAL = 0.05  # Of the log. Less does a model little harm.
PERSONAL = 1.1  # Times popularity's NDCG: below it, a model cannot tell what suits whom.


class Ruling(NamedTuple):
    objection: str | None = None
    comparison: dict[str, float] | None = None  # The visits of the duel, and each side's NDCG@10.


def ruling(
    model: Model, trial: Model | None, active: Model | None, log: Log, items: Sequence[Item], store: Store
) -> Ruling:
    """With nothing else to serve, any finite model will do."""
    if broken := non_finite(model):
        return Ruling(f"{broken[0]} holds numbers that are not finite; try a lower learning_rate")
    if active is None:
        return Ruling()
    compared = _compared(duel(log, items, trial, active)) if trial else Ruling()
    objection = _bad_data(active, log, store) or compared.objection or _bad_by_itself(model, active)
    return compared._replace(objection=objection)


def _compared(gains: Floats) -> Ruling:
    if (visits := gains.shape[1]) < LEAST_CASES:
        return Ruling()
    ours, theirs = gains.mean(axis=1).tolist()
    objection = (
        f"it is clearly worse than the active model on {visits:,} visits that neither has seen: "
        f"NDCG@10 {ours:.4f} against {theirs:.4f}"
    )
    worse = _surely_below(gains[0] - LEAST_OF_ACTIVE * gains[1], 0)
    return Ruling(objection if worse else None, {"visits": visits, "candidate": ours, "active": theirs})


def _bad_data(active: Model, log: Log, store: Store) -> str | None:
    """A duel misses mixed-up item ids that have no times, or lie in the very visits that judge it."""
    scores = active.manifest.metrics.get("validation", {}).get("ndcg@10")
    if not scores or scores["ddcf"] < PERSONAL * scores["popularity"]:
        return None
    for name, remedy, rows in _arrivals(active, log, store):
        if len(found := fits(log, rows, active)) >= LEAST_CASES and _surely_below(found, LEAST_FIT):
            return (
                f"the item ids in {name} look mixed up: they suit their users hardly better than chance "
                f"({found.mean():.2f}, where chance is 0.50); {remedy}"
            )
    return None


def _arrivals(active: Model, log: Log, store: Store) -> Iterator[tuple[str, str, Mask]]:
    """Each large part of the log that is new to the active model: a name, a remedy, and some rows."""
    least = LEAST_ARRIVAL * len(log)
    for record, pairs in store.import_samples(active.manifest.news, least):
        users = np.array([bisect_left(log.user_ids, user) for user, _ in pairs], int)
        items = np.array([bisect_left(log.item_ids, item) for _, item in pairs], int)
        rows = np.isin(pair_keys(log.users, log.items), pair_keys(users, items))
        yield f"the import of {record}", "`ddcf undo-import` takes back the last import", rows
    if np.count_nonzero(rows := log.firsts > seen_until(active)) >= least:
        yield "what came after the active model", "check what is being sent", rows


def _surely_below(values: Floats, limit: float) -> bool:
    return bool(values.mean() + SURE * values.std() / len(values) ** 0.5 < limit)


def _bad_by_itself(model: Model, active: Model) -> str | None:
    metrics = model.manifest.metrics
    if metrics["validation"]["users"] < LEAST_TO_JUDGE:
        return None
    in_use, scores = metrics["channels_in_use"], metrics["validation"]["ndcg@10"]
    # Where everyone rates the same items, every model has one intent, and retraining must still work.
    if _collapsed(model) and not _collapsed(active):
        return f"its channels collapsed: {in_use:.1f} of {model.channels} are in use"
    ours, popular = scores["ddcf"], scores["popularity"]
    if ours < LEAST_OF_POPULARITY * popular:
        return f"it trails popularity on validation: NDCG@10 {ours:.4f} against {popular:.4f}"
    return None


def _collapsed(model: Model) -> bool:
    in_use: float = model.manifest.metrics["channels_in_use"]
    return model.channels > 1 and in_use < max(LEAST_IN_USE * model.channels, 1.5)
