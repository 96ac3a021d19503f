"""What the columns of an item file mean. Those without a role are attributes."""

import re

from ddcf_core.errors import InputError
from ddcf_core.records.limits import MAX_ID
from ddcf_core.records.spreadsheet import ITEM_FIELDS, TRUTH, attribute_name, unescape
from training.files.cells import is_number, is_stars
from training.files.layout import Layout
from training.files.names import Role, is_id, key
from training.files.options import ReadOptions
from training.files.table import Column, Table
from training.files.times import looks_like_times
from training.files.vendors import CATALOGUES

ROLES = (Role.ID, Role.TITLE, Role.CATEGORIES, Role.HIDDEN, Role.DESCRIPTION, Role.CREATED)  # As ITEM_FIELDS.
NO_ATTRIBUTE = re.compile(r"Unnamed: \d|__index_level|.*\0")


def item_layout(table: Table, options: ReadOptions) -> Layout:
    vendors = () if "item_id" in table.names else CATALOGUES
    layout, columns = Layout(table, options, ROLES, vendors), table.columns
    if table.named:
        by_header(layout)
    elif not (len(columns) > 2 and columns[0].repeats() and columns[2].mostly(is_stars)):
        layout.settle(Role.ID, layout.spare()[:1])
        layout.settle(Role.TITLE, layout.spare(holds_text)[:1])
        is_last = len(layout.spare()) == 1
        layout.settle(
            Role.CATEGORIES, layout.spare(holds_text if is_last else lambda it: "|" in "".join(it.sample))
        )
    if not (layout.attributes or any(layout[role] for role in ROLES[1:])):
        raise InputError(
            "this does not look like an item file: it describes no items. If it holds ratings or events, "
            "pass it without --items. Otherwise name its columns with --id-column and --title-column."
        )
    layout.require([Role.ID])
    return layout


def by_header(layout: Layout) -> None:
    for role, name in [
        (Role.ID, layout.options.columns.get(Role.ITEM)),
        *zip(ROLES, ITEM_FIELDS, strict=True),
    ]:
        layout.settle(role, [column for column in layout.table.columns if column.name == name][:1])
    for role in () if is_export(layout.table) else ROLES:
        layout.by_name(role)
    if Role.TITLE not in layout and any(Role.USER in column.roles for column in layout.table.columns):
        return
    layout.settle(Role.ID, layout.spare(lambda it: is_id(it.name)))
    if Role.TITLE in layout:  # The one column left, unless its values repeat as a genre's would.
        layout.settle(Role.ID, layout.spare(lambda it: not it.repeats()))
    layout.require([Role.ID])
    if len(lists := layout.spare(lambda it: holds_text(it) and it.mostly(lambda cell: "|" in cell))) == 1:
        layout.settle(Role.CATEGORIES, lists)
    texts = layout.spare(lambda it: holds_text(it) and 2 * len({*it.sample}) > len(it.sample))
    if len(texts := [column for column in texts if Role.ITEM in column.roles] or texts) == 1:
        layout.settle(Role.TITLE, texts)
    is_stock_list = (
        key(layout.first(Role.ID).name) != "itemid" and Role.DESCRIPTION not in layout.options.columns
    )
    if (
        Role.TITLE not in layout
        and is_stock_list
        and layout.first(Role.DESCRIPTION).mostly(lambda it: len(it) < 60)
    ):
        layout[Role.TITLE] = layout.pop(Role.DESCRIPTION)
    for column in layout.free(lambda it: not NO_ATTRIBUTE.match(it.name)):
        if 0 < len(name := attribute_name(unescape(column.name))) <= MAX_ID:
            layout.attributes[column] = name


def is_export(table: Table) -> bool:
    """Ours, in which any other name is an attribute's."""
    return tuple(table.names[:4]) == ITEM_FIELDS[:4]


def holds_text(column: Column) -> bool:
    is_plain = column.mostly(lambda cell: not is_number(cell) and cell.lower() not in TRUTH)
    return is_plain and not (is_id(column.name) or "." in column.name or looks_like_times(column.sample))
