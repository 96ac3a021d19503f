"""The tables that follow from those of the networks."""

import numpy as np

from ddcf_core.arrays import Floats, Ints, unit
from ddcf_core.model.encoders import infer_intents
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories

SHRINKAGE = 5  # An item with this many ratings counts as half as similar as its vectors say.


def with_likeness(model: Model, vectors: Floats) -> Model:
    """√φ gives the Bhattacharyya similarity, and the vectors' cosine tells items of one channel apart."""
    direction = unit(vectors - vectors.mean(axis=0))
    likeness = np.hstack([np.sqrt(model.tables.phi / 3), direction * (2 / 3) ** 0.5])
    return model.with_tables(likeness=likeness * trust_in(model.tables.counts)[:, None])


def trust_in(counts: Floats) -> Floats:
    """The length of each item's likeness."""
    return counts / (counts + SHRINKAGE)


def with_gamma(model: Model, histories: Histories) -> Model:
    return model.with_tables(gamma=infer_intents(model, histories), fingerprints=histories.fingerprints())


def renumbered(model: Model, order: Ints) -> Model:
    """The same model, with its channel `order[k]` as channel k."""
    tables = model.tables
    intent = tables.intent._replace(
        output=tables.intent.output.take(order, axis=1), output_bias=tables.intent.output_bias[order]
    )
    likeness = np.hstack([tables.likeness[:, order], tables.likeness[:, len(order) :]])
    return model.with_tables(
        likeness=likeness,
        phi=tables.phi.take(order, axis=1),
        beta=tables.beta.take(order, axis=1),
        intent=intent,
    )
