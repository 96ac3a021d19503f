"""Find where a table starts, below any title rows, and whether it has a header."""

from collections import Counter
from collections.abc import Collection, Sequence

from training.readers import names
from training.readers.cells import is_number, mostly
from training.readers.names import Role

DEEPEST_HEADER = 30


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def extent(cells: Sequence[str]) -> int:
    """The width without empty cells at the end."""
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(len(cells) for cells in rows)
    return max(counts, key=lambda width: (counts[width], width))


def find_header(rows: Sequence[list[str]], roles: Sequence[Role], given: Collection[str]) -> tuple[int, bool]:
    """The table's first row, and whether that is a header. `given` holds names from the user's flags."""

    def recognised(cells: list[str]) -> int:
        if not cells or is_number(cells[0]):
            return 0
        short = [cell for cell in cells if len(cell) < 100]
        known = [cell for cell in short if any(role.knows(cell) for role in roles)]
        count = min(len(known), sum(any(map(role.knows, known)) for role in roles))
        return count + sum(names.key(cell) in given for cell in short if cell not in known)

    def is_data(cells: list[str], width: int) -> bool:
        return filled(cells) == width and any(map(is_number, cells))

    best = max(range(len(rows[:DEEPEST_HEADER])), key=lambda at: recognised(rows[at]))
    data_above = sum(is_data(cells, filled(rows[best])) for cells in rows[:best]) > 1
    if recognised(rows[best]) > 1 and not data_above:
        return best, True

    # A title fills one cell. Anything wider belongs to the table, if only as a bad row.
    start = next((at for at, cells in enumerate(rows) if filled(cells) != 1 and not is_comment(cells)), 0)
    first, below = rows[start], rows[start + 1 :]
    if any(map(is_number, first)):
        return start, False
    for at, name in enumerate(first):
        column = [cells[at] for cells in below if at < len(cells)]
        if name.strip() and mostly(is_number, column):
            return start, True
        # "book" may well be an item's id, but "book_id" and "user" are not.
        telling = names.USER.knows(name) or names.key(name) in given or names.words(name)[-1:] == ["id"]
        if telling and name not in column:
            return start, True
    return start, False


def is_comment(cells: Sequence[str]) -> bool:
    return bool(cells) and (cells[0] == "#" or cells[0].startswith("# "))
