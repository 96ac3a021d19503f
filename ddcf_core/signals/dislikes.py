"""What is most like an item that a user has just turned down gives way."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.kernels import top
from ddcf_core.model.tables import Model
from ddcf_core.records.histories import Histories, Verdict
from ddcf_core.records.scale import LOW_SHARE, liking
from ddcf_core.scores.index import SMALL
from ddcf_core.scores.parts import Boost, Part
from ddcf_core.signals.base import Batch, Signal, Term
from ddcf_core.sparse import join_rows

NEAREST = 12
HALF_LIFE = 20  # Later interests, after which a rejection counts half.
MOST_REJECTIONS = 10
NOTHING = np.zeros(0, np.float32)


class Dislikes(Signal):
    """Its weight is fixed, because people expect to see an effect, and a fit finds none.

    Holding every old low rating against its neighbours costs 3 to 11% of NDCG@10. So this keeps to
    rejections, and to a low rating that is the user's very latest.
    """

    name = "dislikes"
    terms: ClassVar = {"dislikes": Term(5.0, fitted="never")}

    def note(self, model: Model, histories: Histories) -> Sequence[Floats]:
        """Pairs of an item and how far it gives way."""
        notes = [NOTHING] * len(histories)
        if not len(rows := (histories.verdicts <= Verdict.LOW).nonzero()[0]):
            return notes
        ago, users = histories.ago[rows], histories.starts.searchsorted(rows, "right") - 1
        last = rows + 1 == histories.starts[users + 1]
        alone = (rows == histories.starts[users]) & (last | (histories.ago.take(rows + 1, mode="clip") > 0))
        force = (1 - liking(histories.strengths[rows]) / LOW_SHARE) * np.exp2(-ago / HALF_LIFE)
        counted = (alone | (histories.verdicts[rows] == Verdict.REJECTED)) & (force > 0.05)
        for user in dict.fromkeys(users[counted].tolist()):
            own = np.flatnonzero(counted & (users == user))[:MOST_REJECTIONS]
            nearest = _nearest(model, histories.items[rows[own]].tolist(), histories.items_of(user))
            forces = force[own].repeat([*map(len, nearest)])
            notes[user] = np.column_stack([np.concatenate(nearest), forces]).astype(np.float32).ravel()
        return notes

    def parts(self, batch: Batch, weights: Floats) -> Iterator[Part]:
        starts, pairs = join_rows(batch.notes(self.name))
        if len(pairs):
            users = np.repeat(np.arange(len(weights)), np.diff(starts) // 2)
            yield Boost(users, pairs[::2].astype(np.int32), -weights[users, 0] * pairs[1::2])


def _nearest(model: Model, rejected: list[int], own: Ints) -> list[Ints]:
    """For each, besides the user's own items. In a large catalogue, only its own intent is searched."""
    channels, others = model.scene.channels, np.full(model.size, True)
    alike, others[own] = channels.alike(np.array([channels.direction([item]) for item in rejected])), False
    if model.size <= SMALL:
        return [top(row, others, NEAREST) for row in alike.of_all()]
    kin = (channels.members[channels.intents[item]][:SMALL] for item in rejected)
    return [items[top(alike.of(row, items), others[items], NEAREST)] for row, items in enumerate(kin)]
