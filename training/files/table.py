"""A grid of cells as named columns: where the table starts, and what its first rows hold."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ddcf_core.errors import InputError
from training.files.cells import is_number, mostly, shown
from training.files.names import CODES, Role, key, roles_of, words
from training.files.sources import Source

HEAD_ROWS, DEEPEST_HEADER, MOST_COLUMNS = 500, 30, 2000


@dataclass(eq=False)
class Column:
    at: int
    name: str
    sample: list[str]  # Its first filled cells.

    def __str__(self) -> str:
        return shown(self.name) if self.name else f"column {self.at + 1}"

    @property
    def roles(self) -> dict[Role, int]:
        return roles_of(self.name)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return mostly(test, self.sample)

    def repeats(self) -> bool:
        return len(set(self.sample)) < len(self.sample)


class Table:
    def __init__(self, source: Source, given: Collection[str]) -> None:
        """`given` holds the keys of the column names in the user's flags."""
        self.source = source
        head = list(islice(filled_rows(source), HEAD_ROWS))
        rows = [cells for _, cells in head]
        if not any(rows) and not source.names:
            raise InputError("the file is empty, or has no row that can be read.")
        if max(map(len, [*rows, source.names or []])) > MOST_COLUMNS:
            raise InputError(f"more columns than the limit of {MOST_COLUMNS:,}. Give one record a row.")
        self.title_rows, has_header = (0, False) if source.names else find_header(rows, given)
        self.header = rows[self.title_rows] if has_header else []
        self.first_row = 1 if source.names else head[self.title_rows][0]
        self.head = [cells for cells in rows[self.title_rows :] if cells and cells != self.header]
        self.named = bool(source.names or has_header)
        self.names = source.names or (self._names() if has_header else [""] * usual_width(self.head))
        self.columns = [
            Column(at, name, [cells[at] for cells in self.head if at < len(cells) and cells[at]])
            for at, name in enumerate(self.names)
        ]

    def _names(self) -> list[str]:
        names = self.header[: max(map(extent, [self.header, *self.head]))]
        numbered = all(
            (row[0], extent(row)) == (str(at), len(names) + 1) for at, row in enumerate(self.head, 1)
        )
        return ["", *names] if numbered and len(self.head) > 2 else names  # R has no name for row numbers.


def filled_rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    for block in source.blocks(None):
        for at, (number, row) in enumerate(zip(block.numbers, block.rows, strict=True)):
            if any(cells := [cell.strip() for cell in row.as_py()]) or at in block.broken:
                yield number, cells


def filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def extent(cells: Sequence[str]) -> int:
    """The width without empty cells at the end."""
    return max((at + 1 for at, cell in enumerate(cells) if cell), default=0)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def find_header(rows: Sequence[list[str]], given: Collection[str]) -> tuple[int, bool]:
    """The table's first row, below any title rows, and whether that is a header."""

    def recognised(cells: list[str]) -> int:
        """How many roles its cells name. One that other rows hold too, such as "purchase", is data."""
        named = [(at, cell) for at, cell in enumerate(cells) if roles_of(cell) or key(cell) in given]
        others = [row for row in rows[: 2 * DEEPEST_HEADER] if row[1:] != cells[1:]]
        names = [cell for at, cell in named if sum(row[at : at + 1] == [cell] for row in others) < 2]
        return (
            len({min(roles_of(cell), default=cell) for cell in names})
            if names and not is_number(cells[0])
            else 0
        )

    best = max(range(len(rows[:DEEPEST_HEADER])), key=lambda at: recognised(rows[at]))
    data_above = sum(filled(row) == filled(rows[best]) and any(map(is_number, row)) for row in rows[:best])
    if recognised(rows[best]) > 1 and data_above < 2:
        return best, True
    width = usual_width(rows)
    start = next((at for at, cells in enumerate(rows) if not is_title(cells, width)), 0)

    def is_name(at: int, cell: str) -> bool:
        below = [cells[at] for cells in rows[start + 1 :] if at < len(cells)]
        # "book" may well be an item's id, but "book_id", "sku" and "user" are not.
        telling = Role.USER in roles_of(cell) or key(cell) in ("item", *CODES.split(), *given)
        if any(map(is_number, rows[start])):  # Only a matrix has numbers for names.
            return at == 0 and key(cell) in ("", "user", "userid", "customerid") and cell not in below
        return (cell != "" and mostly(is_number, below)) or (
            (telling or words(cell)[-1:] == ["id"]) and cell not in below
        )

    return start, any(is_name(at, cell) for at, cell in enumerate(rows[start]))


def is_title(cells: Sequence[str], width: int) -> bool:
    """One cell, a comment, or a phrase with a comma. Anything else is part of the table, if as a bad row."""
    phrase = 0 < filled(cells) < width and " " in cells[0] and not any(map(is_number, cells))
    return phrase or filled(cells) == 1 or (bool(cells) and cells[0].partition(" ")[0] == "#")
