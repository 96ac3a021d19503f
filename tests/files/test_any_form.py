"""A table of orders, written in any accepted form, reads back."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

NAMES = [
    ["user_id", "item_id", "event_type", "timestamp", "quantity", "order_id"],
    ["Customer ID", "SKU", "Action", "Order Date", "Qty", "InvoiceNo"],
]
IDS = st.sampled_from(
    ["007", "7", "NA", "1e5", "Zoë", "Müller", "a b", "a,b", "a;b", 'say "hi"', "two\nlines"]
)
ROWS = st.tuples(
    st.none() | IDS,
    IDS,
    st.sampled_from(["view", "purchase"]),
    st.integers(10**9, 17 * 10**8),
    st.sampled_from([1, 2, 2.5, 1200]),
    st.none() | IDS,
)
TIMES = [
    lambda moment: int(moment.timestamp()),
    lambda moment: int(moment.timestamp()) * 1000,
    datetime.isoformat,
    *(lambda moment, form=form: f"{moment:{form}}" for form in ("%Y%m%d%H%M%S", "%d %b %Y %I:%M:%S %p")),
]


def delimited(rows, draw):
    form = {
        "delimiter": draw(st.sampled_from(",;\t|")),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n"])),
    }
    text = io.StringIO()
    csv.writer(text, **form).writerows(draw(st.sampled_from([[], [["Our orders"], []]])) + rows)
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


def as_json(rows, draw):
    records = [{name: cell for name, cell in zip(rows[0], row, strict=True) if cell} for row in rows[1:]]
    records[-1] = dict(zip(rows[0], rows[-1], strict=True))
    forms = [
        "\n".join(map(json.dumps, records)),
        json.dumps(records, indent=1),
        json.dumps({"events": records}),
    ]
    return draw(st.sampled_from(forms)).encode()


def as_parquet(rows, _):
    parquet.write_table(pyarrow.table(list(zip(*rows[1:], strict=True)), rows[0]), file := io.BytesIO())
    return file.getvalue()


def as_workbook(rows, _):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/orders", content)
    return file.getvalue()


@settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(st.lists(ROWS, min_size=1, max_size=6), st.data())
def test_any_form_reads_back(files, rows, data):
    def one_of(choices):
        return data.draw(st.sampled_from(choices))

    spell, order = one_of(TIMES), data.draw(st.permutations(range(6)))
    table = [
        one_of(NAMES),
        *([*row[:3], spell(datetime.fromtimestamp(row[3], UTC)), *row[4:]] for row in rows),
    ]
    write = one_of([delimited, delimited, delimited, as_json, as_parquet, as_workbook])
    content = write([[row[at] for at in order] for row in table], data.draw)
    assert files.events(one_of([bytes, gzip.compress, bz2.compress, lzma.compress, zipped])(content)) == rows
