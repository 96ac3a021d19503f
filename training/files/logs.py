"""Read files of ratings and events, streamed."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.arrays import Ints
from ddcf_core.ratings import Ratings
from ddcf_core.records.events import GUEST, RETURN, Events
from ddcf_core.records.limits import MAX_KIND, MAX_QUANTITY
from ddcf_core.records.spreadsheet import NO_ID, NO_VALUE, decimal_mark
from training.files.cells import TEXT, Reader, checked, mask, read_amount, read_text
from training.files.items import Descriptions
from training.files.layout import Layout
from training.files.names import AMOUNTS, Role, key
from training.files.rows import Omissions
from training.files.values import categories, ids, times, values_of

BATCH_ROWS = 50_000  # The store knows a file again by its batches, so this number must stay.
CALLED_OFF = pa.array(["cancelled", "canceled", "failed", "voided", "trash", "checkout-draft"])
REFUNDED = pa.array(["refunded", "returned"])


def log_batches(
    layout: Layout, file: int, omissions: Omissions, described: Descriptions
) -> Iterator[Ratings | Events]:
    """In file order, each with its own vocabularies. Titles and categories go to `described`."""
    held = None
    for rows in clean_rows(layout, omissions):
        described.add_columns(rows[Role.ITEM], rows[Role.TITLE], rows[Role.CATEGORIES])
        held = pa.concat_tables([held, rows]) if held else rows
        while len(held) >= BATCH_ROWS:
            yield from batches_of(held[:BATCH_ROWS], file)
            held = held[BATCH_ROWS:]
    if held:
        yield from batches_of(held, file)


def readers_of(layout: Layout) -> dict[Role, Reader]:
    has_events = bool(layout[Role.KIND]) or not layout[Role.RATING]
    gaps = NO_ID if has_events else ()

    mark = decimal_mark(chain(*layout.table.head)) if layout[Role.QUANTITY] else None

    def kind(cell: str) -> str | None:
        if not (text := read_text(cell).lower() or layout.options.kind) and not layout[Role.RATING]:
            raise ValueError("the cell is empty, and there is no --kind")
        return checked(layout.vendor.kinds.get(text, text), MAX_KIND) if text else None

    def amount(cell: str, **how: Any) -> float | None:
        return None if has_events and cell.lower() in NO_VALUE else read_amount(cell, **how)

    return {
        Role.USER: ids(layout, Role.USER, (*gaps, *layout.vendor.guest), optional=has_events),
        Role.ITEM: ids(layout, Role.ITEM, gaps),
        Role.RATING: Reader(amount, pa.float64()),
        Role.TIME: times(layout, Role.TIME),
        Role.KIND: Reader(kind),
        Role.QUANTITY: Reader(partial(amount, limit=MAX_QUANTITY, mark=mark), pa.float64()),
        Role.ORDER: ids(layout, Role.ORDER, gaps, optional=True),
        Role.EVENT: ids(layout, Role.EVENT, gaps, optional=True),
        Role.STATUS: Reader(lambda cell: cell.lower().removeprefix("wc-")),
        Role.TITLE: TEXT,
        Role.CATEGORIES: categories(layout),
    }


def usual_kind(layout: Layout) -> str:
    told = (kind for kind, names in AMOUNTS.items() if key(layout.first(Role.QUANTITY).name) in names.split())
    return layout.options.kind or next(told, "purchase" if layout[Role.ORDER] else "like")


def clean_rows(layout: Layout, omissions: Omissions) -> Iterator[pa.Table]:
    """A column for each role. A row with a rating is a rating, and any other an event."""
    for rows, values in values_of(layout, readers_of(layout), omissions):
        is_event = mask(values[Role.RATING].is_null())
        for at in np.flatnonzero(rows.kept & ~is_event & mask(values[Role.USER].is_null())):
            rows.bad.setdefault(int(at), "a rating needs a user")
        omissions.settle(rows)
        kinds = values[Role.KIND].fill_null(usual_kind(layout))
        quantities = values[Role.QUANTITY].fill_null(1)
        kinds = pc.if_else(
            pc.or_(pc.less(quantities, 0), pc.is_in(values[Role.STATUS], REFUNDED)), RETURN, kinds
        )
        is_zero = mask(pc.equal(quantities, 0))
        # Beside a column of kinds, 0 is also what a view has for no quantity.
        is_counted = mask(pc.equal(kinds, "purchase") if layout[Role.KIND] else pc.not_equal(kinds, RETURN))
        omissions.pass_over(rows, is_event & is_zero & is_counted, "rows with a quantity of 0")
        is_called_off = mask(pc.is_in(values[Role.STATUS], CALLED_OFF))
        omissions.pass_over(rows, is_event & is_called_off, "rows of cancelled or failed orders")
        values |= {Role.KIND: kinds, Role.QUANTITY: pc.if_else(is_zero, 1.0, pc.abs(quantities))}
        yield pa.table(values).filter(rows.kept)


def batches_of(rows: pa.Table, file: int) -> Iterator[Ratings | Events]:
    def coded(role: Role) -> tuple[list[str], Ints]:
        column = part[role].combine_chunks().dictionary_encode()
        return column.dictionary.to_pylist(), column.indices.fill_null(GUEST).to_numpy()

    def optional(role: Role) -> list[str | None] | None:
        return part[role].to_pylist() if part[role].null_count < len(part) else None

    for are_ratings in (True, False):
        if part := rows.filter(pc.equal(rows[Role.RATING].is_valid(), are_ratings)):
            (user_ids, users), (item_ids, items), (kinds, kind) = map(
                coded, (Role.USER, Role.ITEM, Role.KIND)
            )
            values, moments, quantities = (
                part[role].to_numpy() for role in (Role.RATING, Role.TIME, Role.QUANTITY)
            )
            if are_ratings:
                yield Ratings(user_ids, item_ids, users, items, values.astype(np.float32), moments)
            else:
                more = optional(Role.ORDER), optional(Role.EVENT), file
                yield Events(user_ids, item_ids, kinds, users, items, kind, moments, quantities, *more)
