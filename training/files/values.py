"""Read rows by role. For ids, times and categories, the whole column settles how a cell is read."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.errors import InputError
from ddcf_core.records.limits import MAX_ID
from ddcf_core.records.spreadsheet import DECIMAL_ID, NO_ID, ROUNDED_ID, split_categories, unescape
from training.files.cells import Reader, checked, mask, shown
from training.files.layout import Layout
from training.files.names import Role, key, words
from training.files.rows import Omissions, Rows, whole_column
from training.files.times import time_reader


def values_of(
    layout: Layout, readers: Mapping[Role, Reader], omissions: Omissions
) -> Iterator[tuple[Rows, dict[Role, pa.Array]]]:
    """Each block with its values, which are null for a role without a column."""
    vendor, clock = layout.vendor, [layout.clock] if layout.clock else []
    needs, group = layout.named(vendor.needs), layout.named(vendor.group)
    wanted = {*chain(*layout.values()), *layout.attributes, *needs, *group, *clock}
    shared = {column: ["", ""] for column in wanted if group and not key(column.name).startswith(vendor.own)}
    for block in layout.table.source.blocks({column.at for column in wanted}):
        rows = Rows(layout.table, block, may_end_early=Role.ID in layout)
        if needs:
            omissions.pass_over(rows, mask(pc.equal(rows.cells(needs, NO_ID), "")), "rows about no item")
        if clock:
            moments = pc.binary_join_element_wise(rows.cells(layout[Role.TIME]), rows.cells(clock), " ")
            rows.mended[layout.first(Role.TIME)] = pc.utf8_trim_whitespace(moments)
        for column, above in shared.items():
            rows.mended[column] = pa.array(
                filled_down(rows.cells(group), rows.cells([column]), above), pa.string()
            )
        yield rows, {role: rows.read(layout[role], reader) for role, reader in readers.items()}


def filled_down(groups: pa.Array, cells: pa.Array, above: list[str]) -> Iterator[str]:
    """`above` carries the group and its first cell from block to block."""
    for group, cell in zip(groups.to_pylist(), cells.to_pylist(), strict=True):
        if group not in ("", above[0]):
            above[:] = group, cell
        yield cell or above[1]


def ids(layout: Layout, role: Role, gaps: Collection[str] = (), optional: bool = False) -> Reader:
    first = layout.first(role)
    decimals = all(DECIMAL_ID.fullmatch(cell) for cell in first.sample if cell not in gaps)
    if decimals:
        cells = whole_column(layout.table, layout[role][:1], gaps)
        decimals = all(map(DECIMAL_ID.fullmatch, chain([next(cells, "")], cells)))
    if decimals:
        layout.notes.append(f"every id in {first} ends in .0, so they are read as integers")

    def read(cell: str) -> str | None:
        if ROUNDED_ID.fullmatch(cell):
            raise ValueError(
                f"{shown(cell)} was rounded by a spreadsheet; export again, and store ids as text"
            )
        cell = re.sub(r'^="(.*)"$', r"\1", cell)  # The way to keep a zero in front from a spreadsheet.
        if not cell and not optional:
            raise ValueError("the cell is empty")
        return checked(unescape(cell.removesuffix(".0") if decimals else cell), MAX_ID) or None

    return Reader(read, quick=None if decimals else plain_ids, gaps=gaps)


def plain_ids(cells: pa.Array) -> pa.Array:
    """Those that are read as they stand."""
    is_odd = pc.or_(
        pc.match_substring_regex(cells, r"^$|['=+\x00]"), pc.greater(pc.binary_length(cells), MAX_ID)
    )
    return pc.if_else(is_odd, None, cells)


def times(layout: Layout, role: Role) -> Reader:
    try:
        cells = whole_column(layout.table, layout[role])
        return time_reader(layout.first(role).sample, cells, layout.options.time_format)
    except ValueError as error:
        raise InputError(
            f"the times in {layout.label(role)} cannot be read: {error}. Say how they are written, "
            f"such as --time-format '%d/%m/%Y', or go without them: {role.flag} none."
        ) from None


def categories(layout: Layout) -> Reader:
    """One separator holds for the whole column, so that "Arts, Crafts" stays whole beside "Toys|Games"."""
    name = layout.first(Role.CATEGORIES).name
    # A shop's one category may have a comma in its name, and RecBole splits by spaces.
    signs = "|;" + "," * ("category" not in words(name)) + " " * name.endswith(":token_seq")
    plain = (cell for cell in whole_column(layout.table, layout[Role.CATEGORIES]) if not cell.startswith("["))
    used = {sign for cell in plain for sign in signs if sign in cell}
    separator = next((sign for sign in signs if sign in used), "|")

    def read(cell: str) -> list[str]:
        return [*map(checked, split_categories(unescape(cell), separator))]

    return Reader(read, pa.list_(pa.string()), gaps=NO_ID)
