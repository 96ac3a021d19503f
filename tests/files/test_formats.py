"""The same four ratings, saved in every way, read the same."""

import bz2
import gzip
import json
import lzma
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from ddcf_core.errors import InputError

NAMES = ["user_id", "item_id", "rating", "timestamp"]
ROWS = [
    ("Zoë", "007", 4.5, 1700000000),
    ("NA", "1e5", 0.0, 1700000100),
    ("42", "9007199254740993123", -2.0, 1700000200),
    ("42", "7", 3.5, 1700000300),
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def text(delimiter=",", header=True, end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in [NAMES] * header + ROWS)


def each_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(text().splitlines()))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


FORMS = {
    "no last line end": text().rstrip(),
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text("\t", end="\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "Windows-1252": text().encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "gzipped UTF-16": gzip.compress(text().encode("utf-16")),
    "blank lines": "\n" + text(end="\n\n  \n"),
    "rows of empty cells": ",,,\n" + text(end="\n,,,\n"),
    "title rows": "Ratings of our shop, May 2024\nExported by: admin\n\n" + text(";"),
    "title rows from a spreadsheet": "Customer ratings,,,\nRows,4,,\n,,,\n" + text(),
    "title row without a header": "Ratings\n" + text(header=False),
    "title with a comma, no header": "Our ratings, all shops\n" + text(header=False),
    "a last column without a name": each_line(lambda number, line: line + (",x" if number else ",")),
    "comments": "# made by a script, in 2024\n" + text(header=False),
    "Excel's separator line": "sep=;\n" + text(";"),
    "stray spaces": " " + text(" , ", end=" \n "),
    "aligned columns": text("    ", end=" \n  "),
    "quotes": each_line(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "quotes and spaces": each_line(lambda _, line: '"' + line.replace(",", '" , "') + '" '),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas without a header": text(";", header=False).replace(".", ","),
    "decimal commas between spaces": text(" ", header=False).replace(".", ","),
    "a delimiter at the end": text(end=",\n"),
    "empty first column": each_line(lambda _, line: f",{line}"),
    "pandas' index": each_line(lambda number, line: f"{number - 1 if number else ''},{line}"),
    "pandas' index, read again": each_line(lambda number, line: f"{number or 'Unnamed: 0'},{line}"),
    "R's row numbers": each_line(lambda number, line: f"{number},{line}" if number else line),
    "extra columns": each_line(
        lambda number, line: line + (',3,"Good,\nso good"' if number else ",age,text")
    ),
    "another order": each_line(lambda _, line: ",".join(reversed(line.split(",")))),
    "the header again": each_line(lambda number, line: f"{','.join(NAMES)}\n{line}" if number == 3 else line),
    "bzip2": bz2.compress(text().encode()),
    "xz": lzma.compress(text().encode()),
    "files with a BOM, joined": each_line(
        lambda n, line: f"\ufeff{','.join(NAMES)}\n{line}" if n == 3 else line
    ),
    "ids kept from a spreadsheet": text().replace(",007", ',="007"'),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "a JSON array": json.dumps(RECORDS),
    "a JSON array from PowerShell": json.dumps(RECORDS, indent=4, ensure_ascii=False).encode("utf-16"),
    "JSON objects, indented": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "the API's body": json.dumps({"ratings": RECORDS}),
    "another API's reply": json.dumps({"total": 4, "links": [{"next": None}], "data": {"rows": RECORDS}}),
    "inner objects": json.dumps(
        [{"user": {"id": row[0]}} | dict(zip(NAMES[1:], row[1:], strict=True)) for row in ROWS]
    ),
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|", " ", "::"])
def test_delimiters(files, delimiter, header):
    assert files.ratings(text(delimiter, header)) == ROWS


@pytest.mark.parametrize("form", FORMS)
def test_forms(files, form):
    assert files.ratings(FORMS[form]) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(files, encoding):
    content = "user,item,text\n" + f"a,b,{'x' * 999}\n" * 1500 + "Zoë,Amélie,x\n"
    assert files.ratings(content.encode(encoding))[-1][:2] == ("Zoë", "Amélie")


@pytest.mark.parametrize("shift", ["", "x", "xx"])
def test_a_large_file_of_wide_characters_stays_utf8(files, shift):
    content = f"user,item,text\na,b,{shift}\n" + f"é,b,{'€' * 999}\n" * 500
    assert files.ratings(content)[-1][0] == "é"


def test_json_numbers_keep_their_digits(files):
    lines = (
        '{"user": 12345678901234567890123, "item": 1e5, "rating": 4}\n{"rating": "3", "item": "a", "user": 7}'
    )
    assert files.ratings(gzip.compress(lines.encode())) == [
        ("12345678901234567890123", "1e5", 4, None),
        ("7", "a", 3, None),
    ]


def test_a_free_form_object_adds_no_columns(files):
    records = [{"user": "u", "item": "i", "style": {f"key {at}": 1}} for at in range(2500)]
    assert len(files.ratings(json.dumps(records))) == 2500


def test_parquet(files):
    columns = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))
    nanoseconds = [time * 10**9 + 1 for time in columns["timestamp"]]
    columns["timestamp"] = pyarrow.array(nanoseconds, pyarrow.timestamp("ns", "Asia/Tokyo"))
    columns["user_id"] = pyarrow.array(columns["user_id"]).dictionary_encode()
    parquet.write_table(pyarrow.table(columns | {"photo": [b"\xff"] * 4}), files.path)
    assert files.ratings() == ROWS


def test_parquet_numbers_as_ids(files):
    parquet.write_table(pyarrow.table({"user": [2**62 + 1], "item": [42.0], "liked": [True]}), files.path)
    assert files.ratings() == [(str(2**62 + 1), "42", 1, None)]


def test_parquet_decimals_as_ids_beside_columns_of_any_type(files):
    columns = {
        "user": pyarrow.array([Decimal("42.00")], pyarrow.decimal128(12, 2)),
        "item": pyarrow.array([Decimal(10**30 + 1)], pyarrow.decimal128(38, 0)),
        "rating": [Decimal("4.5")],
        "span": pyarrow.array([1], pyarrow.duration("ns")),
        "moments": pyarrow.array([[1]], pyarrow.list_(pyarrow.timestamp("ns"))),
        "far": pyarrow.array([2**31 - 1], pyarrow.date32()),
        "pairs": pyarrow.array([[("a", 1)]], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        "inner": [{"a": {"b": b"\xff"}}],
        "nothing": [None],
    }
    parquet.write_table(pyarrow.table(columns), files.path)
    assert files.ratings() == [("42", str(10**30 + 1), 4.5, None)]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("shift_jis", "青い陶器のマグカップ"),
        ("gbk", "蓝色陶瓷杯子和儿童木制玩具"),
        ("cp1251", "Синяя чашка для чая"),
        ("cp1250", "Dřevěná hračka pro děti"),
        ("cp1252", "Hélène’s crème brûlée"),
        ("utf-16-le", "Crème"),
    ],
)
def test_encodings(files, encoding, title):
    assert files.items(f"id,title\n1,{title}\n".encode(encoding))[0][1] == title


