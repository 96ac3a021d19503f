"""What every file format is reduced to: numbered rows of text cells."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Source:
    """One grid of cells: a file, or a sheet of a workbook."""

    format: str
    rows: Callable[[], Iterator[Row]]  # each call starts from the top
    named: bool = False  # the format names its columns, and the first row holds the names
    unit: str = "line"  # what the rows' numbers count


class Broken(list[str]):
    """Stands for a line that could not be split into cells."""

    def __init__(self, cause: str) -> None:
        self.cause = cause


class Rounded(str):
    """A whole number that was stored as a float and is too long for one, so its last digits are lost."""


def as_text(value: object) -> str:
    """A typed cell as a text file would hold it: a spreadsheet's 42.0 is "42"."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bytes():
            return value.decode(errors="backslashreplace")
        case float() if value.is_integer():
            return str(int(value)) if abs(value) < 1e15 else Rounded(int(value))
        case float() if value != value:  # NaN marks a gap.
            return ""
        case bool() | list() | dict():
            return json.dumps(value, default=str)
        case _:
            return str(value)
