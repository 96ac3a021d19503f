"""One time as epoch seconds, from a file's cell or a request. Each reader raises ValueError."""

import re
from datetime import UTC, datetime

DAY = 86_400
SECONDS_BELOW = 2e10  # The year 2603. Larger numbers count milliseconds or finer.
DIGITS = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{4}|\d{6})?", re.ASCII)


def parse_time(value: object) -> float:
    """Epoch seconds or finer units, a date in digits (20240102, 202401020304), or ISO 8601."""
    if isinstance(value, int | float) and 1e8 <= value < SECONDS_BELOW:  # The usual case, at once.
        return float(value)
    text = str(value).strip()
    for read in (from_digits, from_epoch, from_iso):
        try:
            time = read(text)
        except ValueError:
            continue
        if time >= 0:
            return time
    raise ValueError("give epoch seconds, epoch milliseconds or an ISO 8601 time, from 1970 on")


def from_epoch(number: float | str) -> float:
    """Its size tells the unit: seconds, milliseconds, microseconds or nanoseconds."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if 0 <= (time := float(number) / per_second) < SECONDS_BELOW:
            return time
    raise ValueError(number)


def from_digits(text: str) -> float:
    """A date, with or without its time of day, written without separators."""
    if not (match := DIGITS.fullmatch(text)):
        raise ValueError(text)
    return from_iso(f"{match[1]}T{match[2] or '00'}")


def from_iso(text: str) -> float:
    if text.isdigit():  # 1701011212 would pass for a day in 1701.
        raise ValueError(text)
    return seconds(datetime.fromisoformat(text.upper()))


def seconds(moment: datetime) -> float:
    """A time without a zone is UTC, so that it reads the same on every machine."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
