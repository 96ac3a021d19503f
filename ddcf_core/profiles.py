"""Folding a history into a profile: all that ranking needs to know of a user, and what the cache holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, repeat
from typing import Any, Self

import numpy as np
import orjson

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.encoders import Rated, embed_rows, infer_intents
from ddcf_core.model.tables import Model
from ddcf_core.ratings import History
from ddcf_core.records.events import Log
from ddcf_core.records.histories import Histories, row_norms, split_rows
from ddcf_core.records.interests import Bond, Contacts, Interests, interests_of, summed
from ddcf_core.records.unpacking import log_of

Weights = Mapping[int, float]  # of intents

FIELDS = len(Contacts._fields)
NO_CONTACTS = np.zeros((FIELDS, 0), np.uint32)


@dataclass(slots=True)
class Profile:
    """Its arrays are read-only views of one blob."""

    rated: Rated  # the user's interests among the model's items
    intents: list[tuple[int, float]]  # the top L channels, with weights that sum to one
    blended: Floats  # [d] Equation 10 is linear, so the embeddings are averaged before they meet v
    notes: dict[str, Floats]  # what each signal keeps of the user
    contacts: Ints  # the Contacts of items with events, and of items outside the model
    outside: Sequence[str]  # The ids of the last contacts, whose positions only a catalogue knows.
    seen: float | None  # The time of the latest interest; None if there is none.
    blob: bytes  # A line of JSON, padded to align what follows: the arrays, in words of four bytes.

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """Raises ValueError for anything but a profile's blob."""
        start = blob.index(b"\n") + 1
        return cls._over(blob, start, *orjson.loads(blob[:start]))

    @classmethod
    def _packed(cls, arrays: Sequence[Any], *header: Any) -> Self:
        header = [*accumulate(map(len, arrays))], *header
        line = orjson.dumps(header)
        line += b"       \n"[len(line) % 8 :]
        return cls._over(b"".join([line, *arrays]), len(line), *header)

    @classmethod
    def _over(
        cls,
        blob: bytes,
        start: int,
        ends: list[int],
        noted: Iterable[str],
        norm: float,
        intents: Iterable[Any],
        outside: Sequence[str],
        seen: float | None,
    ) -> Self:
        floats = np.frombuffer(blob, np.float32, ends[-1], start)
        whole = floats.view(np.int32)
        _, a, b, c, d, e, f, g, h = ends[:9]
        rated = Rated(whole[a:b], floats[b:c], whole[c:d], whole[d:e], floats[e:f], norm)
        contacts = floats[g:h].view(np.uint32).reshape(FIELDS, -1) if h > g else NO_CONTACTS
        notes = {name: floats[i:j] for name, (i, j) in zip(noted, pairwise(ends[8:]), strict=True)}
        return cls(rated, [*map(tuple, intents)], floats[f:g], notes, contacts, outside or (), seen, blob)

    def _rarely_read(self) -> tuple[Floats, Floats]:
        """The first two arrays, which are not worth the memory of a view."""
        start = self.blob.index(b"\n") + 1
        middle, end = orjson.loads(self.blob[:start])[0][:2]
        floats = np.frombuffer(self.blob, np.float32, end, start)
        return floats[:middle], floats[middle:]

    @property
    def embeddings(self) -> Floats:
        """[L, d]"""
        return self._rarely_read()[1].reshape(len(self.intents), -1)

    @property
    def items(self) -> Ints:
        return self.rated.items

    @property
    def nbytes(self) -> int:
        """Roughly the memory held, Python's own objects included."""
        return 2000 + len(self.blob) + 60 * len(self.outside)

    def placed(self, positions: Mapping[str, int]) -> Self:
        """With the outside items at their positions. Those that have none are left out."""
        if not self.outside:
            return self
        contacts, found = self.contacts.copy(), [positions.get(item, -1) for item in self.outside]
        contacts[0, -len(found) :] = np.array(found)
        if -1 in found:
            contacts = contacts[:, contacts[0] != np.iinfo(np.uint32).max]
        own = self.rated, self.intents, self.blended, self.notes
        return type(self)(*own, contacts, (), self.seen, self.blob)

    def interests(self, user: int) -> Interests:
        """What it was folded from, but for the details of rated pairs, which nothing reads."""
        rated, times = self.rated, self._rarely_read()[0].view(np.float64)
        items = np.sort(np.concatenate([rated.items, self.contacts[0].view(np.int32)]))
        items = items[items != np.append(items[1:], -1)]
        strengths, verdicts = np.zeros(len(items), np.float32), np.zeros(len(items), np.int8)
        own, contacts = items.searchsorted(rated.items), np.zeros((FIELDS, len(items)), np.uint32)
        strengths[own], verdicts[own], contacts[0], contacts[1] = (
            rated.strengths,
            rated.verdicts,
            items,
            Bond.RATED,
        )
        contacts[:, items.searchsorted(self.contacts[0].view(np.int32))] = self.contacts
        return Interests(np.full(len(items), user, np.int32), strengths, verdicts, times, contacts)


def fold_in(model: Model, histories: Sequence[History]) -> list[Profile]:
    """Profile any ratings and events, whether or not the model has seen their owners."""
    return fold_log(model, _log_of(model, histories)) if histories else []


