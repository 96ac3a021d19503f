"""Find the files under a path, and open each by what it holds, whatever its name."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

import ijson
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ddcf_core.errors import InputError
from training.files.sources import BLOCK_ROWS, Block, Row, Source, as_text, block_of, blocks_of
from training.files.text import open_text

File = Path | zipfile.Path

PACKERS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, CalamineError, ijson.JSONError)
LITTER = re.compile(
    r"\.|~\$|__MACOSX|_(SUCCESS|committed|started|(common_)?metadata)|Thumbs\.db|desktop\.ini"
)  # What programs leave in folders.


def members(path: File) -> Iterator[File]:
    """The files of a folder or a zip archive, in order, or else the file itself."""
    if isinstance(path, Path) and path.is_file() and zipfile.is_zipfile(path):
        with naming(path), zipfile.ZipFile(path) as archive:
            if not {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:  # These mark a workbook.
                yield from members(zipfile.Path(archive))
                return
    if not path.is_dir():
        yield path
        return
    inside: list[File] = [*path.iterdir()]
    for inner in sorted(inside, key=str):
        if not LITTER.match(inner.name):
            yield from members(inner)


@contextmanager
def naming(file: File) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from None
    except (*DAMAGE, pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # The system's fault, not the content's.
            raise
        cause = " ".join(" ".join(str(error).splitlines()[:2]).split())
        raise InputError(f"{file}: the file is damaged ({cause}). Export, copy or unpack it again.") from None


@contextmanager
def unpacked(file: File) -> Iterator[IO[bytes]]:
    try:
        stream: Any = file.open("rb")
    except RuntimeError as error:  # A password, or a method that zipfile lacks.
        raise InputError(f"{error}. Unpack the archive first.") from None
    with stream, PACKERS.get(stream.peek(3)[:3], nullcontext)(stream) as content:
        yield content


def open_sources(file: File, encoding: str | None) -> list[Source]:
    """One source, or one for each sheet of a workbook or array of a JSON document."""
    if not file.is_file():
        raise InputError("a pipe, or no such file. Give the path of a file or a folder.")
    with unpacked(file) as stream:
        magic = stream.read(4)
        stream.seek(0)
        if magic == b"PAR1":
            from pyarrow.parquet import ParquetFile  # Slow to load, and most files do without.

            names = ParquetFile(stream).schema_arrow.empty_table().flatten().column_names
            return [Source("Parquet", partial(parquet_blocks, file), names, "row")]
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            book = CalamineWorkbook.from_filelike(stream)
            shown = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            return [sheet_source(book, name) for name in shown]
    return open_text(partial(unpacked, file), encoding)


def sheet_source(book: CalamineWorkbook, name: str) -> Source:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)

    def rows() -> Iterator[Row]:
        return enumerate((list(map(as_text, row)) for row in (sheet.iter_rows() if sheet.height else ())), 1)

    return Source(f"sheet {name!r}", lambda _: blocks_of(rows()), unit="row")


def parquet_blocks(file: File, wanted: Collection[int] | None) -> Iterator[Block]:
    from pyarrow.parquet import ParquetFile

    with unpacked(file) as stream:
        done = 0
        for batch in ParquetFile(stream, pre_buffer=False).iter_batches(BLOCK_ROWS if wanted else 500):
            numbers = range(done + 1, (done := done + len(batch)) + 1)
            yield block_of(numbers, pa.table(batch).flatten().columns, wanted, parquet_cells)


def parquet_cells(chunks: pa.ChunkedArray) -> pa.Array:
    column = chunks.combine_chunks()
    if pa.types.is_timestamp(column.type):  # As UTC. Python's datetime has no nanoseconds.
        column = column.cast(pa.timestamp(column.type.unit))
    if pa.types.is_temporal(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.string()).fill_null("")
    try:
        return pa.array(map(as_text, column.to_pylist()), pa.string())
    except (ValueError, OverflowError, pa.ArrowException):  # A type that Python lacks spoils only its column.
        return pa.repeat("\0", len(column))
