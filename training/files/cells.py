"""Cells as values. Each function of one cell raises ValueError with the cause."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.arrays import Mask
from ddcf_core.records.limits import MAX_TITLE
from ddcf_core.records.scale import LARGEST_RATING
from ddcf_core.records.spreadsheet import NO_ID, NUMBER, TRUTH, read_number, unescape


class Reader(NamedTuple):
    read: Callable[[str], object]
    type: pa.DataType = pa.string()
    quick: Callable[[pa.Array], pa.Array] | None = None  # Gives null for the cells that it leaves to `read`.
    gaps: Collection[str] = ()  # These count as empty.


def mask(truths: pa.Array) -> Mask:
    flags: Mask = truths.fill_null(False).to_numpy(zero_copy_only=False)
    return flags


def matching(pattern: str, cells: pa.Array) -> pa.Array:
    """Null in place of the other cells."""
    return pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)


def shown(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}…")


def is_number(cell: str) -> bool:
    return len(cell) < 100 and NUMBER.fullmatch(cell) is not None


def read_amount(cell: str, limit: float = LARGEST_RATING, mark: str | None = None) -> float:
    """A rating or a quantity. Unless `mark` says otherwise, 1.250 is a decimal and 1,250 is unclear."""
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", cell)  # As accountants write a minus.
    mark = mark or (None if "," in text else ".")
    try:
        value = float(TRUTH[cell.lower()]) if cell.lower() in TRUTH else read_number(text, mark)
    except ValueError as error:
        raise ValueError(f"{shown(cell)} {error}" if cell else "the cell is empty") from None
    if abs(value) > limit:
        raise ValueError(f"{shown(cell)} is too large for a rating or a quantity")
    return value


def checked(text: str, longest: int = MAX_TITLE) -> str:
    if len(text) > longest:
        raise ValueError(f"{shown(text)} is longer than the limit of {longest:,} characters")
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise ValueError(f"{shown(text)} holds a NUL or a broken character")
    return text


def read_text(cell: str) -> str:
    return checked(unescape(cell))


TEXT = Reader(read_text, gaps=NO_ID)


def read_flag(cell: str) -> bool:
    truth = (TRUTH | {"1": True, "0": False, "": False}).get(cell.lower())
    if truth is None:
        raise ValueError(f"{shown(cell)} is neither true nor false")
    return truth


def reads(read: Callable[[str], object], cell: str) -> bool:
    try:
        read(cell)
    except ValueError:
        return False
    return True


def is_amount(cell: str) -> bool:
    return reads(read_amount, cell)


def is_stars(cell: str) -> bool:
    return is_amount(cell) and abs(read_amount(cell)) <= 10


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether at least half of the cells pass, so that a few bad rows don't change what a column is."""
    return bool(cells) and 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)
