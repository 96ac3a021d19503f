"""What a user can say about their files."""

from collections.abc import Mapping
from typing import NamedTuple


class ReadOptions(NamedTuple):
    columns: Mapping[str, str] = {}  # By role: a name, a position from 1, or "none" to go without.
    kind: str | None = None  # In lower case.
    time_format: str | None = None  # For `strptime`.
    encoding: str | None = None
    skip_bad_rows: bool = False
