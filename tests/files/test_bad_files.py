"""No row is dropped without a word, and what is not a rating file is called so."""

import gzip
import lzma
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ddcf_core.errors import InputError

GOOD = "user,item,rating\n" + "a,x,4\n" * 3


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,y,five", "'five' is not a number"),
        ("b,y,nan", "'nan' is not a number"),
        ("b,y,1e999", "too large"),
        ('b,y,"1,250"', "decimal or thousands"),
        ("b,y,", "in 'rating', the cell is empty"),
        (" ,y,4", "in 'user', the cell is empty"),
        ("b,y", "2 field"),
        ("b,y,4,5", "4 field"),
        ("#b", "1 field"),
        (f"b,{'y' * 257},4", "limit of 256"),
        (f'b,"{"y" * 140_000}",4', "limit of 131,072"),
        ("b,9.78044E+12,4", "'9.78044E.12' was rounded by a spreadsheet"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_row_fails_with_its_line_or_is_reported(files, row, cause):
    with pytest.raises(InputError, match=f"(?s)line 6: .*{cause}.*--skip-bad-rows"):
        files.ratings(f"{GOOD}\n{row}\nc,z,1\n")
    assert [user for user, *_ in files.ratings(skip_bad_rows=True)] == [*"aaac"]
    assert "skipped 1 bad row(s):\n    line 6: " in files.summary
    assert "2 users of 2 items" in files.summary


def test_a_bad_first_row_is_not_taken_for_a_header(files):
    with pytest.raises(InputError, match="line 1: "):
        files.ratings("1,2,five\n1,3,4\n2,3,4\n")


def test_rows_above_a_header_that_was_sorted_down_are_not_taken_for_titles(files):
    with pytest.raises(InputError, match="line 4: "):
        files.ratings("1,2,3\n2,2,4\n3,2,4\nuser,item,rating\n")


def test_lines_count_through_line_breaks_in_cells(files):
    with pytest.raises(InputError, match="line 5: "):
        files.ratings('user,item,rating,text\na,x,4,"one\ntwo\nthree"\nb,y,?,\n')


def test_an_open_quote_does_not_swallow_rows(files):
    with pytest.raises(InputError, match="line 2: a quote is not closed"):
        files.ratings('user,item,rating,text\na,x,4,"so\nb,y,3,\nc,z,2,"good, yes"\nd,z,?,\n')
    assert [user for user, *_ in files.ratings(skip_bad_rows=True)] == ["b", "c"]
    assert "line 5: " in files.summary


def test_a_bad_json_line(files):
    good = '{"user": 1, "item": 2}\n'
    with pytest.raises(InputError, match=r"line 2: not a JSON object\n  line 3: .*broken character"):
        files.ratings(good + "[" * 100_000 + '\n{"user": "\\ud800", "item": 2}\n' + good)


NOT_RATINGS = {
    "empty": ("", "is empty"),
    "blank": ("\ufeff\n \n", "is empty"),
    "header alone": ("user,item,rating\n", "holds no ratings"),
    "item file": ("movieId,title,genres\n1,Heat,Crime\n", "--items"),
    "item file without a header": ("1::Heat (1995)::Crime\n2::Up (2009)::Comedy\n", "--items"),
    "titles without a header": ("1,Heat (1995)\n2,Up (2009)\n", "--items"),
    "items under other names": ("sku,called\nA1,Tea\nA2,Jam\n", "cannot tell which column is the user"),
    "one column": ("a\nb\n", "one column"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
    "cut zip": (b"PK\x03\x04" + bytes(40), "damaged"),
    "cut JSON": ('[{"user": 1, "item": 2}, {"us', "damaged"),
    "bottomless JSON": ('[{"user": ' + "[" * 100_000, "nested deeper than the limit"),
    "cut xz": (lzma.compress(GOOD.encode())[:-20], "damaged"),
    "two encodings": (
        f"{GOOD}é,x,4\n".encode() + b"a,x,4\n" * 400_000 + b"\xe9,x,4\n",
        "after line.*--encoding",
    ),
    "a column for each item": ("user_id,101,102\nann,4,5\nbob,2,3\n", "a column for each item"),
    "a column for each title": (
        "user,Alien,Heat,Up,Jaws\nann,4,,5,1\nbob,2,3,,1\n",
        "a column for each item",
    ),
    "a matrix with an empty corner": (",101,102\nann,4,5\nbob,2,3\n", "a column for each item"),
    "a matrix without names": ("1,4,5,0,1\n2,2,3,1,0\n", "a column for each item"),
    "a line for each user": ("1 7 8 9\n2 8 9\n3 7 5 6 9\n", "list of items"),
    "two lines for two users": ("1 70 80 90 12\n2 80 90 33 14\n", "list of items"),
    "lists in cells": ('user,items\nann,"a,b"\nbob,c\n', "list of items"),
    "lists with spaces": ("user_id:token\titem_id_list:token_seq\n1\t7 8\n2\t9\n", "list of items"),
    "lists under a plain name": ("user,item_id\nann,a|b\nbob,b|c|d\n", "list of items"),
    "lists in JSON": ('{"user": 1, "item": [2, 3]}\n', "list of items"),
    "a column for each of two": ("customer,Milk,Bread\na,1,0\nb,0,1\n", "a column for each item"),
    "a score beside orders": ("user,item,order_id,total_score\nu,i,1,3\n", "--rating-column 'total_score'"),
    "a label": ("user,item,interaction\nu,i,0\n", "values in 'interaction'"),
    "thumbs": ("user,item,thumbs\nu,i,down\n", "--rating-column none"),
    "feedback in other words": ("user,item,feedback\nu,i,negative\n", "'negative' is not a number"),
    "JSON without keys": ('[["u", "i"],\n["v", "j"]]', "holds no records"),
    "an unknown number": ("user,item,store\nu,i,3\n", "--rating-column 'store'.*--rating-column none"),
    "cut gzip": (gzip.compress(GOOD.encode())[:-9], "damaged"),
    "cut Parquet": (b"PAR1" + bytes(40), "damaged"),
    "endless line": (gzip.compress(GOOD.encode() + b"x" * 5_000_000), "line 5 is over the limit"),
    "endless row": ("a," * 3000, "limit of 2,000"),
}


@pytest.mark.parametrize("kind", NOT_RATINGS)
def test_what_is_not_ratings(files, kind):
    content, message = NOT_RATINGS[kind]
    with pytest.raises(InputError, match=f"^{files.path}: .*{message}"):
        files.ratings(content)


PIECES = [
    *',;\t| "\n\r\0',
    "::",
    "user",
    "id",
    "title",
    "rating",
    "time",
    "4",
    "é",
    "1/2/2024",
    "{",
    "[",
    "\n",
]


@settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=40))
def test_any_file_is_read_or_refused_with_a_message(files, content):
    for read in (files.ratings, files.items):
        with suppress(InputError):
            rows = read(content, skip_bad_rows=True)
            assert all(row[0 if read == files.items else 1] for row in rows)
