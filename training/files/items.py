"""Read item files: ids with their titles, categories, descriptions and attributes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.records.items import Attribute, ItemEdit
from ddcf_core.records.limits import MAX_DESCRIPTION
from ddcf_core.records.spreadsheet import NO_ID, attribute_values, split_categories, unescape
from training.files.cells import TEXT, Reader, checked, mask, read_flag, reads
from training.files.item_layout import is_export
from training.files.layout import Layout, listed
from training.files.names import Role
from training.files.rows import Omissions
from training.files.values import categories, ids, times, values_of

TOTALS = pa.array(["Total", "TOTAL", "Total:", "Grand Total", "Summe"])
TYPES = {bool: "true or false", int: "number", float: "number", str: "text", list: "list"}


class Descriptions:
    """What rows say of items. The commonest title stands, and categories add up."""

    def __init__(self) -> None:
        self._titles: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.fields: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    def add(self, item: str, title: str | None, names: Iterable[str] | None, rows: int = 1) -> dict[str, Any]:
        known = self.fields[item]
        if title is not None:
            self._titles[item][title] = self._titles[item].pop(title, 0) + rows if title else 0
        if names is not None:
            known["categories"] = tuple(dict.fromkeys([*known.get("categories", ()), *names]))
        return known

    def add_columns(self, items: pa.Array, titles: pa.Array, names: pa.Array) -> None:
        if titles.null_count < len(items):
            pairs = pa.table([items, titles], ["item", "title"]).group_by(
                ["item", "title"], use_threads=False
            )
            for row in pairs.aggregate([([], "count_all")]).to_pylist():
                self.add(row["item"], row["title"], None, row["count_all"])
        if names.null_count < len(items):
            for item, some in dict.fromkeys(
                zip(items.to_pylist(), map(tuple, names.to_pylist()), strict=True)
            ):
                self.add(item, None, some)

    def edits(self) -> list[ItemEdit]:
        """Of titles that are as common, the later stands."""
        titles = {
            item: max(reversed(counts), key=counts.__getitem__) for item, counts in self._titles.items()
        }
        return [ItemEdit(item, titles.get(item), **fields) for item, fields in self.fields.items()]


def read_items(layout: Layout, omissions: Omissions, described: Descriptions) -> Iterator[str]:
    """Adds the file's rows to `described`, and yields lines for the summary."""
    readers = {
        Role.ID: ids(layout, Role.ID),
        Role.TITLE: TEXT,
        Role.CATEGORIES: categories(layout),
        Role.HIDDEN: Reader(read_flag, pa.bool_()),
        Role.DESCRIPTION: Reader(read_description, gaps=NO_ID),
        Role.CREATED: times(layout, Role.CREATED),
    }
    records, cells = list[tuple[Any, ...]](), {column: list[str]() for column in layout.attributes}
    for rows, values in values_of(layout, readers, omissions):
        omissions.settle(rows)
        if not is_export(layout.table):
            is_total = mask(pc.is_in(values[Role.ID], TOTALS)) & mask(pc.equal(values[Role.TITLE], ""))
            omissions.pass_over(rows, is_total, "rows of totals")
        records += zip(*(column.filter(rows.kept).to_pylist() for column in values.values()), strict=True)
        for column in cells:
            cells[column] += map(unescape, rows.cells([column]).filter(rows.kept).to_pylist())
    for item, title, names, hidden, description, created in records:
        known = described.add(item, title, names)
        update(known, "hidden", hidden)
        update(known, "description", description or known.get("description", description))
        update(known, "created_at", None if math.isnan(created or 0) else created)
    types = []
    for column, name in layout.attributes.items():
        found = attribute_values(cells.pop(column))
        for (item, *_), value in zip(records, found, strict=True):
            if not is_storable(value):
                omissions.passed[f"values of {column} that are too long or no text"] += 1
                value = None
            update(described.fields[item].setdefault("attributes", {}), name, value)
        if kinds := sorted({TYPES[type(value)] for value in found if value is not None}):
            types.append(f"{name} ({', '.join(kinds)})")
    yield from [f"attributes: {listed(types, 12)}"] * bool(types)
    yield from counted(records)


def update(fields: dict[str, Any], name: str, value: object) -> None:
    """Of an item's rows, the last that has a value counts."""
    fields[name] = fields.get(name) if value is None else value


def counted(records: list[tuple[Any, ...]]) -> Iterator[str]:
    items, names = {row[0] for row in records}, {name for row in records for name in row[2] or ()}
    example = f", such as {records[0][0]!r}: {records[0][1][:80]!r}" if records and records[0][1] else ""
    yield f"{len(items):,} items" + f" in {len(names):,} categories" * bool(names) + example
    if len(records) > len(items):
        yield f"{len(records) - len(items):,} repeated ids; the commonest title stands, and categories add up"


def read_description(cell: str) -> str:
    """Some catalogues give a list of paragraphs."""
    text = " ".join(split_categories(cell, "\0")) if cell.startswith('["') or cell == "[]" else unescape(cell)
    return checked(text, MAX_DESCRIPTION)


def is_storable(value: Attribute | None) -> bool:
    if isinstance(value, list):
        return all(map(is_storable, value))
    return not isinstance(value, str) or reads(checked, value)
