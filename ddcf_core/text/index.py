"""Which items hold which words, for steering by them."""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from ddcf_core.arrays import Floats
from ddcf_core.lists.columns import Block, Column, Heading
from ddcf_core.records.items import Item
from ddcf_core.text.folding import fold
from ddcf_core.text.words import MOST_CHARACTERS, MOST_LABELS, STEM, WORD

NAMED, DESCRIBED = (("words", "named"), int), (("words", "described"), int)  # headings
IN_DESCRIPTION, AS_STEM = 0.75, 0.6  # What a word is worth there, beside the same word in a title.
MOST_WORDS = 20
FILLERS = frozenset({"a", "an", "and", "for", "in", "my", "of", "on", "or", "some", "the", "to", "with"})
MOST_REMEMBERED, LONGEST_REMEMBERED = 50_000, 20  # pieces of text between spaces; characters


def columns_of(items: Sequence[tuple[int, Item]]) -> dict[Heading, Column]:
    """A block's rows by the words of their titles and labels, and by those of their descriptions."""
    named = [(row, _named(item)) for row, item in items]
    described = [(row, item.description[:MOST_CHARACTERS]) for row, item in items if item.description]
    return {heading: _column(texts) for heading, texts in ((NAMED, named), (DESCRIBED, described)) if texts}


def coverage(text: str, blocks: Sequence[Block], size: int) -> Floats:
    """How much of the text each item holds. A rare word counts for more."""
    covered, words = np.zeros(size, np.float32), [*dict.fromkeys(_words(text))]
    for word in ([word for word in words if word not in FILLERS] or words)[:MOST_WORDS]:
        held, key = np.zeros(size, np.float32), _key(word)
        bounds = np.array([key >> 32 << 32, key, key + 1, key | 0xFFFFFFFF], np.int64)
        for block in blocks:
            runs = []
            for heading, weight in (DESCRIBED, IN_DESCRIPTION), (NAMED, 1.0):
                if (column := block.columns.get(heading)) is not None:
                    kin, first, last, end = column.starts[column.keys.searchsorted(bounds)].tolist()
                    runs += [(weight * AS_STEM, column.rows[kin:end]), (weight, column.rows[first:last])]
            for worth, rows in sorted(runs, key=lambda run: run[0]):  # The best is written last.
                if len(rows):
                    held[block.positions.take(rows)] = worth
        # The root keeps one rare word from outweighing the others.
        held *= math.sqrt(math.log(1 + size / (1 + np.count_nonzero(held > 0))))
        covered += held
    return covered


class _Keys(dict[str, bytes]):
    """The keys of the words in a piece of text. Most pieces have come before, and folding is slow."""

    def __missing__(self, piece: str) -> bytes:
        keys = b"".join(_key(word).to_bytes(8, "little") for word in _words(piece))
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        if len(piece) <= LONGEST_REMEMBERED:
            self[piece] = keys
        return keys


_keys_in = _Keys().__getitem__


def _column(texts: Sequence[tuple[int, str]]) -> Column:
    keys = [b"".join(map(_keys_in, text.split())) for _, text in texts]
    rows = np.repeat([row for row, _ in texts], np.fromiter(map(len, keys), int) // 8)
    return Column.of(rows, np.frombuffer(b"".join(keys), "<i8"))


def _named(item: Item) -> str:
    """Its title and categories, the texts among its attributes, and the names of those that are true."""
    texts = [item.title, *item.categories]
    for name, value in item.attributes.items():
        if isinstance(value, str):
            texts.append(value)
        elif value is True:
            texts.append(name)
        elif isinstance(value, list):
            texts += value
    if len(texts) > MOST_LABELS or len(whole := " ".join(texts)) > MOST_CHARACTERS:
        return " ".join(text[:MOST_CHARACTERS] for text in texts[: 1 + MOST_LABELS])
    return whole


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


def _key(word: str) -> int:
    """Its stem's checksum, then its own, so that the words of one stem sort together."""
    return zlib.crc32(word[:STEM].encode()) >> 1 << 32 | zlib.crc32(word.encode()) >> 1
