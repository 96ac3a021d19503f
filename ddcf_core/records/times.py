"""One time as epoch seconds, from a file's cell or a request. Each reader raises ValueError."""

import re
import time
from datetime import UTC, datetime

DAY = 86_400
SECONDS_BELOW = 2e10  # The year 2603. Larger numbers count milliseconds or finer.
DIGITS = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{4}|\d{6})?", re.ASCII)


def parse_time(value: object) -> float:
    """Epoch seconds or finer units, a date in digits (20240102, 202401020304), or ISO 8601."""
    if isinstance(value, int | float) and 1e8 <= value < SECONDS_BELOW:  # The usual case, at once.
        return not_ahead(float(value))
    text = str(value).strip()
    for read in (from_digits, from_epoch, from_iso):
        try:
            moment = read(text)
        except ValueError:
            continue
        if moment >= 0:
            return not_ahead(moment)
    raise ValueError("give epoch seconds, epoch milliseconds or an ISO 8601 time, from 1970 on")


def horizon() -> float:
    """The latest time that is accepted. A day allows for clocks and time zones that are set wrong."""
    return time.time() + DAY


def not_ahead(moment: float) -> float:
    if moment > horizon():
        day = time.strftime("%Y-%m-%d", time.gmtime(moment))
        raise ValueError(f"{day} is more than a day in the future; check the clock and the time's unit")
    return moment


def from_epoch(number: float | str) -> float:
    """Its size tells the unit: seconds, milliseconds, microseconds or nanoseconds."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if 0 <= (moment := float(number) / per_second) < SECONDS_BELOW:
            return moment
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
