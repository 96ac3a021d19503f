"""Items as weighted words (tf-idf). A "word" is also a stem, a pair, a category or an attribute's value."""

import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple, Self

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.records.items import Attribute, Item
from ddcf_core.sparse import row_norms, starts_of

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, so each character is a word.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30fa\u3400-\u9fff\U00020000-\U0003ffff"
INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs.
WORD = re.compile(f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]+|[{INDIC}]+)+")
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
STEM = 5  # letters
MOST_CHARACTERS = 500  # The start of a long text says what it is about.
MOST_LABELS = 50
LONGEST_LABEL = 50  # characters. A longer attribute is read as part of the description.
LABEL, DESCRIPTION = 1.5, 0.5  # How much each counts, beside a word of the title.
MOST_WORDS = 2**16


def words_in(text: str) -> list[str]:
    """Its words, their stems and their pairs, without case or accents."""
    text = text.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text))).lower()
    words = WORD.findall(text)
    stems = [word[:STEM] + "*" for word in words if len(word) >= STEM]
    decades = [word[:3] + "*" for word in words if len(word) == 4 and word.isdigit()]
    return [*words, *stems, *decades, *map(" ".join, pairwise(words))]


class Wording(NamedTuple):
    """All that is read of an item."""

    title: str
    labels: tuple[str, ...]  # categories and attributes
    description: str

    @classmethod
    def of(cls, item: Item) -> Self:
        attributes = sorted(item.attributes.items())
        passages = {name: v for name, v in attributes if isinstance(v, str) and len(v) > LONGEST_LABEL}
        labels = chain(item.categories, *(_labels(*pair) for pair in attributes if pair[0] not in passages))
        description = " ".join(text[:MOST_CHARACTERS] for text in (item.description, *passages.values()))
        return cls(
            item.title[:MOST_CHARACTERS],
            tuple(label[:MOST_CHARACTERS] for label in islice(labels, MOST_LABELS)),
            description.strip()[:MOST_CHARACTERS],
        )

    @property
    def prose(self) -> str:
        return ". ".join(filter(None, [self.title, ", ".join(self.labels), self.description]))

    @property
    def checksum(self) -> int:
        """Zero for no text."""
        return _key("\n".join([self.title, *self.labels, self.description]).rstrip())

    def words(self) -> dict[int, float]:
        """Each word's key, with how much it counts."""
        labels = ["#" + label.casefold() for label in self.labels]
        parts = (words_in(self.description), DESCRIPTION), (words_in(self.title), 1.0), (labels, LABEL)
        return {_key(word): weight for words, weight in parts for word in words}


class Bags(NamedTuple):
    """Sparse rows, one for each text."""

    starts: Ints
    words: Ints  # keys, or places in a vocabulary
    weights: Floats

    @classmethod
    def of(cls, wordings: Iterable[Wording]) -> Self:
        lengths: list[int] = []

        def entries() -> Iterator[tuple[int, float]]:
            for words in map(Wording.words, wordings):
                lengths.append(len(words))
                yield from words.items()

        table = np.fromiter(entries(), [("word", np.uint32), ("weight", np.float32)])
        return cls(starts_of(lengths), table["word"], table["weight"])

    def vocabulary(self) -> tuple[Ints, Floats]:
        """The keys of the commonest words, sorted, and the rarity (idf) of each."""
        keys, counts = np.unique(self.words, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_WORDS])
        return keys[kept], np.log(len(self.starts) / counts[kept]).astype(np.float32)

    def weighed(self, keys: Ints, rarities: Floats) -> Self:
        """In a vocabulary's places. Other words are left out, but count towards the length of one."""
        places = keys.searchsorted(self.words).clip(max=len(keys) - 1)
        known = keys[places] == self.words
        weights = self.weights * np.where(known, rarities[places], rarities.max())
        weights /= np.repeat(row_norms(weights, self.starts), np.diff(self.starts))
        kept = np.flatnonzero(known)
        return type(self)(kept.searchsorted(self.starts), places[kept].astype(np.int32), weights[kept])


def _labels(name: str, value: Attribute) -> Iterator[str]:
    """A number counts by its size alone, so that most changes of price or stock change nothing."""
    if isinstance(value, list):
        yield from (f"{name}: {each}" for each in value)
    elif isinstance(value, bool | str):
        yield f"{name}: {value}"
    elif 1800 <= value <= 2100 and "year" in name.casefold():
        yield f"{name}: {int(value) // 5 * 5}"
    elif value > 0:
        yield f"{name}: about {2 ** math.floor(math.log2(value))}"


def _key(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
