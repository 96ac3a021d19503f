"""Text files: their encoding and their delimiter.

Quotes are left to `csv`, the one reader that stops at an open quote and counts lines. Those of Arrow, DuckDB
and Polars lose the rows after such a quote, or give up on the file.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import chardet
import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.errors import InputError
from training.files.json_text import open_json
from training.files.names import roles_of
from training.files.sources import Block, Row, Source, blocks_of, lines_of

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

LONGEST_LINE = CHUNK = 1_000_000
DELIMITERS = {"::": "'::'", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "pipes", " ": "spaces"}
DECIMAL_COMMA = re.compile(r"^((?:[^ ,]+ +){2}\d),(?=\d+( |$))")  # As in "7 12 4,5".
NOT_A_TABLE = "not a table. Give CSV, JSON, Parquet or xlsx, plain or packed with zip, gzip, bzip2 or xz."


def open_text(opener: Opener, encoding: str | None) -> list[Source]:
    encoding = encoding or encoding_of(opener)
    text = partial(chunks, opener, encoding)
    start = next(text(whole_lines=False), "")
    if "\0" in start[:5000]:
        raise InputError(f"it holds NUL bytes, so it is {NOT_A_TABLE}")
    if re.match(r'((#|//|```).*\n)*\s*(\[?\s*\{\s*"|\[\s*[\[\]])', start):
        return open_json(text, start, encoding)
    delimiter = delimiter_of([line[:2000] for line in islice(filter(str.strip, start.splitlines()), 60)])
    described = f"text split by {DELIMITERS[delimiter]}, {encoding}"
    return [Source(described, lambda _: delimited(text(), delimiter))]


def encoding_of(opener: Opener) -> str:
    with opener() as file:  # ASCII tells nothing, and the first accent may come late.
        parts = iter(lambda: file.read(CHUNK) + file.readline(CHUNK), b"")
        sample = next((part for part in parts if not part.isascii() or b"\0" in part), b"")
    if b"\0" not in sample:
        sample = b"".join(line for line in sample.splitlines(keepends=True) if not line.isascii())
    guesses = chardet.detect_all(
        sample, True, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    # A few accents fit several code pages about as well, and the Western one is by far the commonest.
    best = max(guesses, key=lambda guess: guess["confidence"] * (1 + (guess["encoding"] == "Windows-1252")))
    if best["encoding"] is None:
        raise InputError(NOT_A_TABLE)
    return best["encoding"].replace("utf", "UTF").removesuffix("-SIG").removesuffix("-sig")


def chunks(opener: Opener, encoding: str, whole_lines: bool = True) -> Iterator[str]:
    """A piece at a time, so that a file without line ends never fills the memory."""
    count = 0
    try:
        with opener() as file, io.TextIOWrapper(file, encoding, newline="") as text:
            chunk = text.read(CHUNK).lstrip("\ufeff")
            while chunk:
                count += chunk.count("\n")
                rest = text.readline(LONGEST_LINE + 1) if whole_lines else ""
                if len(rest) > LONGEST_LINE:
                    raise InputError(f"line {count + 1} is over the limit of {LONGEST_LINE:,} characters.")
                yield chunk + rest
                count, chunk = count + bool(rest), text.read(CHUNK)
    except (UnicodeError, LookupError):
        raise InputError(
            f"the text cannot be read as {encoding}{f' somewhere after line {count:,}' * bool(count)}. "
            "Name its encoding with --encoding, such as cp1252 or shift_jis, or save it all as UTF-8."
        ) from None


def delimiter_of(sample: list[str]) -> str:
    """The one that makes most sense: it gives the most known names, or else the most rows of one width."""
    unquoted = re.sub(r'"[^"]*"', "_", "\n".join(sample)).split("\n")
    lines = [DECIMAL_COMMA.sub(r"\1.", line) for line in unquoted]

    def sense(sign: str) -> tuple[int, ...]:
        names = max(sum(bool(roles_of(cell)) for cell in line.split(sign)[:50]) for line in sample[:30])
        widths = Counter(line.count(sign) for line in lines if sign in line)
        return names * (names > 1), *max((count, width) for width, count in widths.items())

    # Titles and dates are full of spaces, so they split a table only where nothing else does.
    common = [sign for sign in DELIMITERS if 3 * sum(sign in line for line in lines) >= len(lines)]
    return max((sign for sign in common if sign != " "), key=sense, default=" " if common else ",")


def delimited(text: Iterator[str], delimiter: str) -> Iterator[Block]:
    """Arrow splits the lines, up to the first quote."""
    number = 1
    for chunk in text:
        if '"' in chunk and delimiter != "::":
            yield from blocks_of(quoted(lines_of(chain([chunk], text)), delimiter, number))
            return
        lines = pc.utf8_trim(pa.array([*lines_of([chunk])]), " \r\n")
        rows = pc.ascii_split_whitespace(lines) if delimiter == " " else pc.split_pattern(lines, delimiter)
        yield Block(range(number, number + len(rows)), rows)
        number += len(rows)


def quoted(lines: Iterator[str], delimiter: str, number: int) -> Iterator[Row]:
    again, record = iter(list[str]()), list[str]()

    def recorded() -> Iterator[str]:
        for line in chain(again, lines):
            record.append(line)
            yield line

    while True:
        try:
            for cells in split(recorded(), delimiter, strict=True):
                yield number, cells
                number += len(record)
                record.clear()
            return
        except csv.Error:  # Only the first line is spoilt; the others are read again.
            yield number, split_loosely(record[0], delimiter, left_open=len(record) > 1)
            number, again = number + 1, iter([*record[1:], *again])
            record.clear()


def split(lines: Iterable[str], delimiter: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def split_loosely(line: str, delimiter: str, left_open: bool) -> list[str] | str:
    """A line whose quotes break CSV's rules, as those of many real exports do."""
    if delimiter == "\t" and not re.search(r'" +(\t|\r|$)', line):  # There, a quote is mostly text.
        return line.split("\t")
    if left_open:
        return "a quote is not closed"
    try:
        return next(split([line], delimiter, escapechar="\\" if '\\"' in line else None))
    except csv.Error:
        return f"a field is over the limit of {csv.field_size_limit():,} characters"
