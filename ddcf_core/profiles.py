"""Folding a history into a profile: all that ranking needs to know of a user, and what the cache holds."""

from collections.abc import Container, Iterable, Mapping, Sequence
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
    times: Floats | None  # Of all their items in order, if the profile can be updated.
    blob: bytes  # A line of JSON, padded to align what follows: the arrays, in words of four bytes.

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """Raises ValueError for anything but a profile's blob."""
        start = blob.index(b"\n") + 1
        return cls._over(blob, start, orjson.loads(blob[:start]))

    @classmethod
    def _packed(cls, arrays: Sequence[Any], *scalars: Any) -> Self:
        line = orjson.dumps(header := ([*accumulate(map(len, arrays))], *scalars))
        line += b"       \n"[len(line) % 8 :]
        return cls._over(b"".join([line, *arrays]), len(line), header)

    @classmethod
    def _over(cls, blob: bytes, start: int, header: Sequence[Any]) -> Self:
        ends, noted, norm, intents, outside, seen = header
        floats = np.frombuffer(blob, np.float32, ends[-1], start)
        whole, (a, b, c, d, e, f, g, h) = floats.view(np.int32), ends[:8]
        return cls(
            Rated(whole[b:c], floats[c:d], whole[d:e], whole[e:f], floats[f:g], norm),
            [*map(tuple, intents)],
            floats[g:h],
            {name: floats[ends[at] : ends[at + 1]] for name, at in noted.items()},
            np.ndarray((FIELDS, (b - a) // FIELDS), np.uint32, floats, 4 * a) if b > a else NO_CONTACTS,
            outside or (),
            seen,
            floats[:a].view(np.float64) if a else None,
            blob,
        )

    @property
    def embeddings(self) -> Floats:
        """[L, d], which end the blob."""
        return np.frombuffer(self.blob[-len(self.intents) * self.blended.nbytes :], np.float32).reshape(
            len(self.intents), -1
        )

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
        return type(self)(*own, contacts, (), self.seen, None, self.blob)

    def interests(self, user: int) -> Interests:
        """What it was folded from, but for the details of rated pairs, which nothing reads."""
        assert self.times is not None
        rated, met = self.rated, self.contacts[0].view(np.int32)
        items = np.sort(np.concatenate([rated.items, met]))
        items = items[items != np.append(items[1:], -1)]
        strengths, verdicts = np.zeros(len(items), np.float32), np.zeros(len(items), np.int8)
        own, contacts = items.searchsorted(rated.items), np.zeros((FIELDS, len(items)), np.uint32)
        strengths[own], verdicts[own] = rated.strengths, rated.verdicts
        contacts[0], contacts[1] = items, Bond.RATED
        contacts[:, items.searchsorted(met)] = self.contacts
        return Interests(np.full(len(items), user, np.int32), strengths, verdicts, self.times, contacts)


def fold_in(model: Model, histories: Sequence[History]) -> list[Profile]:
    """Profile any ratings and events, whether or not the model has seen their owners."""
    return fold_log(model, _log_of(model, histories)) if histories else []


def fold_log(
    model: Model, log: Log, earlier: Mapping[int, Profile] = {}, lasting: Container[int] = ()
) -> list[Profile]:
    """Profile the users of a log from `records.unpacking`.

    Of a user with an `earlier` profile, it need hold only the items that have changed since, each in full.
    Only the profile of a `lasting` user can serve as an earlier one, which takes more memory.
    """
    interests, outside = _interests(model, log), log.item_ids
    if earlier:
        numbers = {item: at for at, item in enumerate(outside, model.size)}
        parts = [profile.interests(user) for user, profile in earlier.items()]
        for part, profile in zip(parts, earlier.values(), strict=True):
            for at, item in enumerate(profile.outside, -len(profile.outside)):
                part.items[at] = numbers.setdefault(item, model.size + len(numbers))
        interests, outside = interests.over(parts), [*numbers]
    return profiles_with_contacts(model, interests, log.user_ids, outside, lasting)


def profiles_with_contacts(
    model: Model,
    interests: Interests,
    user_ids: Sequence[str | None],
    outside: Sequence[str] = (),
    lasting: Container[int] = (),
) -> list[Profile]:
    """The profiles of interests in the model's positions. Those after its last have the `outside` ids."""
    indexed = interests.histories(len(user_ids), len(model.item_ids))
    starts, latest, met, contacts = interests.by_user(len(user_ids), len(model.item_ids))
    details = []
    for user, (seen, own) in enumerate(zip(latest.tolist(), split_rows(contacts, met), strict=True)):
        times = interests.times[starts[user] : starts[user + 1]].view(np.float32) if user in lasting else b""
        named = []
        if outside and len(own) and (items := own[: len(own) // FIELDS])[-1] >= model.size:
            named = [outside[at - model.size] for at in items[items >= model.size].tolist()]
        details.append((times, own, named, seen if seen >= 0 else None))
    return profiles_of(model, indexed, _intents(model, indexed, user_ids), details)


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
    names = {name: at for at, name in enumerate(noted, 7)}  # The number of the array before each note.
    items, strengths, ago, verdicts, weighed = (column.data for column in (*histories.columns, weights))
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
    profiles = []
    for (i, j), u, mean, notes, norm, top, (times, contacts, outside, seen) in users:
        rated = items[i:j], strengths[i:j], ago[i:j], verdicts[i:j], weighed[i:j]
        arrays = times, contacts, *rated, mean, *notes, u
        profiles.append(Profile._packed(arrays, names, norm, [*top], outside, seen))
    return profiles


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
