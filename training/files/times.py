"""Time columns. The whole column settles how its cells are read, so day and month are never guessed."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.records.spreadsheet import NO_VALUE, read_number
from ddcf_core.records.times import DAY, from_iso, horizon, not_ahead, parse_time, seconds
from training.files.cells import Reader, is_number, matching, mostly, reads, shown

Parser = Callable[[str], float]

DATES = (  # Any punctuation counts as a space.
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%d %b %Y", "%d %b %y"),
    *("%b %d %Y", "%d %B %Y", "%B %d %Y", "%a %d %b %Y", "%a %b %d %Y", "%A %B %d %Y", "%A %d %B %Y"),
)
CLOCK = re.compile(
    r"[ T](\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s?([AP]M)?\s?(?:UTC|GMT)?(Z|[+-]\d\d(?::?\d\d)?)?"
    r"(?: \(.*\))?$",  # JavaScript adds the zone's name.
    re.IGNORECASE,
)
MONTH = r"\b(jan|ene|f[eé][bv]|m[aä][riy]|a[pbv]r|ju[nli]|a[ugo][goû]|sep|o[ck]t|nov|d[eéi][cz])\w{0,7}\W+"
DATE_LIKE = re.compile(  # Also what we cannot read, so that it is not passed over.
    rf"(\w+\W+)?(\d\d?[./-]\d\d?[./-]|\d\d?\w*\W+{MONTH}|{MONTH}\d\d?\w*\W+)(19|20)\d\d\b.*"
    r"|\d{4}-\d\d-\d\d[ T].*",
    re.I,
)
SERIAL_EPOCH, SERIAL_DAYS = 25_569, (32_874, 54_789)  # A spreadsheet's numbers for 1970, 1990 and 2050.


def from_number(text: str) -> float:
    if re.fullmatch(r"(19|20)\d\d|\d[.,]?\d{0,5}E\+\d+", text):  # A year alone, or rounded by a spreadsheet.
        raise ValueError(text)
    return parse_time(text.replace(",", "."))


def from_serial(text: str) -> float:
    days = read_number(text)
    return round((days - SERIAL_EPOCH) * DAY) if days < 2 * SERIAL_DAYS[1] else from_number(text)


def from_format(pattern: str, text: str) -> float:
    try:
        return seconds(datetime.strptime(text, pattern))
    except re.error as error:
        raise ValueError(pattern) from error


@lru_cache(maxsize=20_000)
def midnight(pattern: str, date: str) -> float:
    start = from_format(*(re.sub(r"[\s,./-]+", " ", text).strip() for text in (pattern, date)))
    return not_ahead(start) if "%y" in pattern else start  # So 31/01/24 is not in 2031.


def from_calendar(pattern: str, text: str) -> float:
    clock = CLOCK.search(text[:200])
    if clock is None:
        return midnight(pattern, text)
    hours, rest, half, zone = clock.groups("")
    hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
    return midnight(pattern, text[: clock.start()]) + from_iso(f"1970-01-01T{hour:02}{rest}{zone}")


def first_of(*parsers: Parser) -> Parser:
    """Reads a cell as epoch seconds, or as NaN where it is a gap."""
    latest = horizon()

    def read(cell: str) -> float:
        for parse in parsers:
            try:
                if 0 <= (moment := parse(cell)) <= latest:
                    return moment
            except ValueError:
                continue
        if cell.lower() in NO_VALUE or cell.startswith("0000-00-00"):
            return math.nan
        raise ValueError(
            f"{shown(cell)} is not a time from 1970 to tomorrow, written like the column's others"
        )

    return read


def at_once(cells: pa.Array) -> pa.Array:
    """The usual forms: epoch seconds or finer units, and ISO 8601."""
    numbers = matching(r"^(\d{9,10}|1\d{12}(\d{3}){0,2})(\.\d+)?$", cells).cast(pa.float64())
    times = numbers.to_numpy(zero_copy_only=False)
    times = times / np.select([times < 1e10, times < 1e13, times < 1e16], [1, 1e3, 1e6], 1e9)
    for zone in (None, "UTC") if numbers.null_count else ():
        with suppress(pa.ArrowInvalid):
            moments = pc.replace_substring_regex(
                matching(r"^\d{4}-\d\d-", cells), r" (UTC|([+-]\d+))$", r"\2"
            )
            moments = moments.cast(pa.timestamp("ns", zone)).cast(pa.int64())
            times = np.fmax(times, np.round(moments.to_numpy(zero_copy_only=False) / 1000) / 1e6)
            break
    return pa.array(times, mask=~((times >= 0) & (times <= horizon())))


def parsers_for(cells: Sequence[str]) -> list[Parser]:
    """Every way to read a column that starts with these cells."""
    numbers = [read_number(cell) for cell in cells if reads(read_number, cell)]
    if mostly(is_number, cells) and all(SERIAL_DAYS[0] <= number <= SERIAL_DAYS[1] for number in numbers):
        return [first_of(from_serial, from_number)]
    calendars = [partial(from_calendar, pattern) for pattern in DATES]
    spelt = [cell for cell in cells if not reads(from_number, cell) and len(cell) < 100]
    spelt = [cell for cell in spelt if any(reads(calendar, cell) for calendar in calendars)]
    fitting = [calendar for calendar in calendars if all(reads(calendar, cell) for cell in spelt)]
    return (
        [first_of(calendar, from_number) for calendar in fitting]
        if spelt
        else [first_of(from_number, calendars[0])]
    )


def dated(cells: Iterable[str]) -> list[str]:
    return [cell for cell in dict.fromkeys(cells) if not reads(first_of(), cell)]


def looks_like_times(cells: Sequence[str]) -> bool:
    """For a column whose name says nothing: whether it holds dates, or epoch times since 1990."""
    cells = dated(cells)[:30]
    parsers = parsers_for([cell for cell in cells if not is_number(cell)])

    def is_time(cell: str) -> bool:
        return any(reads(read, cell) and read(cell) > 6.3e8 for read in parsers)

    return mostly(is_time, cells) or mostly(DATE_LIKE.fullmatch, [cell[:100] for cell in cells])


def time_reader(head: Sequence[str], column: Iterable[str], pattern: str | None) -> Reader:
    """The one way to read a column, or ValueError. Goes past `head` only while several ways are open."""
    cells = dated(head)
    if pattern:
        given = first_of(partial(from_format, pattern), partial(from_calendar, pattern))
        if mostly(partial(reads, given), cells):
            return Reader(given, pa.float64())
        if cells and not mostly(partial(reads, from_number), cells):  # Another file may need no format.
            raise ValueError(f"{shown(cells[0])} is not a time like {pattern!r}")
    parsers = parsers_for(cells)
    if not parsers:
        raise ValueError("its dates are written in more than one way")
    if cells and not mostly(partial(reads, parsers[0]), cells):
        example = next(cell for cell in cells if not reads(parsers[0], cell))
        raise ValueError(f"{shown(example)} is not a whole date or time, from 1970 to tomorrow")
    unclear = None
    for cell in column if len(parsers) > 1 else ():
        parsers = [read for read in parsers if reads(read, cell)] or parsers
        if len(parsers) == 1:
            break
        if unclear is None and len({str(read(cell)) for read in parsers if reads(read, cell)}) > 1:
            unclear = cell
    if unclear and len(parsers) > 1:
        raise ValueError(f"nothing in it tells day from month in {shown(unclear)}")
    return Reader(parsers[0], pa.float64(), at_once)
