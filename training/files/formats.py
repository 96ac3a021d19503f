"""Open a file by what it holds, whatever its name."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ddcf_core.errors import InputError
from training.files.rows import Row, Source, as_text
from training.files.text import open_text


def open_sources(path: Path) -> list[Source]:
    """One source, or one for each sheet of a workbook."""
    if not path.exists():
        raise InputError("no such file. Check the path.")
    if not path.is_file():
        raise InputError("a folder or a pipe. Give the path of a file.")
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return [Source("Parquet", partial(parquet_rows, path), named=True, unit="row")]
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return open_workbook(path)
    return [open_text(path)]


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as arrow  # Slow to load, and most files do without.
    from pyarrow import parquet, types

    def cells(column: arrow.Array) -> list[str]:
        if types.is_timestamp(column.type):  # Python's datetime has no nanoseconds.
            column = column.cast(arrow.timestamp(column.type.unit)).cast(arrow.string())
        elif types.is_integer(column.type):
            column = column.cast(arrow.string())
        return [as_text(value) for value in column.to_pylist()]

    try:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            yield 0, file.schema_arrow.names
            batches = file.iter_batches(batch_size=10_000)
            rows = (list(row) for batch in batches for row in zip(*map(cells, batch.columns), strict=True))
            yield from enumerate(rows, 1)
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet file is damaged ({error}). Export it again.") from None


def open_workbook(path: Path) -> list[Source]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def source(name: str) -> Source:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)

        def rows() -> Iterator[Row]:
            if sheet.height:
                yield from enumerate((list(map(as_text, row)) for row in sheet.iter_rows()), 1)

        return Source(f"sheet {name!r}", rows, unit="row")

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        return [
            source(sheet.name) for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError:
        raise InputError(
            "an archive or a damaged workbook. Unpack it and give the file inside, or save it again."
        ) from None