def fold_log(model: Model, log: Log, earlier: Mapping[int, Profile] | None = None) -> list[Profile]:
    """Profile the users of a log from `records.unpacking`.

    Of a user with an `earlier` profile, it need hold only the items that have changed since, each in full.
    """
    interests, outside = _interests(model, log), log.item_ids
    if earlier:
        numbers = {item: at for at, item in enumerate(outside, model.size)}
        parts = [profile.interests(user) for user, profile in earlier.items()]
        for part, profile in zip(parts, earlier.values(), strict=True):
            for at, item in enumerate(profile.outside, -len(profile.outside)):
                part.items[at] = numbers.setdefault(item, model.size + len(numbers))
        interests, outside = interests.over(parts), [*numbers]
    return profiles_with_contacts(model, interests, log.user_ids, outside)


def profiles_with_contacts(
    model: Model, interests: Interests, user_ids: Sequence[str | None], outside: Sequence[str] = ()
) -> list[Profile]:
    """The profiles of interests in the model's positions. Those after its last have the `outside` ids."""
    indexed, users = interests.histories(len(user_ids), len(model.item_ids)), np.arange(len(user_ids) + 1)
    starts = interests.users.searchsorted(users.astype(np.int32))
    seen = np.maximum.reduceat(np.append(interests.times, -1), starts[:-1]).tolist()
    times = split_rows(interests.times.view(np.float32), 2 * starts)
    seen = [time if len(own) and time >= 0 else None for time, own in zip(seen, times, strict=True)]

    items, bonds = interests.contacts[:2]
    rows = ((bonds != Bond.RATED) | (items >= len(model.item_ids))).nonzero()[0]
    contacts = interests.contacts if len(rows) == len(items) else interests.contacts[:, rows]
    bounds = [*pairwise(rows.searchsorted(starts).tolist())]
    met = [contacts[:, first:last].ravel() if last > first else b"" for first, last in bounds]
    named: list[Any] = [()] * len(met)
    if outside:
        owned = (contacts[0, first:last] for first, last in bounds)
        named = [[outside[at] for at in (own[own >= model.size] - model.size).tolist()] for own in owned]
    return profiles_of(
        model, indexed, _intents(model, indexed, user_ids), zip(times, met, named, seen, strict=True)
    )


def profiles_of(
    model: Model, histories: Histories, gamma: Floats, details: Iterable[tuple[Any, ...]] | None = None
) -> list[Profile]:
    """What the networks and the signals make. `details` has each one's times, contacts, outside and seen."""
    recencies = model.recencies(histories)
    weights, norms = histories.strengths * recencies, row_norms(recencies, histories.starts)
    channels = (-gamma).argsort(axis=1, kind="stable")[:, : model.scoring.top_channels]
    shares = gamma[np.arange(len(gamma))[:, None], channels]
    shares /= shares.sum(axis=1, keepdims=True)
    embeddings = embed_rows(
        model, histories.starts, histories.items, weights, norms, channels.astype(np.int32).ravel()
    )
    embeddings = embeddings.reshape(*channels.shape, -1)
    blended = (shares[:, None] @ embeddings)[:, 0]

    noted = {signal.name: each for signal in model.signals if (each := signal.note(model, histories))}
    names, columns = dict.fromkeys(noted, 0), [column.data for column in (*histories.columns, weights)]
    users = zip(
        pairwise(histories.starts.tolist()),
        embeddings.reshape(len(gamma), -1),
        blended,
        zip(*noted.values(), strict=True) if noted else repeat(()),
        norms.tolist(),
        map(zip, channels.tolist(), shares.tolist()),
        details or repeat((b"", b"", (), 0.0)),
        strict=False,
    )
    return [
        Profile._packed(
            [times, u, *[column[first:last] for column in columns], mean, contacts, *notes],
            names,
            norm,
            [*top],
            outside,
            seen,
        )
        for (first, last), u, mean, notes, norm, top, (times, contacts, outside, seen) in users
    ]


def intents_of(model: Model, history: History) -> list[tuple[int, float, list[str]]]:
    """γ in descending order: each channel, its weight, and the user's items behind it, strongest first."""
    indexed = _interests(model, _log_of(model, [history])).histories(1, len(model.item_ids))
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


def _log_of(model: Model, histories: Sequence[History]) -> Log:
    """Ratings without times are later than all that the model has seen."""
    return log_of(histories, model.positions, model.scoring.clock.now + 1)


def _interests(model: Model, log: Log) -> Interests:
    return interests_of(summed(log), model.scale, model.scoring.kinds, model.scoring.clock.now)


def _intents(model: Model, indexed: Histories, user_ids: Sequence[str | None]) -> Floats:
    """γ from the table while a user's history is what the model learned from, and afresh otherwise."""
    rows = np.array([model.user_index.get(user_id or "", -1) for user_id in user_ids])
    gamma: Floats = model.tables.gamma[rows]
    changed = ((rows < 0) | (model.tables.fingerprints[rows] != indexed.fingerprints())).nonzero()[0]
    if len(changed):
        gamma[changed] = infer_intents(model, indexed if len(changed) == len(rows) else indexed.rows(changed))
    return gamma
