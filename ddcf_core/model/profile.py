"""A profile: all that ranking needs to know of a user, in one blob, which is what the caches hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import orjson

from ddcf_core.arrays import Floats, Ints
from ddcf_core.model.encoders import Rated
from ddcf_core.records.interests import FIELDS, Bond, Interests

NO_CONTACTS = np.zeros((FIELDS, 0), np.uint32)


@dataclass(slots=True)
class Profile:
    """Its arrays are read-only views of its blob."""

    rated: Rated  # the user's interests among the model's items
    intents: list[tuple[int, float]]  # the top L channels, with weights that sum to one
    blended: Floats  # [d] Equation 10 is linear, so the embeddings are averaged before they meet v
    notes: dict[str, Floats]  # what each signal keeps of the user
    contacts: Ints  # the Contacts of items with events, and of items outside the model
    outside: Sequence[str]  # The ids of the last contacts, whose positions only a catalogue knows.
    seen: float | None  # The time of the latest interest; None if there is none.
    times: Floats | None  # Of each of their items, by position, if the profile can be updated.
    blob: bytes  # A line of JSON, padded to align the words that follow; the verdicts; the embeddings.

    @classmethod
    def packed(cls, words: Sequence[Any], verdicts: Any, embeddings: Any, *scalars: Any) -> Self:
        """`words` are flat buffers of four-byte numbers. `_over` names them, and the scalars, in order."""
        line = orjson.dumps(header := ([*accumulate(map(len, words), initial=0)], *scalars))
        line += b"       \n"[len(line) % 8 :]
        blob = b"".join([line, *words, verdicts, embeddings])
        assert len(blob) == len(line) + 4 * header[0][-1] + len(verdicts) + embeddings.nbytes
        return cls._over(blob, len(line), header)

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        """Raises ValueError for anything but a profile's blob."""
        start = blob.index(b"\n") + 1
        return cls._over(blob, start, orjson.loads(blob[:start]))

    @classmethod
    def _over(cls, blob: bytes, start: int, header: Sequence[Any]) -> Self:
        bounds, noted, norm, intents, outside, seen = header
        words = np.frombuffer(blob, np.float32, bounds[-1], start)
        times, contacts, items, strengths, ago, weights, blended, *notes = [
            words[first:last] for first, last in pairwise(bounds)
        ]
        verdicts = np.frombuffer(blob, np.int8, len(items), start + words.nbytes)
        weights = weights if len(weights) else strengths
        return cls(
            Rated(items.view(np.int32), strengths, ago.view(np.int32), verdicts, weights, norm),
            [*map(tuple, intents)],
            blended,
            dict(zip(noted, notes, strict=False)),
            contacts.view(np.uint32).reshape(FIELDS, -1) if len(contacts) else NO_CONTACTS,
            outside or (),
            seen,
            times.view(np.float64) if len(times) else None,
            blob,
        )

    @property
    def embeddings(self) -> Floats:
        """[L, d]"""
        count = len(self.intents)
        return np.frombuffer(self.blob[-count * self.blended.nbytes :], np.float32).reshape(count, -1)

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
