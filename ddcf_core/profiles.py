"""Folding ratings into a profile: all that ranking needs to know of a user, and what the cache holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, pairwise, repeat
from typing import Self

import numpy as np
import orjson

from ddcf_core.arrays import Floats, Ints
from ddcf_core.histories import Histories, row_norms, split_rows
from ddcf_core.model.encoders import Rated, embed, infer_intents
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History

Weights = Mapping[int, float]  # of intents


@dataclass(frozen=True, slots=True)
class Profile:
    rated: Rated
    intents: list[tuple[int, float]]  # the top L channels, with weights that sum to one
    embeddings: Floats  # [L, d]
    blended: Floats  # [d] Equation 10 is linear, so the embeddings are averaged before they meet v
    notes: dict[str, Floats]  # what each signal keeps of the user
    outside: Sequence[str] = ()  # rated items that the model lacks

    @property
    def items(self) -> Ints:
        return self.rated.items

    @property
    def nbytes(self) -> int:
        """Roughly the memory held, Python's own objects included."""
        return 2000 + sum(array.nbytes for array in self._arrays) + sum(60 + len(id) for id in self.outside)

    @property
    def _arrays(self) -> tuple[Floats | Ints, ...]:
        return *self.rated[:-1], self.embeddings, self.blended, *self.notes.values()

    def to_bytes(self) -> bytes:
        """A line of JSON, then the arrays."""
        sizes = [array.size for array in self._arrays]
        header = orjson.dumps([sizes, [*self.notes], self.rated.norm, self.intents, self.outside])
        header += b" " * (-(len(header) + 1) % 4) + b"\n"  # Padded, so that the arrays are aligned.
        return header + b"".join(array.tobytes() for array in self._arrays)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """Raises ValueError for anything that `to_bytes` did not write."""
        end = blob.index(b"\n") + 1
        sizes, noted, norm, intents, outside = orjson.loads(blob[:end])
        numbers = np.frombuffer(blob, np.float32, sum(sizes), end)
        items, strengths, ago, weights, embeddings, blended, *notes = (
            numbers[first:last] for first, last in pairwise(accumulate(sizes, initial=0))
        )
        rated = Rated(items.view(np.int32), strengths, ago.view(np.int32), weights, norm)
        top, named = [(channel, weight) for channel, weight in intents], dict(zip(noted, notes, strict=True))
        return cls(rated, top, embeddings.reshape(len(top), -1), blended, named, outside)


def fold_in(model: Model, histories: Sequence[History]) -> list[Profile]:
    """Profile any lists of ratings, whether or not the model has seen their owners."""
    if not histories:
        return []
    indexed, outside = _index(model, histories)
    return profiles_of(model, indexed, _intents(model, indexed, histories), outside)


def profiles_of(
    model: Model, histories: Histories, gamma: Floats, outside: Sequence[Sequence[str]] | None = None
) -> list[Profile]:
    """The profiles of histories that are already in the model's indices."""
    recencies = model.recencies(histories)
    columns = histories.items, histories.strengths, histories.ago, histories.strengths * recencies
    rows = zip(*(split_rows(column, histories.starts) for column in columns), strict=True)
    # Copies, or each cached profile would keep its whole batch in memory.
    users = [
        Rated._make([*(column.copy() for column in row), norm])
        for row, norm in zip(rows, row_norms(recencies, histories.starts).tolist(), strict=True)
    ]
    noted = {signal.name: each for signal in model.signals if (each := signal.note(model, histories))}
    notes = [{name: each[user].copy() for name, each in noted.items()} for user in range(len(users))]

    channels = np.argsort(-gamma, axis=1, kind="stable")[:, : model.scoring.top_channels]
    shares = np.take_along_axis(gamma, channels, axis=1)
    shares /= shares.sum(axis=1, keepdims=True)
    repeated = [user for user in users for _ in range(channels.shape[1])]
    embeddings = embed(model, repeated, channels.ravel().tolist()).reshape(*channels.shape, -1)
    blended = np.einsum("ul,uld->ud", shares, embeddings)
    intents = map(zip, channels.tolist(), shares.tolist())
    parts = zip(users, intents, embeddings, blended, notes, outside or repeat(()), strict=False)
    return [Profile(user, [*top], u.copy(), mean.copy(), own, ids) for user, top, u, mean, own, ids in parts]


def intents_of(model: Model, history: History) -> list[tuple[int, float, list[str]]]:
    """γ in descending order: each channel, its weight, and the rated items behind it, strongest first."""
    indexed, _ = _index(model, [history])
    if not len(indexed.items):
        return []
    gamma = _intents(model, indexed, [history])[0]
    phi = model.tables.phi[indexed.items]
    # An item stands behind its own channel, and behind any other that it largely belongs to.
    behind = (phi >= phi.max(axis=1, keepdims=True) / 2) * phi
    behind *= model.recencies(indexed)[:, None]

    def items_behind(channel: int) -> list[str]:
        order = np.argsort(-behind[:, channel], kind="stable")[: np.count_nonzero(behind[:, channel])]
        return [model.item_ids[item] for item in indexed.items[order].tolist()]

    return [(k, float(gamma[k]), items_behind(k)) for k in np.argsort(-gamma, kind="stable").tolist()]


def _index(model: Model, histories: Sequence[History]) -> tuple[Histories, list[list[str]]]:
    """Split the ratings into those of the model's items, and the ids of the rest."""
    lengths = [len(history.item_ids) for history in histories]
    ids = list(chain.from_iterable(history.item_ids for history in histories))
    items = np.fromiter(map(model.item_index.get, ids, repeat(-1)), np.int32, len(ids))
    users = np.repeat(np.arange(len(histories), dtype=np.int32), lengths)
    values = np.fromiter(chain.from_iterable(history.values for history in histories), np.float32, len(ids))
    times = np.zeros(len(ids))
    if model.timed:
        moments = (repeat(0, len(h.values)) if h.times is None else h.times for h in histories)
        times = np.fromiter(chain.from_iterable(moments), float, len(ids))
    known = items >= 0
    outside: list[list[str]] = [[] for _ in histories]
    if not known.all():
        for user, item_id in zip(users[~known].tolist(), compress(ids, (~known).tolist()), strict=True):
            outside[user].append(item_id)
    strengths = model.scale.strength(values[known])
    return Histories.of(len(histories), users[known], items[known], strengths, times[known]), outside


def _intents(model: Model, indexed: Histories, histories: Sequence[History]) -> Floats:
    """γ from the table while a user's ratings are those that the model learned from, and afresh otherwise."""
    rows = np.array([model.user_index.get(history.user_id or "", -1) for history in histories])
    gamma: Floats = model.tables.gamma[rows]
    changed = np.flatnonzero((rows < 0) | (model.tables.fingerprints[rows] != indexed.fingerprints()))
    if len(changed):
        gamma[changed] = infer_intents(model, indexed.rows(changed))
    return gamma
