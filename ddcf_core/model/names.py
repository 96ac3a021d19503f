"""Readable names for intents, such as "Western", "Horror & Sci-Fi, like Alien" or "Metal Sign"."""

import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from ddcf_core.model.tables import Model
from ddcf_core.records.items import Item

LEAST_SHARE, LEAST_LIFT = 0.2, 1.5  # Of the leaders, for a trait to count, and over the other intents'.
COMMON_WORD = 0.1  # A word in this share of the other intents' titles, such as "the", says nothing.
FITTING_SHARE = 0.4  # A name holds for so many of the leaders, the first among them,
MOST_SHARE = 0.7  # or for so many without it.
TELLING_SHARE = 0.9  # From here on a name needs no example, if no other intent has its traits.
LONGEST_PHRASE = 3  # words
LONGEST_PART = 40  # characters
MOST_LABELS = 50  # of one item
FILLERS = {"The", "And", "For", "With", "From", "Set", "Pack", "Small", "Large", "Design"}

Holders = dict[str, set[int]]  # The leaders that have each trait, by their places.


class Leader(NamedTuple):
    """All that a name is made from. A change of price or stock leaves it as it is."""

    id: str
    title: str
    labels: tuple[str, ...]

    @classmethod
    def of(cls, item: Item) -> Self:
        if item.hidden or item.deleted:
            return cls(item.id, "", item.categories[:MOST_LABELS])
        labels = [*item.categories]
        for name, value in item.attributes.items():
            if isinstance(value, str | list):
                texts = [value] if isinstance(value, str) else value[:MOST_LABELS]
                labels += [text if text[:3].isalpha() and text[2:] else f"{name} {text}" for text in texts]
            elif value is True and "stock" not in name.casefold():
                labels.append(name.replace("_", " "))
        return cls(item.id, item.title.strip(), tuple(labels[:MOST_LABELS]))

    def phrases(self) -> Iterator[str]:
        """The runs of words in the title, less any that begin or end with a number or a filler."""
        words = [word.strip(string.punctuation) for word in string.capwords(_spoken(self.title)).split()[:20]]
        ends = [at for at, word in enumerate(words) if word[3:] or (word[2:] and word.isalpha())]
        ends = [at for at in ends if words[at][0].isalpha() and words[at] not in FILLERS]
        return (" ".join(words[a : z + 1]) for a in ends for z in ends if 0 <= z - a < LONGEST_PHRASE)


def name_intents(model: Model, describe: Callable[[int], Item]) -> list[str]:
    """One distinct name for each intent. Only its leading items are read, by their positions."""
    return [*_names(tuple(tuple(Leader.of(describe(item)) for item in items) for items in model.leaders))]


@lru_cache(4)
def _names(intents: tuple[tuple[Leader, ...], ...]) -> list[str]:
    by_labels = _themes([[leader.labels for leader in leaders] for leaders in intents], wordy=False)
    by_words = _themes([[[*leader.phrases()] for leader in leaders] for leaders in intents], wordy=True)
    themes = [labels or words for labels, words in zip(by_labels, by_words, strict=True)]
    uses = Counter(trait for theme in themes for trait in theme)

    names = []
    for leaders, theme, labels in zip(intents, themes, by_labels, strict=True):
        label = " & ".join(_clipped(trait[0].upper() + trait[1:]) for trait in theme)
        held = _share(set().union(*(own for trait, own in theme.items() if uses[trait] == 1)), len(leaders))
        if held >= (TELLING_SHARE if labels else FITTING_SHARE):  # Words are examples themselves.
            names.append(label)
        else:
            example = _example(leaders, theme)
            names.append(f"{label}, like {example}" if label else f"Like {example}")
    return _distinct(names)


def _example(leaders: Sequence[Leader], theme: Holders) -> str:
    if titled := [place for place, leader in enumerate(leaders) if leader.title]:
        typical = max(titled, key=lambda place: sum(place in own for own in theme.values()))
        title = _clipped(_spoken(leaders[typical].title))
        return string.capwords(title) if title.isupper() and " " in title else title
    ids = " and ".join(_clipped(leader.id) for leader in leaders[:2])
    return f"items {ids}" if len(leaders) > 1 else f"item {ids}"


def _share(places: set[int], count: int) -> float:
    """The first leaders count most, as they are the ones that people see."""
    return sum(1 / (place + 5) for place in places) / sum(1 / (place + 5) for place in range(count))


def _themes(intents: Sequence[Sequence[Sequence[str]]], wordy: bool) -> list[Holders]:
    """From each leader's traits, the one or two that set each intent apart."""
    holders: list[Holders] = [defaultdict(set) for _ in intents]
    for own, leaders in zip(holders, intents, strict=True):
        for place, traits in enumerate(leaders):
            for trait in filter(str.strip, traits):
                own[trait].add(place)
    counts = Counter(trait for leaders in intents for traits in leaders for trait in set(traits))
    total, themes = sum(map(len, intents)), []
    for own, count in zip(holders, map(len, intents), strict=True):
        strengths = {}
        for trait, places in own.items():
            share, elsewhere = _share(places, count), (counts[trait] - len(places)) / max(total - count, 1)
            if wordy and (len(places) < 3 or elsewhere > COMMON_WORD):
                continue
            if share >= max(LEAST_SHARE, LEAST_LIFT * elsewhere):
                # Lift alone would favour rare traits. A phrase says more than a word of it.
                lift = share / (elsewhere + 0.05)
                strengths[trait] = share * math.log1p(lift) * (1 + 0.2 * wordy * trait.count(" "))
        ranked = sorted(strengths, key=lambda trait: (-strengths[trait], trait))
        themes.append(_theme({trait: own[trait] for trait in ranked}, count, wordy))
    return themes


def _theme(ranked: Holders, count: int, wordy: bool) -> Holders:
    """The strongest trait, with a second that adds to it, if together they hold for the leaders."""
    for first, own in ranked.items():
        # A subdivision, as "Heist" is of "Crime", would misname the rest of the items.
        if not wordy and _share(own, count) < TELLING_SHARE and any(own < more for more in ranked.values()):
            continue
        others = [other for other in ranked if _share(ranked[other] - own, count) >= 0.1]
        if wordy:
            others = [other for other in others if {*other.split()}.isdisjoint(first.split())]
        if 0 not in own:
            others = [other for other in others if 0 in ranked[other] and len(ranked[other]) > 1]
        theme = {trait: ranked[trait] for trait in [first, *others[:1]]}
        held = own.union(*theme.values())
        if _share(held, count) >= (FITTING_SHARE if 0 in held else MOST_SHARE):
            return theme
    return {}


def _spoken(title: str) -> str:
    """Turn a catalogue's "Matrix, The (1999)" into "The Matrix", and drop a long title's subtitle."""
    title = title.partition(" (")[0].strip() or title
    title = re.sub(r"^(.+), (The|An?)$", r"\2 \1", title)
    return title if len(title) <= LONGEST_PART else title.partition(": ")[0] or title


def _clipped(text: str) -> str:
    text = " ".join(text.split())
    if len(text) <= LONGEST_PART:
        return text
    return text[:LONGEST_PART].rsplit(" ", 1)[0].rstrip(",:;- ") + "…"


def _distinct(names: list[str]) -> list[str]:
    taken, result = set[str](), []
    for intent, name in enumerate(names):
        while name.casefold() in taken:
            name = f"{name} ({intent})"
        taken.add(name.casefold())
        result.append(name)
    return result
