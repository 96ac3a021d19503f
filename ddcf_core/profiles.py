"""Folding a history into a profile: all that ranking needs to know of a user, and what the cache holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise, repeat
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.encoders import Rated, embed, infer_intents
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History
from ddcf_core.records.events import RATING, Log, numbered
from ddcf_core.records.histories import Histories, row_norms, split_rows
from ddcf_core.records.interests import Bond, Contacts, Interests, interests_of, summed

Weights = Mapping[int, float]  # of intents

NO_CONTACTS = np.zeros((len(Contacts._fields), 0), np.uint32)


@dataclass(slots=True)
class Profile:
    rated: Rated  # the user's interests among the model's items
    intents: list[tuple[int, float]]  # the top L channels, with weights that sum to one
    embeddings: Floats  # [L, d]
    blended: Floats  # [d] Equation 10 is linear, so the embeddings are averaged before they meet v
    notes: dict[str, Floats]  # what each signal keeps of the user
    contacts: Ints  # the Contacts of items with events, and of items outside the model
    outside: Sequence[str] = ()  # The ids of the last contacts, whose positions only a catalogue knows.
    seen: float | None = 0.0  # The time of the latest interest; None if there is none.

    @property
    def items(self) -> Ints:
        return self.rated.items

    def placed(self, positions: Mapping[str, int]) -> Self:
        """With the outside items at their positions. Those that have none are left out."""
        if not self.outside:
            return self
        contacts, found = self.contacts.copy(), [positions.get(item, -1) for item in self.outside]
        contacts[0, -len(found) :] = np.array(found)
        if -1 in found:
            contacts = contacts[:, contacts[0] != np.iinfo(np.uint32).max]
        own = self.rated, self.intents, self.embeddings, self.blended, self.notes
        return type(self)(*own, contacts, (), self.seen)

    @property
    def nbytes(self) -> int:
        """Roughly the memory held, Python's own objects included."""
        return 2000 + sum(array.nbytes for array in self._arrays) + sum(60 + len(id) for id in self.outside)

    @property
    def _arrays(self) -> tuple[Floats | Ints, ...]:
        return *self.rated[:-1], self.embeddings, self.blended, self.contacts, *self.notes.values()

    def to_bytes(self) -> bytes:
        """A line of JSON, then the arrays."""
        sizes = [array.size for array in self._arrays]
        header = orjson.dumps([sizes, [*self.notes], self.rated.norm, self.intents, self.outside, self.seen])
        header += b" " * (-(len(header) + 1) % 4) + b"\n"  # Padded, so that the arrays are aligned.
        return header + b"".join(array.tobytes() for array in self._arrays)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """Raises ValueError for anything that `to_bytes` did not write."""
        end = blob.index(b"\n") + 1
        sizes, noted, norm, intents, outside, seen = orjson.loads(blob[:end])
        numbers = np.frombuffer(blob, np.float32, sum(sizes), end)
        items, strengths, ago, verdicts, weights, embeddings, blended, contacts, *notes = (
            numbers[first:last] for first, last in pairwise(accumulate(sizes, initial=0))
        )
        whole = np.int32
        rated = Rated(items.view(whole), strengths, ago.view(whole), verdicts.view(whole), weights, norm)
        top, named = [(channel, weight) for channel, weight in intents], dict(zip(noted, notes, strict=True))
        met = contacts.view(np.uint32).reshape(len(NO_CONTACTS), -1)
        return cls(rated, top, embeddings.reshape(len(top), -1), blended, named, met, outside, seen)


def fold_in(model: Model, histories: Sequence[History]) -> list[Profile]:
    """Profile any ratings and events, whether or not the model has seen their owners."""
    if not histories:
        return []
    interests, outside = _interests(model, histories)
    profiles = profiles_with_contacts(model, interests, [history.user_id for history in histories])
    for profile in profiles if outside else ():
        items = Contacts(*profile.contacts).items
        profile.outside = [outside[item - model.size] for item in items[items >= model.size].tolist()]
    return profiles


def profiles_with_contacts(
    model: Model, interests: Interests, user_ids: Sequence[str | None]
) -> list[Profile]:
    """The profiles of interests that are already in the model's positions."""
    indexed = interests.histories(len(user_ids), len(model.item_ids))
    profiles = profiles_of(model, indexed, _intents(model, indexed, user_ids))
    seen = np.full(len(user_ids), -np.inf)
    np.maximum.at(seen, interests.users, interests.times)
    for profile, time in zip(profiles, seen.tolist(), strict=True):
        profile.seen = time if time >= 0 else None
    items, bonds, *_ = interests.contacts
    if len(rows := np.flatnonzero((bonds != Bond.RATED) | (items >= len(model.item_ids)))):
        starts = np.searchsorted(interests.users[rows], np.arange(len(user_ids) + 1))
        for profile, own in zip(profiles, split_rows(rows, starts), strict=True):
            profile.contacts = interests.contacts.take(own, axis=1)
    return profiles


