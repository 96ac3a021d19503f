"""Tables written to CSV or Parquet: streamed, and in place only when whole."""

import csv
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from ddcf_core.errors import InputError
from ddcf_core.records.spreadsheet import escape

Columns = Sequence[Sequence[Any]]  # Some rows, as one sequence for each column.
Write = Callable[[Columns], None]
ROW_GROUP = 100_000


class Id(str):
    """Marks a column of ids that `import` is to read back."""


@contextmanager
def table_file(path: Path, columns: Mapping[str, type]) -> Iterator[Write]:
    """The name's ending picks the format. If the block fails, a file of that name stays as it was."""
    writer = {".csv": _csv, ".parquet": _parquet}.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"Cannot tell the format of {path}. Give a name that ends in .csv or .parquet.")
    with whole_file(path) as unfinished, writer(unfinished, columns) as write:
        yield write


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A file to write, which takes that name only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def _csv(path: Path, columns: Mapping[str, type]) -> Iterator[Write]:
    as_text = lru_cache(100_000)(lambda text: text and escape(text))
    cells: dict[type, Callable[[Any], Any]] = {str: as_text, bool: lambda flag: "true" if flag else "false"}
    cells[Id] = lru_cache(100_000)(lambda text: text and escape(text, is_id=True))
    formats = [cells.get(kind) for kind in columns.values()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)

        def write(part: Columns) -> None:
            formatted = (
                map(cell, values) if cell else values for cell, values in zip(formats, part, strict=True)
            )
            writer.writerows(zip(*formatted, strict=True))

        yield write


@contextmanager
def _parquet(path: Path, columns: Mapping[str, type]) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {str: pa.string(), int: pa.int32(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema({name: kinds[kind] for name, kind in columns.items()})
    pending: list[Any] = []

    def flush() -> None:
        if pending:
            writer.write_table(pa.Table.from_batches(pending))
            pending.clear()

    def write(part: Columns) -> None:
        pending.append(pa.record_batch(list(part), schema=schema))
        if sum(map(len, pending)) >= ROW_GROUP:
            flush()

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        yield write
        flush()
