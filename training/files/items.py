"""Read an item file: ids with their titles and categories."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ddcf_core.errors import InputError
from ddcf_core.items import ItemEdit
from ddcf_core.spreadsheet import split_categories, unescape
from training.files.cells import (
    checked,
    is_number,
    is_stars,
    mostly,
    read_flag,
    read_id,
    read_text,
    repeats,
)
from training.files.columns import Columns
from training.files.names import CATEGORIES, HIDDEN, ID, ITEM, TITLE, USER, is_id, words
from training.files.options import ReadOptions
from training.files.table import Table, naming, open_table
from training.files.times import looks_like_times

ROLES = (ID, TITLE, CATEGORIES, HIDDEN)


@dataclass(frozen=True)
class ItemFile:
    rows: list[ItemEdit]  # one per id
    lines: list[str]

    def summary(self) -> str:
        return "\n  ".join(self.lines)


def read_items(path: Path, options: ReadOptions | None = None) -> ItemFile:
    options = options or ReadOptions()
    flags = [options.id_column, options.item_column, options.title_column, options.categories_column]
    with naming(path):
        table, columns = open_table(Path(path), (*ROLES, USER), flags, partial(item_columns, options=options))
        positions = [columns.get(role) for role in ROLES]
        read_categories = category_reader(table, columns.get(CATEGORIES))
        readers: list[Callable[[str], object]] = [read_id, read_text, read_categories, read_flag]
        wanted = {at: read for at, read in zip(positions, readers, strict=True) if at is not None}
        rows: list[ItemEdit] = []
        for block in table.blocks(wanted, options.skip_bad_rows, pad=True):
            absent: Any = [None] * max(map(len, block.values()))
            rows += map(ItemEdit, *(absent if at is None else block[at] for at in positions))
    items = list({row.id: row for row in rows}.values())
    heading = f"{path} ({table.source.format})"
    return ItemFile(items, [heading, columns.describe(ROLES), *describe(items, len(rows)), *table.notes()])


def describe(items: list[ItemEdit], rows: int) -> Iterator[str]:
    counts = f"{len(items):,} items"
    if categories := {name for item in items for name in item.categories or ()}:
        counts += f" in {len(categories):,} categories"
    if items and items[0].title:
        counts += f", such as {items[0].id!r}: {items[0].title[:80]!r}"
    yield counts
    if rows > len(items):
        yield f"{rows - len(items):,} repeated ids; the last row of each stands"


def item_columns(table: Table, options: ReadOptions) -> Columns:
    flags = {ID: options.id_column, TITLE: options.title_column, CATEGORIES: options.categories_column}
    columns = Columns(table, flags, required=[ID])

    def texts(candidates: list[int]) -> list[int]:
        samples = {at: table.sample(at) for at in candidates}
        return [at for at, cells in samples.items() if holds_text(cells)]

    if table.has_header:
        columns.settle(ID, [at for at in columns.free() if table.names[at] == options.item_column])
        for role in ROLES:
            columns.by_name(role)
        if TITLE in columns.found or not any(map(USER.knows, table.names)):
            columns.settle(ID, [at for at in columns.spare() if is_id(table.names[at])])
            if TITLE in columns.found:  # The one column left, unless its values repeat as a genre's would.
                columns.settle(ID, [at for at in columns.spare() if not repeats(table.sample(at))])
            plain = [at for at in texts(columns.spare()) if not is_id(table.names[at])]
            lists = [at for at in plain if mostly(lambda cell: "|" in cell, table.sample(at))]
            columns.settle(CATEGORIES, lists)
            columns.require()
            plain = [at for at in plain if at not in lists]
            columns.settle(TITLE, [at for at in plain if ITEM.knows(table.names[at])] or plain)
    elif not holds_ratings(table):
        columns.settle(ID, [at for at in columns.free() if table.sample(at)][:1])
        columns.settle(TITLE, texts(columns.free())[:1])
        rest = [at for at in columns.free() if table.sample(at)]
        lists = [at for at in rest if any("|" in cell for cell in table.sample(at))]
        columns.settle(CATEGORIES, texts(rest) if len(rest) == 1 else lists)
    if all(columns.get(role) is None for role in ROLES[1:]):
        raise InputError(
            "this does not look like an item file: it has no titles or categories. If it holds ratings, "
            "pass it without --items. Otherwise name its columns with --id-column and --title-column."
        )
    columns.require()
    return columns


def holds_ratings(table: Table) -> bool:
    """Without a header: users come back in the first column, and the third holds numbers."""
    return len(table.names) > 2 and repeats(table.sample(0)) and mostly(is_stars, table.sample(2))


def holds_text(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return 2 * numbers <= len(cells) > 0 and not looks_like_times(cells)


def category_reader(table: Table, column: int | None) -> Callable[[str], tuple[str, ...]]:
    """One separator holds for the whole column, so that "Arts, Crafts" stays whole beside "Toys|Games"."""
    separator = "|"
    if column is not None:
        # A shop's one category may have a comma in its name.
        signs = "|;" if "category" in words(table.names[column]) else "|;,"
        plain = (cell for cell in table.column(column) if not cell.startswith("["))
        used = {sign for cell in plain for sign in signs if sign in cell}
        separator = next((sign for sign in signs if sign in used), separator)
    return lambda cell: tuple(map(checked, split_categories(unescape(cell.strip()), separator)))