def test_an_encoding_can_be_named(files):
    assert files.items("id,title\n1,Crème\n".encode("cp850"), encoding="cp850")[0][1] == "Crème"
    with pytest.raises(InputError, match="cannot be read as klingon"):
        files.items(encoding="klingon")


def test_workbook(files):
    def typed(user, item, rating, time):
        moment = datetime.fromtimestamp(time, UTC).replace(tzinfo=None)
        return [None, 42 if user == "42" else user, item, rating, moment]

    rows = [["Our ratings"], [], [None, *NAMES], *(typed(*row) for row in ROWS)]
    workbook(files.path, Notes=[["Read me"]], Empty=[], Ratings=rows, Items=[["id", "title"], [7, 1984]])
    assert files.ratings() == ROWS
    assert "sheet 'Ratings'" in files.summary
    assert files.items() == [("7", "1984", None, None)]


def test_two_sheets_of_ratings_are_not_chosen_between(files):
    workbook(files.path, May=[NAMES, *ROWS], June=[NAMES, *ROWS])
    with pytest.raises(InputError, match="'May' and sheet 'June'"):
        files.ratings()


def test_an_id_that_a_spreadsheet_rounded_is_refused(files):
    workbook(files.path, Ratings=[[], NAMES[:3], [1, 2, 3], [9007199254740993123, 1, 5]])
    with pytest.raises(InputError, match=r"row 4: .* store ids as text"):
        files.ratings()
