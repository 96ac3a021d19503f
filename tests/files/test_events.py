"""Files of events and orders."""

import json

import pytest

from ddcf_core.errors import InputError
from training.files import Files, text

TIME = 1700000000


def test_order_lines(files):
    content = (
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID\n"
        "1,A,MUG,6,2023-11-14 22:13:20,2.55,17.0\n"
        "2,A,MUG,1,2023-11-14 22:13:20,2.55,\n"
        "C3,A,damaged,-2,2023-11-14 22:13:20,0,18.0\n"
        "4,B,,0,2023-11-14 22:13:20,0,18.0\n"
    )
    assert files.events(content) == [
        ("17", "A", "purchase", TIME, 6, "1"),
        (None, "A", "purchase", TIME, 1, "2"),
        ("18", "A", "return", TIME, 2, "C3"),
    ]
    assert [edit[:2] for edit in files.edits] == [("A", "MUG")]
    assert "every id in 'CustomerID' ends in .0" in files.summary
    assert "passed over 1 rows with a quantity of 0" in files.summary


def test_one_other_id_anywhere_keeps_the_decimals(files):
    assert files.events("user,item\n" + "7.0,a\n" * 600 + "7.5,a\n")[0][0] == "7.0"


@pytest.mark.parametrize(
    ("quantity", "price", "expected"),
    [
        ("1.200", "4,5", ("like", 1200)),
        ("1,200", "4.5", ("like", 1200)),
        ("1.200", "4.5", ("like", 1.2)),
        ("1 200", "4", ("like", 1200)),
        ("(2)", "4", ("return", 2)),
        ("2-", "4", ("return", 2)),
    ],
)
def test_the_file_s_other_numbers_tell_decimals_from_thousands(files, quantity, price, expected):
    assert files.events(f"user;item;quantity;price\nu;a;{quantity};{price}\n")[0][2::2] == expected


def test_a_row_of_data_is_no_header_for_holding_known_words(files):
    assert len(files.events("ann,book,purchase\nbob,pen,purchase\ncy,mug,purchase\n")) == 3


def test_guests(files):
    rows = files.events("user,item,event\n,a,view\nNULL,a,view\nnan,a,view\n\\N,a,view\nNA,a,view\n")
    assert [row[0] for row in rows] == [None, None, None, None, "NA"]
    assert "4 are guests'" in files.summary


def test_baskets_need_no_user(files):
    assert files.events("order_id,sku,qty\n1,a,2\n") == [(None, "a", "purchase", None, 2, "1")]


@pytest.mark.parametrize(
    ("name", "options", "kind"),
    [
        ("Hours", {}, "play"),
        ("plays", {}, "play"),
        ("Purchase", {}, "purchase"),
        ("quantity", {}, "like"),
        ("Hours", {"kind": "watch"}, "watch"),
        ("laps", {"quantity_column": "laps", "kind": "run"}, "run"),
    ],
)
def test_the_kind_without_a_column_of_kinds(files, name, options, kind):
    assert files.events(f"User_ID\tGame_ID\t{name}\n1\t2\t14.9\n", **options) == [
        ("1", "2", kind, None, 14.9, None)
    ]


def test_an_empty_kind_is_a_bad_row_unless_one_is_given(files):
    with pytest.raises(InputError, match=r"line 3: .*--kind"):
        files.events("user,item,kind\nu,a,View\nu,b,\n")
    assert [row[2] for row in files.events(kind="click")] == ["view", "click"]


def test_ratings_among_events_stay_ratings(files):
    rows = files.ratings("user,item,event,rating\nu,a,view,\nu,a,rate,2\n", kind="click")
    assert rows == [("u", "a", 2, None), ("u", "a", "view", None)]


def test_a_key_may_come_late_in_json(files):
    event = {"user_id": "u", "item_id": "a", "kind": "purchase"}
    rows = files.events(json.dumps({"events": [event] * 1500 + [event | {"quantity": 3, "order_id": 9}]}))
    assert rows[-1] == ("u", "a", "purchase", None, 3, "9")


def test_an_event_id_that_several_items_share_merges_nothing(files):
    assert len(Files([files.write("event_id,user,item\n1,u,a\n1,u,b\n")]).log()) == 2
    assert len(Files([files.write("event_id,user,item,time\n1,u,a,1\n1,u,a,2\n")]).log()) == 1


def test_lines_count_on_from_plain_text_into_quoted(files, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 50)
    content = "user,item,qty\n" + "u,a,1\n\n" * 20 + "u,a,x\n" + 'u,"a\nb",1\n' * 20 + "u,a,y\n"
    assert len(files.events(content, skip_bad_rows=True)) == 40
    assert "line 42: " in files.summary
    assert "line 83: " in files.summary
