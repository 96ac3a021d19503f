"""What each kind of event is worth: how well such events foretell the rest of their user's items."""

from collections.abc import Sequence
from functools import reduce
from operator import add, mul

import numpy as np
import scipy.optimize
import scipy.sparse

from ddcf_core.records.events import NO_INTEREST, RATING, Log
from ddcf_core.records.interests import LEAST_EVIDENCE, Kind, summed
from ddcf_core.records.items import Item
from training.config import Config
from training.dataset import Dataset
from training.logs import without_guests
from training.signals import neighbours

MOST_KINDS = 16  # The rarer ones count as an unknown kind does.
MOST_ITEMS = 3000
PULL = 50  # Pairs' worth of "all kinds count alike, and quantities not at all".


def weighed(log: Log, config: Config, catalogue: Sequence[Item] = ()) -> Dataset:
    """The log as a dataset, with its kinds' worth learned from it."""
    alike = Dataset.of(
        log, {kind: Kind(1) for kind in log.kinds if kind != RATING and kind not in NO_INTEREST}, catalogue
    )
    learned = learn(alike, config.seed) if config.learn_kinds and alike.kinds else None
    return Dataset.of(log, learned, catalogue) if learned else alike


def learn(dataset: Dataset, seed: int) -> dict[str, Kind] | None:
    """Regress some held-out items on the EASE scores that each kind, and its quantities, give alone."""
    log, held = summed(without_guests(dataset.log)), dataset.hold_out(False, seed)
    train, wanted = dataset.histories.where(~held), dataset.histories.where(held).likes
    users, size = np.flatnonzero(wanted.lengths), min(len(dataset.item_ids), MOST_ITEMS)
    counts = np.bincount(log.kind, minlength=len(log.kinds))
    ranked = [k for k in np.argsort(-counts, kind="stable") if log.kinds[k] in dataset.kinds and counts[k]]
    if not (len(users) and ranked):
        return None
    shown = dataset.matrix(train, np.ones_like(train.strengths))
    links = neighbours.ease(neighbours.gram(shown, size), 3 * neighbours.ridge_for(train))
    shown = shown[users][:, :size]
    # Between counting each user once and each item once, and only over what the user lacks.
    emphasis = (1 - shown.toarray()) * train.lengths[users, None].astype(np.float32) ** -0.5

    inputs, usuals = [], {}
    for kind in ranked[:MOST_KINDS]:
        rows = log.take((log.kind == kind) & (log.items < size))
        usual = usuals[log.kinds[kind]] = float(np.median(log.amounts[log.kind == kind]))
        for values in (np.ones(len(rows), np.float32), Kind.doublings(rows.amounts, usual)):
            matrix = scipy.sparse.csr_array((values, (rows.users, rows.items)), (len(train), size))
            inputs.append(matrix[users].multiply(shown).tocsr())
    scores = np.array([(matrix @ links * emphasis).ravel() for matrix in inputs], np.float32)
    targets = dataset.matrix(wanted, np.ones_like(wanted.strengths))[users][:, :size].toarray() * emphasis
    gram, moments = (scores @ scores.T).astype(float), scores @ targets.ravel()

    alike = np.tile([1.0, 0.0], len(usuals))
    common = moments @ alike / (alike @ gram @ alike + 1e-12)
    if common <= 0:
        return None
    ridge = PULL * gram.diagonal()[::2].sum() / sum(matrix.nnz for matrix in inputs[::2])
    root = np.linalg.cholesky(gram + ridge * np.eye(len(gram))).T
    fit = scipy.optimize.nnls(root, np.linalg.solve(root.T, moments + ridge * common * alike))[0]
    # Nine pairs in ten stay below the highest rating.
    evidence = reduce(add, map(mul, fit, inputs)).data
    fit /= max(np.quantile(evidence, 0.9), fit.max(), 1e-12) if len(evidence) else 1
    return {
        name: Kind(max(weight, LEAST_EVIDENCE), gain, usual)
        for (name, usual), (weight, gain) in zip(
            usuals.items(), fit.reshape(-1, 2).round(3).tolist(), strict=True
        )
    }
