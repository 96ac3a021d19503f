"""One cell's text as a value. Each reader raises ValueError with the cause."""

import re
from collections.abc import Callable, Sequence

from ddcf_core.limits import MAX_ID, MAX_TITLE
from ddcf_core.scale import LARGEST_RATING
from ddcf_core.spreadsheet import unescape
from training.files.rows import Rounded

NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def shown(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}…")


def is_number(cell: str) -> bool:
    return len(cell) < 100 and NUMBER.fullmatch(cell.strip()) is not None


def read_number(cell: str) -> float:
    text = cell.strip()
    if not is_number(text):
        raise ValueError(f"{shown(text)} is not a number" if text else "the cell is empty")
    if THOUSANDS.fullmatch(text):
        raise ValueError(f"{shown(text)} may be a decimal or thousands; use a point, or no sign")
    return float(text.replace(",", ".").replace("−", "-"))


def read_rating(cell: str) -> float:
    truth = TRUTH.get(cell.strip().lower())
    value = read_number(cell) if truth is None else float(truth)
    if abs(value) >= LARGEST_RATING:
        raise ValueError(f"{shown(cell)} is too large for a rating")
    return value


def checked(text: str, longest: int = MAX_TITLE) -> str:
    if len(text) > longest:
        raise ValueError(f"{shown(text)} is longer than the limit of {longest:,} characters")
    if UNSTORABLE.search(text):
        raise ValueError(f"{shown(text)} holds a NUL or a broken character")
    return text


def read_text(cell: str) -> str:
    return checked(unescape(cell.strip()))


def read_id(cell: str) -> str:
    if isinstance(cell, Rounded):
        raise ValueError(f"{cell} was stored as a number too long to keep its digits; store ids as text")
    if not cell.strip():
        raise ValueError("the cell is empty")
    return checked(unescape(cell.strip()), MAX_ID)


def read_flag(cell: str) -> bool:
    truth = (TRUTH | {"1": True, "0": False, "": False}).get(cell.strip().lower())
    if truth is None:
        raise ValueError(f"{shown(cell)} is neither true nor false")
    return truth


def reads(read: Callable[[str], object], cell: str) -> bool:
    try:
        read(cell)
    except ValueError:
        return False
    return True


def is_stars(cell: str) -> bool:
    return reads(read_rating, cell) and abs(read_rating(cell)) <= 10


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether at least half of the cells pass, so that a few bad rows don't change what a column is."""
    return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)


def repeats(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells)
