"""What every format is reduced to: blocks of numbered rows of text."""

import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

BLOCK_ROWS = 20_000

T = TypeVar("T")
Row = tuple[int, list[str] | str]  # Its number, and its cells or why it has none.


class Block(NamedTuple):
    numbers: Sequence[int]
    rows: pa.ListArray
    broken: Mapping[int, str] = {}  # Causes, by position.


class Source(NamedTuple):
    """One grid of cells: a file, a sheet of a workbook, or an array in a JSON document."""

    format: str
    blocks: Callable[[Collection[int] | None], Iterator[Block]]  # From the top; may fill only these columns.
    names: list[str] | None = None  # Where the format names its columns.
    unit: str = "line"  # What the rows' numbers count.


def blocks_of(rows: Iterable[Row]) -> Iterator[Block]:
    rows = iter(rows)
    for first in rows:
        numbers, cells, ends, broken = list[int](), list[str](), [0], dict[int, str]()
        for number, row in chain([first], islice(rows, BLOCK_ROWS - 1)):
            if isinstance(row, str):
                broken[len(numbers)] = row
            else:
                cells += row
            numbers.append(number)
            ends.append(len(cells))
        yield Block(numbers, pa.ListArray.from_arrays(ends, pa.array(cells, pa.string())), broken)


def block_of(
    numbers: Sequence[int],
    columns: Sequence[T],
    wanted: Collection[int] | None,
    cells: Callable[[T], pa.Array],
) -> Block:
    """Rows out of columns, of which those that are not wanted stay empty."""
    count, empty = len(numbers), pa.repeat("", len(numbers))
    texts = [cells(column) if wanted is None or at in wanted else empty for at, column in enumerate(columns)]
    by_row = pa.concat_arrays([*texts, empty]).take(
        np.arange(count * len(texts)).reshape(-1, count).T.ravel()
    )
    return Block(numbers, pa.ListArray.from_arrays(np.arange(count + 1) * len(texts), by_row))


def lines_of(chunks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(chunk, newline="") for chunk in chunks)


def as_text(value: object) -> str:
    """A typed cell as a text file would hold it. A float too long to keep its digits stays "9e+18"."""
    match value:
        case str():  # Half a surrogate pair is no UTF-8; as a NUL it makes its row a bad one.
            return value if value.isascii() or value.encode(errors="replace").decode() == value else "\0"
        case bytes():
            return value.decode(errors="backslashreplace")
        case float() if abs(value) >= 1e15:
            return f"{value:.16e}"
        case float() | Decimal() if value == value and -1e38 < value < 1e38 and value == int(value):
            return str(int(value))
        case bool() | list() | dict():
            return json.dumps(value, default=str)
    return "" if value is None or value != value else str(value)
