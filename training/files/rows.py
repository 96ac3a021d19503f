"""A table's rows, a block and a column at a time. Every row is either read or accounted for."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddcf_core.arrays import Mask
from ddcf_core.errors import InputError
from training.files.cells import Reader, mask
from training.files.sources import Block
from training.files.table import Column, Table

LISTED_ROWS = 20


class Rows:
    """One block. `kept` marks the rows that are data, and `bad` holds causes, by position."""

    def __init__(self, table: Table, block: Block, may_end_early: bool = True) -> None:
        self.unit, self.numbers = table.source.unit, np.asarray(block.numbers)
        self.mended: dict[Column, pa.Array] = {}  # These stand in for the file's own cells.
        self._cells = pa.concat_arrays([pc.utf8_trim_whitespace(block.rows.flatten()), pa.array([""])])
        self._widths = widths = pc.list_value_length(block.rows).to_numpy()
        self._starts = starts = np.cumsum(widths) - widths
        filled, width = np.append(0, np.cumsum(mask(pc.not_equal(self._cells, "")))), len(table.columns)
        self.kept = (filled[starts + widths] > filled[starts]) | bool(table.source.names)
        is_broken = np.isin(np.arange(len(widths)), list(block.broken))
        self.kept |= is_broken
        is_header = np.full(len(widths), bool(table.header))  # Files that were joined repeat it.
        for column, name in zip(table.columns, table.header, strict=False):
            if is_header.any():
                is_header &= mask(pc.equal(pc.utf8_ltrim(self.cells([column]), "\ufeff"), name))
        self.kept &= (self.numbers >= table.first_row) & ~is_header
        too_long = filled[starts + widths] > filled[starts + np.minimum(widths, width)]
        misfits = np.flatnonzero(
            self.kept & (is_broken | too_long | (widths < (2 if may_end_early else width)))
        )
        self.bad = {
            at: block.broken.get(at, f"{widths[at]} field(s) where the table has {width}")
            for at in misfits.tolist()
        }

    def cells(self, columns: Sequence[Column], gaps: Collection[str] = ()) -> pa.Array:
        """For each row, the first of these columns that is filled."""
        if not columns:
            return pa.repeat("", len(self.numbers))
        places = np.where(columns[0].at < self._widths, self._starts + columns[0].at, len(self._cells) - 1)
        cells = self.mended.get(columns[0]) or self._cells.take(places)
        if gaps or len(columns) > 1:
            return pc.if_else(pc.is_in(cells, pa.array(["", *gaps])), self.cells(columns[1:], gaps), cells)
        return cells

    def read(self, columns: Sequence[Column], reader: Reader) -> pa.Array:
        """The cells' values: the usual ones at once, and of the others each distinct one by itself."""
        if not columns:
            return pa.nulls(len(self.numbers), reader.type)
        cells = self.cells(columns, reader.gaps)
        values = reader.quick(cells) if reader.quick else pa.nulls(len(cells), reader.type)
        unread = np.flatnonzero(mask(values.is_null()) & self.kept)
        others = cells.take(unread).dictionary_encode()
        found, causes, codes = [], {}, others.indices.to_numpy()
        for code, cell in enumerate(others.dictionary.to_pylist()):
            try:
                found.append(reader.read(cell))
            except ValueError as error:
                found.append(None)
                causes[code] = f"in {columns[0]}, {error}"
        for at in np.flatnonzero(np.isin(codes, list(causes))):
            self.bad.setdefault(unread[at], causes[codes[at]])
        places = np.arange(len(cells))
        places[unread] = len(cells) + codes
        return pa.concat_arrays([values, pa.array(found, reader.type)]).take(places)


def whole_column(table: Table, columns: Sequence[Column], gaps: Collection[str] = ()) -> Iterator[str]:
    """The filled cells, with few repeats. Costs a pass over the file."""
    for block in table.source.blocks([column.at for column in columns]) if columns else ():
        rows = Rows(table, block)
        rows.kept[list(rows.bad)] = False
        yield from filter(None, rows.cells(columns, gaps).filter(rows.kept).unique().to_pylist())


class Omissions:
    """The rows that were left out, for the summary."""

    def __init__(self, skip_bad_rows: bool) -> None:
        self._skip, self._skipped, self._problems = skip_bad_rows, 0, list[str]()
        self.file = ""  # Stands before each bad row.
        self.passed: Counter[str] = Counter()

    def pass_over(self, rows: Rows, which: Mask, why: str) -> None:
        which = which & rows.kept
        which[list(rows.bad)] = False
        self.passed[why] += int(which.sum())
        rows.kept &= ~which

    def settle(self, rows: Rows) -> None:
        """Stop at the block's bad rows, or else count and drop them."""
        listed = [f"{rows.unit} {rows.numbers[at]}: {rows.bad[at]}" for at in sorted(rows.bad)[:LISTED_ROWS]]
        if listed and not self._skip:
            remedy = "Correct the file, or pass --skip-bad-rows to go on without such rows."
            raise InputError("\n  ".join(listed[:5]) + f"\n{remedy}")
        self._problems += [self.file + problem for problem in listed[: LISTED_ROWS - len(self._problems)]]
        self._skipped += len(rows.bad)
        rows.kept[list(rows.bad)] = False

    def lines(self) -> Iterator[str]:
        yield from (f"passed over {count:,} {why}" for why, count in self.passed.items() if count)
        if self._skipped:
            yield f"skipped {self._skipped:,} bad row(s):"
            yield from (f"  {problem}" for problem in self._problems)
        if self._skipped > len(self._problems):
            yield f"  and {self._skipped - len(self._problems):,} more"
