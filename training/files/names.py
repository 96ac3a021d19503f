"""The column names that people use for each role."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache


def words(name: str) -> list[str]:
    """`userId`, `User ID`, `user_id` and `user_id:token` all give ["user", "id"]."""
    name = re.sub(r"\(.*\)|\[.*\]|:.*", "", name[:100])
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    plain = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", plain.casefold())


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    return "".join(words(name))


def joined(firsts: str, seconds: str) -> str:
    """Each pair of words, in both orders: `userid` and `iduser`."""
    return " ".join(f"{one}{other} {other}{one}" for one in firsts.split() for other in seconds.split())


@dataclass(frozen=True)
class Role:
    name: str
    tiers: tuple[frozenset[str], ...]  # A name in an earlier tier beats one in a later tier.

    @property
    def flag(self) -> str:
        return f"--{self.name}-column"

    def knows(self, name: str) -> bool:
        return any(key(name) in tier for tier in self.tiers)


def role(name: str, *tiers: str) -> Role:
    return Role(name, tuple(frozenset(tier.split()) for tier in tiers))


IDS = "id uuid guid key no nr num number code idx index ref"
PEOPLE = (
    "user customer cust reviewer member client visitor viewer reader listener player buyer shopper rater "
    "subscriber person student patron kunde kunden benutzer nutzer utilisateur usuario cliente"
)
THINGS = (
    "item product prod movie film book business article song track video game anime recipe course joke beer "
    "wine hotel restaurant place venue show app content listing artikel produkt produit producto"
)
WHOLES = "artist album brand"  # These are the item only in a file that names nothing finer.
ITEM_IDS = f"{joined(THINGS, IDS)} parentasin"
CODES = "sku skuid asin isbn stockcode"
SCORES = "rating ratings stars star score"

USER = role(
    "user",
    joined(PEOPLE, IDS),
    PEOPLE,
    f"{joined(PEOPLE, 'name email')} uid accountid account profileid",
)
ITEM = role(
    "item",
    ITEM_IDS,
    f"{CODES} {THINGS} iid",
    f"{joined(WHOLES, IDS)} {joined(THINGS, 'name title')} isbn13 ean gtin upc",
)
RATING = role(
    "rating",
    f"{SCORES} overall {joined(f'{THINGS} user my review star overall', SCORES)} ratingvalue bewertung",
    "rate grade vote liked like preference value weight plays playcount sterne puntuacion valoracion",
)
TIME = role(
    "time",
    "timestamp unixreviewtime unixtime unixtimestamp epoch ts timestampms tstamp ratedat reviewedat",
    "updatedat updated modifiedat dateupdated",
    f"{joined('rating rated review reviewed event', 'time date timestamp on')} time date datetime",
    "createdat created createdon dateadded when zeitstempel datum fecha",
)

ID = role("id", "itemid", ITEM_IDS, f"id {CODES}", f"{joined(WHOLES, IDS)} {THINGS}")
TITLE = role("title", "title titel titre titulo", f"name {joined(THINGS, 'name title')}", "primarytitle")
CATEGORIES = role(
    "categories",
    "categories genres",
    f"category genre kategorie categorie categoria {joined(THINGS, 'category categories genre genres')}",
    "maincategory categoryname tags",
)
HIDDEN = role("hidden", "hidden ishidden")

# Words that mark a column as none of the above, however well its cells fit.
UNRELATED = (
    "age amount average avg comment comments cost description helpful invoice line month notes order "
    "postcode price quantity qty row session summary text total transaction unnamed url useful "
    "year zip"
)


def is_id(name: str) -> bool:
    return bool(set(words(name)[-1:] + words(name)[:1]) & set(IDS.split())) or key(name).endswith("id")


def is_unrelated(name: str) -> bool:
    return key(name) in ("", "index", "indexlevel0", "ratingid", "reviewid") or bool(
        {*words(name)} & {*UNRELATED.split()}
    )
