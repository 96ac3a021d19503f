"""What the columns of a rating file mean."""

import json

import pytest

from ddcf_core.errors import InputError

TIME = 1700000000
DATED, UNDATED, UNRATED = ("u", "i", 4, TIME), ("u", "i", 4, None), ("u", "i", "like", None)


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("userId,movieId,rating,timestamp", f"u,i,4,{TIME}", DATED),
        ("User ID,Product ID,Stars (1-5),Rated At", f"u,i,4,{TIME}", DATED),
        ("SCORE,SKU,CUSTOMER_ID", "4,i,u", UNDATED),
        ("user_id:token,item_id:token,rating:float", "u,i,4", UNDATED),
        ("User-ID,ISBN,Book-Rating", "u,i,4", UNDATED),
        ("user_id,book_id,is_read,rating,is_reviewed", "u,i,1,4,0", UNDATED),
        ("user_id,user_name,product_name,product_id,rating", "u,Ann,Tea,i,4", UNDATED),
        ("Id,ProductId,UserId,ProfileName,Score,Time,Summary", f"1,i,u,Ann,4,{TIME},Good", DATED),
        ("customer_id,review_id,product_id,product_parent,star_rating,total_votes", "u,r,i,9,4,2", UNDATED),
        ("id,user_id,item_id,rating,created_at,updated_at", f"1,u,i,4,{TIME - 9},{TIME}", DATED),
        ("id,review_id,user_id,cheese_id,rating,city", "1,2,u,i,4,Rome", UNDATED),
        ("user,cheese,rating", "u,i,4", UNDATED),
        ("user,title,rating", "u,i,4", UNDATED),
        ("taster,item,rating", "u,i,4", UNDATED),
        ("user,item,city,feedback,seen", f"u,i,Rome,4,{TIME}", DATED),
        ("user,item,review", "u,i,4", UNDATED),
        ("user,cheese,rating,review", "u,i,4,Ripe", UNDATED),
        ("user,item", "u,i", UNRATED),
        ("user,item,order_id,price", "u,i,17,4.99", ("u", "i", "purchase", None)),
        ("user,item,order_placed", "u,i,2023-11-14T22:13:20", ("u", "i", "like", TIME)),
        ("user,item,rating,views,clicks,invoice_id,basket_id", "u,i,4,1,2,3,4", UNDATED),
        ("user,item,price", "u,i,4.99", UNRATED),
        ("user,item,preference,order_id", "u,i,4,17", UNDATED),
        ("user,item,feedback", "u,i,Dislike", ("u", "i", "dislike", None)),
        ("user,item,event,value", "u,i,view,4", ("u", "i", "view", None)),
        ("user,item,type,day", "u,i,click,2023-11-14 22:13:20", ("u", "i", "click", TIME)),
        ("user,item,rating,birthday", "u,i,4,1999-01-31", UNDATED),
        ("user,item,rating,order_date,ship_date", f"u,i,4,{TIME},{TIME + 9}", DATED),
        ("timestamp,visitorid,event,itemid,transactionid", f"{TIME}000,u,view,i,", ("u", "i", "view", TIME)),
        ("", f"u,i,view,{TIME}", ("u", "i", "view", TIME)),
        ("user,item,timestamp", f"u,i,{TIME}", ("u", "i", "like", TIME)),
        ("", "u,i", UNRATED),
        ("", f"u,i,{TIME}", ("u", "i", "like", TIME)),
        ("", "alice,book", ("alice", "book", "like", None)),
    ],
)
def test_roles(files, header, row, expected):
    assert files.ratings(f"{header}\n{row}\n{row}\n") == [expected] * 2


@pytest.mark.parametrize(
    "record",
    [
        {"reviewerID": "u", "asin": "i", "reviewerName": "Ann", "helpful": [0, 1], "vote": "2"}
        | {"overall": 4.0, "style": {"Size": "L"}, "unixReviewTime": TIME, "reviewTime": "11 14, 2023"},
        {"rating": 4.0, "title": "Good", "asin": "x", "parent_asin": "i", "user_id": "u"}
        | {"timestamp": TIME * 1000, "helpful_vote": 0, "verified_purchase": True},
        {"review_id": "r", "user_id": "u", "business_id": "i", "stars": 4, "useful": 0, "funny": 1}
        | {"text": "Good", "date": "2023-11-14 22:13:20"},
    ],
    ids=["Amazon", "Amazon 2023", "Yelp"],
)
def test_public_exports(files, record):
    assert files.ratings(json.dumps(record)) == [DATED]


@pytest.mark.parametrize(
    ("content", "message", "flags"),
    [
        (
            "user,item,rating,score\nu,i,4,2",
            "'rating', 'score'.*--rating-column",
            {"rating_column": "Rating"},
        ),
        ("user,item,a,b\nu,i,4,2", "'a', 'b'.*--rating-column", {"rating_column": "a"}),
        (
            "user,shelf_id,jar_id,rating\nu,s,i,4",
            "'shelf_id', 'jar_id'.*--item-column",
            {"item_column": "jar_id"},
        ),
        ("user_id,buyer_id,sku,stars\nu,b,i,4", "'user_id', 'buyer_id'.*--user-column", {"user_column": "1"}),
        (
            "a,b,c\nu,i,4",
            "'a', 'b', 'c'.*--user-column.*--item-column",
            {"user_column": "a", "item_column": "b", "rating_column": "c"},
        ),
        ("0,u,i,4\n1,u,i,4", "row number.*--user-column", {"user_column": "2"}),
    ],
)
def test_an_ambiguity_names_the_candidates_and_its_flag_settles_it(files, content, message, flags):
    with pytest.raises(InputError, match=message):
        files.ratings(content)
    assert files.ratings(**flags)[0] == UNDATED


def test_flags_reorder_a_file_without_a_header(files):
    assert files.ratings(f"i,u,4,{TIME}", user_column="2", item_column="1") == [DATED]


def test_columns_can_be_left_out(files):
    content = f"user,item,rating,time\nu,i,4,{TIME}"
    assert files.ratings(content, rating_column="none", time_column="none") == [UNRATED]
    assert "not used: 'rating', 'time'" in files.summary


def test_a_flag_that_names_no_column_lists_them(files):
    with pytest.raises(InputError, match=r"--user-column 'who' names no column.*'user', 'item'"):
        files.ratings("user,item\nu,i", user_column="who")


def test_the_summary_counts_what_was_read(files):
    files.ratings("user,item,stars,day\na,x,0.5,2024-01-31\na, x,5,2024-03-01\nb,y,3,\nb,x,1,2024-02-01\n")
    assert [line.strip() for line in files.summary.splitlines()[1:]] == [
        "columns: user = 'user', item = 'item', rating = 'stars', time = 'day'",
        "scale: 0.5 to 5",
        "times: 2024-01-31 to 2024-03-01; 1 rows have none",
        "4 ratings by 2 users of 2 items",
    ]
