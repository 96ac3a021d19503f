"""A file that names users, such as a mailing list."""

from itertools import dropwhile
from pathlib import Path

from ddcf_core.errors import InputError
from ddcf_core.records.spreadsheet import DECIMAL_ID, unescape
from training.files.formats import open_sources
from training.files.names import Role
from training.files.table import Column, Table, filled_rows


def read_user_ids(path: Path) -> list[str]:
    """Each id once, in the file's order: from its only column, or the one that is named for users."""
    try:
        table = Table(open_sources(path, None)[0], ())
        at, cells = _user_column(table).at, []
        for number, row in dropwhile(lambda pair: pair[0] < table.first_row, filled_rows(table.source)):
            if not row:
                raise InputError(f"{table.source.unit} {number:,} cannot be read. Correct or remove it.")
            if row != table.header and any(row[at : at + 1]):
                cells.append(row[at])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if all(map(DECIMAL_ID.fullmatch, cells)):  # As `import` reads such a column.
        cells = [cell.removesuffix(".0") for cell in cells]
    return [*dict.fromkeys(map(unescape, cells))]


def _user_column(table: Table) -> Column:
    if named := [column for column in table.columns if Role.USER in column.roles]:
        return min(named, key=lambda column: column.roles[Role.USER])
    if len(table.columns) > 1:
        raise InputError("it has several columns. Call the one with the ids user_id, or give one id a line.")
    return table.columns[0]