def profiles_of(model: Model, histories: Histories, gamma: Floats) -> list[Profile]:
    """The part of profiles that the networks and the signals make."""
    recencies = model.recencies(histories)
    columns = *histories.columns, histories.strengths * recencies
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
    parts = zip(users, intents, embeddings, blended, notes, strict=True)
    return [
        Profile(user, [*top], u.copy(), mean.copy(), own, NO_CONTACTS) for user, top, u, mean, own in parts
    ]


def intents_of(model: Model, history: History) -> list[tuple[int, float, list[str]]]:
    """γ in descending order: each channel, its weight, and the user's items behind it, strongest first."""
    indexed = _interests(model, [history])[0].histories(1, len(model.item_ids))
    if not len(indexed.items):
        return []
    gamma = _intents(model, indexed, [history.user_id])[0]
    phi = model.tables.phi[indexed.items]
    # An item stands behind its own channel, and behind any other that it largely belongs to.
    behind = (phi >= phi.max(axis=1, keepdims=True) / 2) * phi
    behind *= model.recencies(indexed)[:, None]

    def items_behind(channel: int) -> list[str]:
        order = np.argsort(-behind[:, channel], kind="stable")[: np.count_nonzero(behind[:, channel])]
        return [model.item_ids[item] for item in indexed.items[order].tolist()]

    return [(k, float(gamma[k]), items_behind(k)) for k in np.argsort(-gamma, kind="stable").tolist()]


def _interests(model: Model, histories: Sequence[History]) -> tuple[Interests, list[str]]:
    """In the model's positions. The items that it has none for come after those, and their ids with them."""
    activities = [history.activity for history in histories]

    def column(
        of_ratings: Iterable[Iterable[Any]], of_events: Iterable[Iterable[Any]], dtype: type
    ) -> NDArray[Any]:
        return np.fromiter(chain.from_iterable(chain(of_ratings, of_events)), dtype, len(ids))

    parts = [history.item_ids for history in histories] + [activity.item_ids for activity in activities]
    ids, lengths = list(chain.from_iterable(parts)), [len(part) for part in parts]
    users = np.repeat(np.tile(np.arange(len(histories), dtype=np.int32), 2), lengths)
    items = np.fromiter(map(model.positions.get, ids, repeat(-1)), np.int32, len(ids))
    unknown = np.flatnonzero(items < 0)
    outside, numbers = numbered([ids[row] for row in unknown.tolist()])
    items[unknown] = model.size + numbers

    amounts = column((h.values for h in histories), (a.quantities for a in activities), np.float32)
    now = model.scoring.clock.now + 1  # Ratings without times are later than all that the model has seen.
    times = (repeat(now, len(h.values)) if h.times is None else h.times for h in histories)
    lasts = column(times, (a.lasts for a in activities), float)
    kinds, kind, days, firsts = [RATING], np.zeros(len(ids), np.int32), np.ones(len(ids), np.int32), lasts
    if events := sum(lengths[len(histories) :]):
        names, numbers = numbered([name for activity in activities for name in activity.kinds])
        kinds, kind[-events:], firsts = [RATING, *names], numbers + 1, lasts.copy()
        days[-events:] = [count for activity in activities for count in activity.days]
        firsts[-events:] = [time for activity in activities for time in activity.firsts]
    log = summed(Log((), (), kinds, users, items, kind, amounts, days, firsts, lasts))
    return interests_of(log, model.scale, model.scoring.kinds, model.scoring.clock.now), outside


def _intents(model: Model, indexed: Histories, user_ids: Sequence[str | None]) -> Floats:
    """γ from the table while a user's history is what the model learned from, and afresh otherwise."""
    rows = np.array([model.user_index.get(user_id or "", -1) for user_id in user_ids])
    gamma: Floats = model.tables.gamma[rows]
    changed = np.flatnonzero((rows < 0) | (model.tables.fingerprints[rows] != indexed.fingerprints()))
    if len(changed):
        gamma[changed] = infer_intents(model, indexed.rows(changed))
    return gamma
