"""A synthetic film site with planted intents, for the demo and for tests. Every title is invented."""

import csv
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from ddcf_core.arrays import Floats, Ints
from ddcf_core.ratings import Ratings

# An intent is a theme with two tastes. A title joins a taste's opening to one of the theme's endings.
THEMES = {
    "Science Fiction": (
        "Andromeda, Kepler Station, the Orion Gate, Titan Colony, the Ninth Planet, Nebula Six, the Red Moon",
        {
            "Space Opera": "Battle for, Armada of, Raiders of, Escape from",
            "First Contact": "Signal from, Voices of, Visitors from, The Silence of",
        },
    ),
    "Romance": (
        "in Lisbon, in Verona, by the Seine, in Kyoto, on Lake Como, in Seville, at the Flower Market",
        {
            "Romantic Comedy": "Blind Date, Two Weddings, Accidentally Engaged, Wrong Valentine",
            "Melodrama": "A Last Kiss, Love Letters, Our Lost Summer, Farewell",
        },
    ),
    "Horror": (
        "Crowmoor Asylum, Hollow Creek, the Old Crypt, Gallows Farm, Cellar Thirteen, Wormwood Chapel",
        {
            "Ghost Story": "The Haunting of, Whispers in, The Ghost of, Shadows over",
            "Monsters": "The Beast of, Fangs of, It Crawled from, Zombies of",
        },
    ),
    "Western": (
        "Coyote Gulch, Dry Fork, Rattlesnake Pass, Buzzard Mesa, Cactus Flats, Sagebrush Ranch",
        {
            "Gunfighters": "Showdown at, Six Bullets for, The Sheriff of, Outlaws of",
            "Pioneers": "Wagons to, The Long Trail to, Homestead at, Cattle Drive to",
        },
    ),
    "Crime": (
        "the Grand Casino, Pier Nine, the Diamond Exchange, the Midnight Ferry, Banker's Row, Hotel Mirage",
        {
            "Whodunit": "Murder at, An Alibi for, The Witness from, Poison at",
            "Heist": "Robbing, The Vault under, Getaway from, Five Thieves at",
        },
    ),
    "Animation": (
        "Pip the Penguin, Benny Badger, Luna the Llama, Otto Otter, Captain Hamster, Millie Moose",
        {
            "Bedtime": "Bedtime for, A Lullaby for, Sweet Dreams for, Stargazing with",
            "Slapstick": "Look Out for, Hooray for, Nobody Stops, Here Comes",
        },
    ),
    "Documentary": (
        "the Coral Reef, the Arctic, the Rainforest, the Savanna, the Deep Sea, the High Andes",
        {
            "Wildlife": "Hunters of, Secret Life of, Born in, Giants of",
            "Expedition": "Mapping, Alone across, A Year in, Surviving",
        },
    ),
    "Fantasy": (
        "Eldermere, the Elven Isles, Dragonspire, the Frost Realm, Thornwick, the Amber Kingdom",
        {
            "Sword and Sorcery": "The Sword of, Warlocks of, The Siege of, The Last Knight of",
            "Fairy Tale": "The Princess of, Three Wishes for, The Little Witch of, The Unicorn of",
        },
    ),
}
START, END = 1_672_531_200, 1_735_689_600  # The years 2023 and 2024.
STRAY_SHARE = 0.04  # Of a user's ratings, those outside their intents.


