"""The jobs that turn the whole database into files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from app.cli.table_files import Columns, Id, table_file
from ddcf_core.db import Store, User
from ddcf_core.errors import InputError
from ddcf_core.records.items import Item
from ddcf_core.records.spreadsheet import attribute_column, join_categories

RATING_COLUMNS = {"user_id": Id, "item_id": Id, "rating": float, "timestamp": float}
EVENT_COLUMNS = {
    "user_id": Id,
    "item_id": Id,
    "kind": str,
    "timestamp": float,
    "quantity": float,
    "order_id": Id,
    "event_id": Id,
}
ITEM_COLUMNS = {"item_id": Id, "title": str, "categories": str, "hidden": bool}


def export(store: Store, users: Iterable[tuple[str, User]], folder: Path) -> dict[str, int]:
    """Write ratings.csv, events.csv and items.csv, all or none, and count the rows of each."""
    present = [item for item in store.items()[1] if not item.deleted]
    item_columns, item_cells = _item_table(present)
    tables: dict[str, tuple[Mapping[str, type], Iterable[Columns]]] = {
        "ratings": (RATING_COLUMNS, _rating_parts(users)),
        "events": (EVENT_COLUMNS, _event_parts(store)),
        "items": (item_columns, [item_cells]),
    }
    for name, columns in zip(tables, (RATING_COLUMNS, EVENT_COLUMNS, ITEM_COLUMNS), strict=True):
        _check_replaceable(folder / f"{name}.csv", columns, with_nothing=not present)
    counts = dict.fromkeys(tables, 0)
    with ExitStack() as files:
        for name, (header, parts) in tables.items():
            write = files.enter_context(table_file(folder / f"{name}.csv", header))
            for part in parts:
                write(part)
                counts[name] += len(part[0])
    return counts


def _rating_parts(users: Iterable[tuple[str, User]]) -> Iterator[Columns]:
    for user_id, user in users:
        item_ids, values, times = user.history[:3]
        yield [[user_id] * len(item_ids), item_ids, values, _plain(times or ())]


def _event_parts(store: Store) -> Iterator[Columns]:
    for events in store.all_events():
        users, items, kinds, times, quantities, orders, ids, _ = zip(*events, strict=True)
        yield [users, items, kinds, _plain(times), _plain(quantities), orders, ids]


def _item_table(items: Sequence[Item]) -> tuple[dict[str, type], Columns]:
    """Past the first four, only the columns that some item has."""
    columns: dict[str, type] = {**ITEM_COLUMNS}
    cells: list[Sequence[Any]] = [
        [item.id for item in items],
        [item.title for item in items],
        [join_categories(item.categories) for item in items],
        [item.hidden for item in items],
    ]
    more: list[tuple[str, type, Sequence[Any]]] = [
        ("description", Id, [item.description for item in items]),  # Escaped as an id is, for a "NULL".
        ("created_at", float, _plain([item.created_at for item in items])),
    ]
    for name in sorted({name for item in items for name in item.attributes}):
        header, written = attribute_column(name, [item.attributes.get(name) for item in items])
        more.append((header, object, written))
    for name, kind, column in more:
        if any(column):
            columns[name] = kind
            cells.append(column)
    return columns, cells


def _plain(numbers: Iterable[float | None]) -> list[float | None]:
    """Whole numbers without their `.0`."""
    return [number and (int(number) if number % 1 == 0 else number) for number in numbers]


def _check_replaceable(path: Path, columns: Iterable[str], with_nothing: bool) -> None:
    """People keep their own data under these very names."""
    if not path.exists():
        return
    with path.open("rb") as file:
        header, has_rows = file.readline(1_000_000).rstrip(), bool(file.read(1))
    if not (header + b",").startswith(",".join([*columns, ""]).encode()):
        raise InputError(f"{path} is not an earlier export, so it was left alone. Choose another folder.")
    if has_rows and with_nothing:
        raise InputError(f"The database is empty, so {path} was left alone. Check DDCF_HOME.")
