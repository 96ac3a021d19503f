"""Find where a table starts, below any title rows, and whether it has a header."""

from collections import Counter
from collections.abc import Collection, Sequence

from training.files import names
from training.files.cells import is_number, mostly
from training.files.names import Role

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

    width = usual_width(rows)
    start = next((at for at, cells in enumerate(rows) if not is_title(cells, width)), 0)
    first, below = rows[start], rows[start + 1 :]
    if any(map(is_number, first)):
        return start, False
    for at, name in enumerate(first):
        column = [cells[at] for cells in below if at < len(cells)]
        if name.strip() and mostly(is_number, column):
            return start, True
        # "book" may well be an item's id, but "book_id", "sku" and "user" are not.
        telling = names.USER.knows(name) or names.key(name) in ("item", *names.CODES.split(), *given)
        telling |= names.words(name)[-1:] == ["id"]
        if telling and name not in column:
            return start, True
    return start, False


def is_title(cells: Sequence[str], width: int) -> bool:
    """One cell, a comment, or a phrase with a comma. Anything else is part of the table, if as a bad row."""
    if not cells:
        return False
    phrase = filled(cells) < width and " " in cells[0].strip() and not any(map(is_number, cells))
    return phrase or filled(cells) == 1 or cells[0].partition(" ")[0] == "#"