@dataclass(frozen=True)
class Sample:
    """Ratings and their catalogue, with the truth that was planted. Rows follow `ratings`' vocabularies."""

    ratings: Ratings
    items: list[tuple[str, str, tuple[str, ...]]]  # id, title, categories
    themes: list[str]  # the name of each intent
    item_intents: Ints  # [items]
    item_tastes: Ints  # [items]: 0 or 1, within the item's intent
    user_intents: Floats  # [users, intents]: each row sums to one
    user_tastes: Ints  # [users, intents]: the taste that the user prefers in each intent

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Write `ratings.csv` and `items.csv`, and return their paths."""
        ratings = self.ratings
        rows = zip(
            np.array(ratings.user_ids)[ratings.users],
            np.array(ratings.item_ids)[ratings.items],
            ratings.values.astype(int),
            ratings.times.astype(int),
            strict=True,
        )
        items = [(item, title, "|".join(categories)) for item, title, categories in self.items]
        tables: dict[str, list[tuple[object, ...]]] = {
            "ratings.csv": [("user_id", "item_id", "rating", "timestamp"), *rows],
            "items.csv": [("item_id", "title", "categories"), *items],
        }
        return write_tables(folder, tables)


def write_tables(folder: Path, tables: dict[str, list[tuple[object, ...]]]) -> tuple[Path, Path]:
    """Write a log and its items as CSV files of these names, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)
    log, items = tables
    return folder / log, folder / items


def generate(
    users: int = 600, items: int = 320, intents: int = len(THEMES), ratings_per_user: int = 30, seed: int = 0
) -> Sample:
    """Each user watches one to three of the first `intents` themes, and likes one taste in each.

    The intent decides what gets rated and the taste decides how well. Ids count from "1".
    """
    rng = np.random.default_rng(seed)
    themes = list(THEMES)[:intents]
    item_tastes, item_intents = np.divmod(np.arange(items) % (2 * intents), intents)
    titles = {(theme, taste): invent(theme, taste, items, rng) for theme in themes for taste in (0, 1)}
    catalogue = [
        (str(index + 1), *titles[themes[intent], taste].pop(0))
        for index, (intent, taste) in enumerate(zip(item_intents, item_tastes, strict=True))
    ]
    fame = rng.lognormal(0, 0.6, items)
    quality = rng.normal(0, 0.3, items)

    user_intents = np.zeros((users, intents))
    user_tastes = rng.integers(0, 2, (users, intents))
    rated = []
    for user in range(users):
        own = rng.permutation(intents)[: rng.choice([1, 2, 3], p=[0.15, 0.5, 0.35])]
        user_intents[user, own] = rng.dirichlet(np.full(len(own), 4.0))
        interest = user_intents[user, item_intents] + STRAY_SHARE / intents
        odds = interest * fame * np.where(user_tastes[user, item_intents] == item_tastes, 1.5, 1)
        # Leave part of the user's themes unseen, so that there is something to recommend.
        most = max(1, int(0.6 * len(own) * items / intents))
        count = np.clip(round(ratings_per_user * rng.lognormal(0, 0.3)), 1, most)
        rated.append(rng.choice(items, count, replace=False, p=odds / odds.sum()))

    rows = np.repeat(np.arange(users, dtype=np.int32), [len(history) for history in rated])
    columns = np.concatenate(rated).astype(np.int32)
    to_taste = user_tastes[rows, item_intents[columns]] == item_tastes[columns]
    stars = rng.normal(np.where(to_taste, 4.4, 2.5) + quality[columns], 0.6)
    ratings = Ratings(
        user_ids=[str(user + 1) for user in range(users)],
        item_ids=[item for item, _, _ in catalogue],
        users=rows,
        items=columns,
        values=stars.round().clip(1, 5).astype(np.float32),
        times=rng.integers(START, END, len(rows)).astype(np.float64),
    )
    return Sample(ratings, catalogue, themes, item_intents, item_tastes, user_intents, user_tastes)


def invent(theme: str, taste: int, count: int, rng: np.random.Generator) -> list[tuple[str, tuple[str, ...]]]:
    """Distinct titles with their categories. Sequels follow once the words run out."""
    endings, tastes = THEMES[theme]
    name, openings = list(tastes.items())[taste]
    titles = rng.permutation(
        [" ".join(words) for words in product(openings.split(", "), endings.split(", "))]
    )
    parts = (divmod(index, len(titles)) for index in range(count))
    return [
        (f"{titles[at]}, Part {part + 1}" if part else str(titles[at]), (theme, name)) for part, at in parts
    ]
