"""A grid of cells as named columns, read in blocks. Every row is either read or accounted for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, TypeVar

from ddcf_core.errors import InputError
from training.files.cells import shown
from training.files.formats import open_sources
from training.files.header import extent, filled, find_header, usual_width
from training.files.names import Role, key
from training.files.rows import Broken, Row, Source

HEAD_ROWS, BLOCK_ROWS, MOST_COLUMNS, LISTED_ROWS = 500, 50_000, 2000, 20

T = TypeVar("T")
Readers = Mapping[int, Callable[[str], Any]]  # by column


class Table:
    def __init__(self, source: Source, roles: Sequence[Role], flags: Collection[str | None]) -> None:
        self.source = source
        head = list(islice((row for row in source.rows() if has_content(row[1])), HEAD_ROWS))
        rows = [cells for _, cells in head]
        if not any(rows):
            raise InputError(f"line {head[0][0]}: {cause_of(rows[0], 0)}." if head else "the file is empty.")
        if max(map(len, rows)) > MOST_COLUMNS:
            raise InputError(f"more columns than the limit of {MOST_COLUMNS:,}. Give one record a row.")
        given = {key(flag) for flag in flags if flag and not flag.isdigit()} - {"", "none"}
        start, self.has_header = (0, True) if source.named else find_header(rows, roles, given)
        self.title_rows = start
        self.header = rows[start] if self.has_header else []
        self.after = head[start][0] - (not self.has_header)  # the number of the last line before the data
        body = rows[start + self.has_header :]
        self.names = self._names(body) if self.has_header else [""] * usual_width(body)
        self.head = [cells + [""] * (len(self.names) - len(cells)) for cells in body if cells != self.header]
        self.skipped, self.problems = 0, list[str]()

    def _names(self, body: list[list[str]]) -> list[str]:
        width = max(map(extent, [self.header, *body]))
        names = [name.strip() for name in self.header[:width]]
        numbered = all(cells[:1] == [str(at)] for at, cells in enumerate(body, 1))
        if len(body) > 2 and numbered and all(extent(cells) == len(names) + 1 for cells in body):
            return ["", *names]  # R writes no name for the row numbers.
        return names

    def label(self, column: int) -> str:
        return shown(self.names[column]) if self.names[column] else f"column {column + 1}"

    def sample(self, column: int) -> list[str]:
        """The column's first filled cells."""
        return [cells[column].strip() for cells in self.head if cells[column].strip()]

    def column(self, column: int) -> Iterator[str]:
        return (cells[column] for _, cells in self._body() if column < len(cells))

    def _body(self) -> Iterator[Row]:
        return dropwhile(lambda row: row[0] <= self.after, self.source.rows())

    def blocks(
        self, readers: Readers, skip_bad_rows: bool, pad: bool = False
    ) -> Iterator[dict[int, list[Any]]]:
        """The values of the wanted columns, for a block of rows at a time. `pad` lets rows end early."""
        self.skipped, self.problems = 0, []
        rows = self._body()
        for first in rows:
            bad: dict[int, str] = {}
            numbers, flat = self._square(chain([first], islice(rows, BLOCK_ROWS - 1)), pad, bad)
            values = self._convert(numbers, flat, readers, bad)
            self._account(bad, skip_bad_rows)
            if all(values.values()):
                yield values

    def _square(self, rows: Iterator[Row], pad: bool, bad: dict[int, str]) -> tuple[list[int], list[str]]:
        """The rows that have the table's width: their numbers, and their cells end to end."""
        width, header = len(self.names), self.header
        numbers, flat = list[int](), list[str]()
        for number, cells in rows:
            if len(cells) != width:
                if not has_content(cells):
                    continue
                if extent(cells) > width or len(cells) < (2 if pad else width):
                    bad[number] = cause_of(cells, width)
                    continue
            if cells != header:  # Files that were joined repeat it.
                numbers.append(number)
                flat += cells if len(cells) == width else (cells + [""] * width)[:width]
        return numbers, flat

    def _convert(
        self, numbers: list[int], flat: list[str], readers: Readers, bad: dict[int, str]
    ) -> dict[int, list[Any]]:
        """Whole columns at once, which is quick, or row by row if the block has an empty or a bad one."""
        width = len(self.names)
        try:
            return {column: list(map(read, flat[column::width])) for column, read in readers.items()}
        except ValueError:
            values: dict[int, list[Any]] = {column: [] for column in readers}
        for at, number in enumerate(numbers):
            cells, row = flat[at * width : (at + 1) * width], {}
            for column, read in readers.items():
                try:
                    row[column] = read(cells[column])
                except ValueError as error:
                    if filled(cells):
                        bad[number] = f"in {self.label(column)}, {error}"
                    break
            else:
                for column, value in row.items():
                    values[column].append(value)
        return values

    def _account(self, bad: dict[int, str], skip_bad_rows: bool) -> None:
        self.skipped += len(bad)
        listed = sorted(bad)[: LISTED_ROWS - len(self.problems)]
        self.problems += [f"{self.source.unit} {number}: {bad[number]}" for number in listed]
        if bad and not skip_bad_rows:
            remedy = "Correct the file, or pass --skip-bad-rows to go on without such rows."
            raise InputError("\n  ".join(self.problems[:5]) + f"\n{remedy}")

    def notes(self) -> list[str]:
        """What was left out, for the summary."""
        notes = [f"passed over {self.title_rows} title row(s) above the table"] if self.title_rows else []
        if self.skipped:
            notes += [f"skipped {self.skipped:,} bad row(s):", *(f"  {problem}" for problem in self.problems)]
        if self.skipped > len(self.problems):
            notes.append(f"  and {self.skipped - len(self.problems):,} more")
        return notes


def has_content(cells: list[str]) -> bool:
    return isinstance(cells, Broken) or filled(cells) > 0


def cause_of(cells: list[str], width: int) -> str:
    return cells.cause if isinstance(cells, Broken) else f"{len(cells)} field(s) where the table has {width}"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def open_table(
    path: Path, roles: Sequence[Role], flags: Collection[str | None], understand: Callable[[Table], T]
) -> tuple[Table, T]:
    """The file's table and what its columns mean. In a workbook, that is the one sheet that makes sense."""
    found, errors = [], []
    for source in open_sources(path):
        try:
            table = Table(source, roles, flags)
            found.append((table, understand(table)))
        except InputError as error:
            errors.append(error)
    found = [(table, meaning) for table, meaning in found if table.has_header] or found
    if not found:
        raise errors[0] if errors else InputError("the file is empty.")
    if len(found) > 1:
        sheets = " and ".join(table.source.format for table, _ in found)
        raise InputError(f"{sheets} could each be the table. Save the one you mean as a file of its own.")
    return found[0]
