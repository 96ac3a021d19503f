"""Which items hold which words, for steering by them."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from threading import Lock

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.records.items import Item
from ddcf_core.text.folding import fold
from ddcf_core.text.words import MOST_CHARACTERS, MOST_LABELS, STEM, WORD

ENTRY = np.dtype([("item", np.int32), ("word", np.uint32), ("weight", np.float32)], align=True)
IN_DESCRIPTION, AS_STEM = 0.75, 0.6  # What a word is worth there, beside the same word in a title.
MOST_WORDS = 20
FILLERS = frozenset({"a", "an", "and", "for", "in", "my", "of", "on", "or", "some", "the", "to", "with"})


class WordIndex:
    """Items are read at the first search after they change, so it costs nothing until it is used."""

    def __init__(self, items: Sequence[Item | None]) -> None:
        self._items, self._entries = items, np.zeros(0, ENTRY)
        self._unread: set[int] | None = None  # None for all
        self._read: dict[int, int] = {}  # Each item's texts as a hash, so that a new price costs nothing.
        self._reading = Lock()

    def changed(self, positions: Iterable[int]) -> None:
        if self._unread is not None:
            self._unread.update(positions)

    def coverage(self, text: str, size: int) -> Floats:
        """How much of the text each item holds. A rare word counts for more."""
        entries, coverage = self._up_to_date(), np.zeros(size, np.float32)
        words = [*dict.fromkeys(_words(text))]
        for word in ([word for word in words if word not in FILLERS] or words)[:MOST_WORDS]:
            held = np.zeros(len(self._items), np.float32)
            for key, worth in _forms(word):
                found = entries[entries["word"] == key]
                np.maximum.at(held, found["item"], found["weight"] * worth)
            # The root keeps one rare word from outweighing the others.
            coverage += held[:size] * math.sqrt(math.log(1 + size / (1 + np.count_nonzero(held))))
        return coverage

    def _up_to_date(self) -> np.ndarray:
        with self._reading:
            if self._unread is None:
                self._unread = set()
                self._unread.update(range(len(self._items)))
            # One by one, since `changed` must not wait for the lock.
            unread = [self._unread.pop() for _ in range(len(self._unread))]
            texts = ((at, _texts(self._items[at])) for at in unread)
            if changed := {at: own for at, own in texts if hash(own) != self._read.get(at)}:
                self._read.update((at, hash(own)) for at, own in changed.items())
                rows = ((at, *entry) for at, own in changed.items() for entry in _entries(*own).items())
                kept = self._entries[~np.isin(self._entries["item"], [*changed])]
                self._entries = np.concatenate([kept, np.fromiter(rows, ENTRY)])
            return self._entries


def _texts(item: Item | None) -> tuple[str, str]:
    """Its title with its labels, and its description."""
    if item is None or item.deleted:
        return "", ""
    labels = islice(chain(item.categories, _labels(item)), MOST_LABELS)
    return " ".join(text[:MOST_CHARACTERS] for text in (item.title, *labels)), item.description


def _entries(named: str, description: str) -> dict[int, float]:
    parts = (description, IN_DESCRIPTION), (named, 1.0)
    return {key: weight for text, weight in parts for word in _words(text) for key, _ in _forms(word)}


def _labels(item: Item) -> Iterator[str]:
    """The texts among its attributes, and the names of those that are true."""
    for name, value in item.attributes.items():
        if isinstance(value, list):
            yield from value
        elif isinstance(value, str) or value is True:
            yield value if isinstance(value, str) else name


def _words(text: str) -> list[str]:
    """An English plural counts as its singular."""
    words: list[str] = WORD.findall(fold(text))
    return [_singular(word) if word[-1] == "s" and len(word) > 3 else word for word in words]


def _singular(word: str) -> str:
    if word.endswith(("xes", "ches", "shes", "sses")):
        return word[:-2]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word if word.endswith("ss") else word[:-1]


def _forms(word: str) -> list[tuple[int, float]]:
    """The keys of the word and of its stem, with what each is worth."""
    whole = [(zlib.crc32(word.encode()), 1.0)]
    return [*whole, (zlib.crc32(f"{word[:STEM]}*".encode()), AS_STEM)] if len(word) >= STEM else whole
