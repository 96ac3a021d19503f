"""A cursor names the items that earlier pages held, so it holds while trends, histories and models move."""

import base64
import zlib
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Ints, is_among
from ddcf_core.errors import InputError

MOST_NAMED = 10_000  # As many as fit in a URL. Past them, a cursor only counts.
MAX_CURSOR = 60_000  # characters


def keys_of(item_ids: Iterable[str]) -> Ints:
    """Short names for items, the same in every worker and under every model."""
    return np.fromiter((zlib.crc32(item_id.encode()) for item_id in item_ids), "<u4")


class Cursor(NamedTuple):
    named: Ints
    counted: int

    @classmethod
    def read(cls, text: str) -> Self:
        try:
            numbers = np.frombuffer(base64.urlsafe_b64decode(text + "=="), "<u4")
            check, counted = numbers[:2]
            if check == zlib.crc32(numbers[1:].tobytes()):
                return cls(numbers[2:], int(counted))
        except ValueError:
            pass
        raise InputError("The cursor cannot be read. Send the `next` of the page before, exactly as it came.")

    def find(self, keys: Ints) -> Ints:
        """The positions of the named items, among the catalogue's keys."""
        endings = np.zeros(1 << 16, bool)  # A sieve, which spares most keys the search.
        endings[self.named.astype(np.uint16)] = True
        likely = np.flatnonzero(endings.take(keys.astype(np.uint16)))
        return likely.compress(is_among(keys[likely], np.sort(self.named)))

    def after(self, passed: Ints) -> str:
        """The next cursor, from the keys of all the other items up to the page's end."""
        room = MOST_NAMED - len(self.named)
        body = (
            max(len(passed) - room, 0).to_bytes(4, "little") + self.named.tobytes() + passed[:room].tobytes()
        )
        return base64.urlsafe_b64encode(zlib.crc32(body).to_bytes(4, "little") + body).rstrip(b"=").decode()


FIRST_PAGE = Cursor(keys_of(()), 0)
