"""Time columns. The whole column settles how its cells are read, so day and month are never guessed."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial

from ddcf_core.times import DAY, from_digits, from_epoch, from_iso, seconds
from training.files.cells import is_number, mostly, read_number, reads, shown

Reader = Callable[[str], float]

GAPS = frozenset({"", "na", "n/a", "nan", "nat", "null", "none", "\\n", "-"})
DATES = (  # Any punctuation counts as a space.
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%a %d %b %Y", "%A %B %d %Y"),
)
CLOCK = re.compile(
    r"[ T](\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s?([AP]M)?\s?(?:UTC|GMT)?(Z|[+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
SERIAL_EPOCH, SERIAL_DAYS = 25_569, (32_874, 54_789)  # A spreadsheet's numbers for 1970, 1990 and 2050.


def from_number(text: str) -> float:
    try:
        return from_epoch(text)
    except ValueError:
        return from_epoch(read_number(text))


def from_serial(text: str) -> float:
    days = from_number(text)
    return round((days - SERIAL_EPOCH) * DAY) if days < 2 * SERIAL_DAYS[1] else days


def from_format(pattern: str, text: str) -> float:
    try:
        return seconds(datetime.strptime(text, pattern))
    except re.error as error:
        raise ValueError(pattern) from error


@lru_cache(maxsize=20_000)
def midnight(pattern: str, date: str) -> float:
    start = from_format(pattern, re.sub(r"[\s,./-]+", " ", date).strip())
    if "%y" in pattern and start > datetime.now(UTC).timestamp() + DAY:  # So 31/01/24 is not in 2031.
        raise ValueError(date)
    return start


def from_calendar(pattern: str, text: str) -> float:
    clock = CLOCK.search(text)
    if clock is None:
        return midnight(pattern, text)
    hours, rest, half, zone = clock.groups("")
    hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
    return midnight(pattern, text[: clock.start()]) + from_iso(f"1970-01-01T{hour:02}{rest}{zone.upper()}")


def first_of(*readers: Reader) -> Reader:
    """Reads a cell as epoch seconds, or as NaN where it is a gap."""

    def read(cell: str) -> float:
        text = cell.strip()
        for reader in readers:
            try:
                if (time := reader(text)) >= 0:
                    return time
            except ValueError:
                continue
        if text.lower() in GAPS:
            return math.nan
        raise ValueError(f"{shown(text)} is not a time since 1970, written like the column's others")

    return read


def dated(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip().lower() not in GAPS]


def readers_for(cells: Sequence[str]) -> list[Reader]:
    """Every way to read a column that starts with these cells."""
    if mostly(is_number, cells):
        if mostly(partial(reads, from_digits), cells):
            return [first_of(from_digits)]
        numbers = [from_number(cell) for cell in cells if reads(from_number, cell)]
        if numbers and all(SERIAL_DAYS[0] <= number <= SERIAL_DAYS[1] for number in numbers):
            return [first_of(from_serial, from_iso)]
        plain = first_of(from_number, from_iso)
    else:
        plain = first_of(from_iso, from_number)
    others = [cell for cell in cells if not reads(plain, cell)]
    calendars = [partial(from_calendar, pattern) for pattern in DATES]
    readable = [cell for cell in others if any(reads(calendar, cell) for calendar in calendars)]
    if not readable:
        return [plain]
    fitting = [calendar for calendar in calendars if all(reads(calendar, cell) for cell in readable)]
    return [first_of(calendar, from_iso, from_number) for calendar in fitting]


def looks_like_times(cells: Sequence[str]) -> bool:
    """For a column whose name says nothing: whether it holds dates, or epoch times from 1990 to 2100."""

    def plausible(read: Reader, cell: str) -> bool:
        return len(cell) >= 6 and reads(read, cell) and 6.3e8 < read(cell) < 4.1e9

    cells = dated(cells[:50])
    return any(mostly(partial(plausible, read), cells) for read in readers_for(cells))


def time_reader(head: Sequence[str], column: Iterable[str], pattern: str | None) -> Reader:
    """The one way to read a column, or ValueError. Goes past `head` only while several ways are open."""
    cells = dated(head)
    readers = [first_of(partial(from_format, pattern))] if pattern else readers_for(cells)
    if not readers:
        raise ValueError("its dates are written in more than one way")
    if cells and not mostly(partial(reads, readers[0]), cells):
        example = next(cell for cell in cells if not reads(readers[0], cell))
        raise ValueError(f"{shown(example)} is not a time" + (f" like {pattern!r}" if pattern else ""))
    if len(readers) == 1:
        return readers[0]
    ambiguous = None
    for cell in column:
        readers = [read for read in readers if reads(read, cell)] or readers
        if len(readers) == 1:
            return readers[0]
        if ambiguous is None and len({str(read(cell)) for read in readers if reads(read, cell)}) > 1:
            ambiguous = cell
    if ambiguous is None:
        return readers[0]
    raise ValueError(f"nothing in it tells day from month in {shown(ambiguous)}")
