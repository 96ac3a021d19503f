"""Text files, plain or gzipped: delimited, or JSON Lines."""

import csv
import gzip
import io
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import clevercsv
from charset_normalizer import from_bytes

from ddcf_core.errors import InputError
from training.files.rows import Broken, Row, Source, as_text

LONGEST_LINE = 1_000_000
SAMPLE_LINES, SAMPLE_WIDTH = 60, 2000
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}  # the strictest first
COLONS = "\x1f"  # Stands in for "::", because CSV libraries take one character.
DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces", COLONS: "'::'"}
DECIMAL_COMMA = re.compile(r"^((?:[^ ,]+ +){2}\d),(?=\d+( |$))")  # As in "7 12 4,5".
NOT_A_TABLE = (
    "not a table of ratings or items. Give a CSV file (in UTF-8, Windows-1252, or UTF-16 with a BOM; "
    "it may be gzipped), or a Parquet, JSON Lines or xlsx file."
)


def open_text(path: Path) -> Source:
    encoding = encoding_of(path)

    def lines() -> Iterator[str]:
        return chain.from_iterable(line_blocks(path, encoding))

    head = islice(filter(str.strip, lines()), SAMPLE_LINES)
    sample = "".join(line[:SAMPLE_WIDTH].rstrip("\r\n") + "\n" for line in head)
    if "\0" in sample:
        raise InputError(f"it holds NUL bytes, so it is {NOT_A_TABLE}")
    if re.match(r'\s*\[\s*\{\s*"|\s*\{\s*\n', sample):
        raise InputError("one JSON document. Save it as JSON Lines, one object a line (jq -c '.[]').")
    if re.match(r'\s*\{\s*"', sample):
        return Source(f"JSON Lines, {ENCODINGS[encoding]}", lambda: json_rows(lines()), named=True)
    delimiter = delimiter_of(sample)
    described = f"text split by {DELIMITERS[delimiter]}, {ENCODINGS[encoding]}"
    return Source(described, lambda: delimited_rows(lines(), delimiter))


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    with path.open("rb") as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"the gzip file is damaged ({error}). Copy or download it again.") from None


def encoding_of(path: Path) -> str:
    with unpacked(path) as file:
        # ASCII tells nothing, and the first accent may come late.
        blocks = iter(partial(file.read, LONGEST_LINE), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        sample += file.readline(LONGEST_LINE)  # End on a whole character, in UTF-16 too.
    sample += b"\0" * (len(sample) % 2)
    # No threshold, because ids and titles look like noise to a test that expects prose.
    matches = from_bytes(sample, cp_isolation=list(ENCODINGS), threshold=math.inf, preemptive_behaviour=False)
    for encoding in ENCODINGS:
        if any(encoding in match.could_be_from_charset for match in matches):
            return encoding
    raise InputError(NOT_A_TABLE)


def delimiter_of(sample: str) -> str:
    sample = sample.replace("::", COLONS)
    lines = [DECIMAL_COMMA.sub(r"\1.", re.sub(r'"[^"]*"', "_", line)) for line in sample.split("\n")[:-1]]
    common = [sign for sign in DELIMITERS if 3 * sum(sign in line for line in lines) >= len(lines) > 0]
    # Titles and dates are full of spaces, so they split a table only where nothing else does.
    candidates = [sign for sign in common if sign != " "] or common or [","]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates) if len(candidates) > 1 else None
    return dialect.delimiter if dialect and dialect.delimiter else candidates[0]


def line_blocks(path: Path, encoding: str) -> Iterator[list[str]]:
    """Lines, a block at a time, so that a file without line ends never fills the memory."""
    count = 0
    with unpacked(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        try:
            while block := text.read(LONGEST_LINE // 4) + text.readline(LONGEST_LINE + 1):
                lines = io.StringIO(block if count else block.lstrip("\ufeff"), newline="").readlines()
                count += len(lines)
                if lines and len(lines[-1]) > LONGEST_LINE:
                    raise InputError(f"line {count} is over the limit of {LONGEST_LINE:,} characters.")
                yield lines
        except UnicodeError:
            raise InputError(
                f"the text starts as {ENCODINGS[encoding]} but is something else somewhere after line "
                f"{count:,}. Save the whole file as UTF-8."
            ) from None


def delimited_rows(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    if delimiter == COLONS:
        lines = (line.replace("::", COLONS) for line in lines)
    number, again, record = 1, iter(list[str]()), list[str]()

    def recorded() -> Iterator[str]:
        for line in chain(again, lines):
            record.append(line)
            yield line

    while True:
        try:
            # Strict, or a quote that is left open would swallow the rows after it.
            for cells in split(recorded(), delimiter, strict=True):
                yield number, cells
                number += len(record)
                record.clear()
            return
        except csv.Error:
            yield number, split_loosely(record[0], delimiter, left_open=len(record) > 1)
            number, again = number + 1, iter([*record[1:], *again])
            record.clear()


def split(lines: Iterable[str], delimiter: str, quotes: bool = True, **dialect: Any) -> Iterator[list[str]]:
    if delimiter == COLONS or not quotes:
        dialect["quoting"] = csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def split_loosely(line: str, delimiter: str, left_open: bool) -> list[str]:
    """A line whose quotes break CSV's rules, as those of many real exports do."""
    # Between tabs a quote is mostly part of the text, unless only stray spaces follow it.
    quotes = delimiter != "\t" or re.search(r'" +(\t|\r|$)', line) is not None
    if left_open and quotes:
        return Broken("a quote is not closed")
    try:
        return next(split([line], delimiter, quotes, escapechar="\\" if '\\"' in line else None))
    except csv.Error:
        return Broken(f"a field is over the limit of {csv.field_size_limit():,} characters")


def json_rows(lines: Iterable[str]) -> Iterator[Row]:
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode  # Numbers keep their digits.

    def record(line: str) -> dict[str, object] | None:
        try:
            value = decode(line)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    records = ((number, record(line)) for number, line in enumerate(lines, 1) if line.strip())
    head = list(islice(records, 1000))
    names = list(dict.fromkeys(name for _, fields in head for name in fields or ()))
    yield 0, names
    for number, fields in chain(head, records):
        if fields is None:
            yield number, Broken("not a JSON object")
        else:
            yield number, [as_text(fields.get(name)) for name in names]
