"""The column names that people use for each role, written as `key` gives them."""

import re
import unicodedata
from enum import StrEnum, auto
from functools import lru_cache


class Role(StrEnum):
    USER = auto()
    ITEM = auto()
    RATING = auto()
    TIME = auto()
    KIND = auto()
    QUANTITY = auto()
    ORDER = auto()
    STATUS = auto()
    EVENT = auto()
    ID = auto()
    TITLE = auto()
    CATEGORIES = auto()
    HIDDEN = auto()
    DESCRIPTION = auto()
    CREATED = auto()

    @property
    def flag(self) -> str:
        return f"--{self}-column"


def words(name: str) -> list[str]:
    """`userId`, `User ID`, `user_id` and `user_id:token` all give ["user", "id"]."""
    name = re.sub(r"\(.*\)|\[.*\]|:.*|^(items|ecommerce|properties)[._]", "", name[:100])
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    plain = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", plain.casefold())


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    return "".join(words(name))


@lru_cache(maxsize=4096)
def roles_of(name: str) -> dict[Role, int]:
    """The roles that a name may stand for, each with the name's rank."""
    ranks = ((role, rank, names) for role in Role for rank, names in enumerate(SPELLINGS[role]))
    return {role: rank for role, rank, names in reversed([*ranks]) if f" {key(name)} " in f" {names} "}


def joined(firsts: str, seconds: str) -> str:
    """Each pair of words, in both orders: `userid` and `iduser`."""
    return " ".join(f"{one}{other} {other}{one}" for one in firsts.split() for other in seconds.split())


IDS = "id uuid guid key no nr num number nummer code idx index ref"
PEOPLE = (
    "user customer cust reviewer member client visitor viewer reader listener player buyer shopper rater "
    "subscriber person student patron kunde kunden benutzer nutzer utilisateur usuario cliente"
)
THINGS = (
    "item product prod movie film book business article song track video game anime recipe course joke beer "
    "wine hotel restaurant place venue show app content listing artikel produkt produit producto"
)
WHOLES = "artist album brand"  # These are the item only in a file that names nothing finer.
ORDERS = "order invoice transaction basket receipt purchase bill bestell bestellung rechnung commande pedido"
DOINGS = f"{ORDERS} rating rated review reviewed event ordered purchased sale view viewed play played"
ITEM_IDS = f"{joined(THINGS, IDS)} parentasin"
CODES = "sku skuid asin isbn stockcode"
NAMES = joined(THINGS, "name title")
GENRES = f"category genre kategorie categorie categoria {joined(THINGS, 'category categories genre genres')}"
SCORES = "rating ratings stars star score"
VAGUE = "value weight label review"  # Ratings, but not beside a kind, a quantity or an order.
COOKIES = "userpseudoid anonymousid cookieid"  # These stand in where the user is not signed in.
AMOUNTS = {  # Quantities whose name tells the kind.
    "purchase": "purchase purchases purchased bought purchasecount",
    "play": "plays playcount hours hoursplayed playtime playtimeforever minutesplayed listens listencount",
    "view": "views viewcount pageviews",
    "click": "clicks clickcount",
}

SPELLINGS = {  # By rank: an earlier one beats a later one.
    Role.USER: (
        joined(PEOPLE, IDS),
        PEOPLE,
        f"{joined(PEOPLE, 'name email')} uid accountid account profileid",
        f"{COOKIES} email emailaddress billingemail",
        "sessionid",
    ),
    Role.ITEM: (
        ITEM_IDS,
        f"{CODES} {THINGS} iid itemsku productsku",
        f"{joined(WHOLES, IDS)} {NAMES} isbn13 ean gtin upc",
        "itemdescription productdescription lineitems",
    ),
    Role.RATING: (
        f"{SCORES} overall {joined(f'{THINGS} user my review star overall', SCORES)} ratingvalue bewertung",
        "rate grade vote liked like preference feedback sterne puntuacion valoracion",
        VAGUE,
    ),
    Role.TIME: (
        "timestamp unixreviewtime unixtime unixtimestamp epoch ts timestampms tstamp ratedat reviewedat",
        f"{joined(DOINGS, 'timestamp')} updatedat updated modifiedat dateupdated",
        joined(DOINGS, "time date datetime on at datum"),
        "time date datetime",
        "createdat created createdon datecreated dateadded when zeitstempel datum fecha sentat occurredat",
    ),
    Role.KIND: (
        f"kind {joined('event action interaction behavior behaviour activity feedback', 'type kind name')}",
        "event action interaction behavior behaviour activity feedback",
    ),
    Role.QUANTITY: (
        f"quantity qty {joined('quantity qty', 'item product order ordered purchased sold')} menge anzahl",
        f"{' '.join(AMOUNTS.values())} count units pieces quantite cantidad",
    ),
    Role.ORDER: ("orderid", joined(ORDERS, "id"), joined(ORDERS, IDS), "order invoice transaction"),
    Role.STATUS: ("financialstatus", "orderstatus", "status"),
    Role.EVENT: ("eventid",),
    Role.ID: ("itemid", ITEM_IDS, f"id {CODES}", f"{joined(WHOLES, IDS)} {THINGS}"),
    Role.TITLE: ("title titel titre titulo", f"name {NAMES}", "primarytitle bezeichnung"),
    Role.CATEGORIES: ("categories genres", GENRES, "maincategory categoryname categoryl1", "tags", "class"),
    Role.HIDDEN: ("hidden ishidden",),
    Role.DESCRIPTION: (
        "description",
        f"{joined(THINGS, 'description')} beschreibung",
        "overview",
        "synopsis",
    ),
    Role.CREATED: ("createdat", "creationtimestamp created createdon datecreated dateadded"),
}

# Words that mark a column as having no role, however well its cells fit.
UNRELATED = (
    "age amount author authors average avg brand color colour comment comments cost "
    "description helpful image invoice line material month notes order phone postcode price registered "
    "release row session signup size summary text total transaction unnamed url useful vendor year zip"
)


def is_id(name: str) -> bool:
    return bool(set(words(name)[-1:] + words(name)[:1]) & set(IDS.split())) or key(name).endswith("id")


def is_unrelated(name: str) -> bool:
    return key(name) in ("", "index", "indexlevel0", "ratingid", "reviewid") or bool(
        {*words(name)} & {*UNRELATED.split()}
    )
