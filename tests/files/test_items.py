import json

import pytest

from ddcf_core.errors import InputError

FILMS = [
    ("1", "Misérables, Les (1995)", ("Drama", "Musical"), None),
    ("007", '"Tea" for Two: The Return', ("Comedy",), None),
    ("NA", "1984", (), None),
]
QUOTED = '1,"Misérables, Les (1995)",Drama|Musical\n007,"""Tea"" for Two: The Return",Comedy\nNA,1984,\n'
COLONS = "".join(f"{item}::{title}::{'|'.join(genres)}\n" for item, title, genres, _ in FILMS)
FORMS = {
    "MovieLens": "movieId,title,genres\n" + QUOTED.replace("1984,", "1984,(no genres listed)"),
    "no header": QUOTED,
    "a short row": "sku,Product Name,Categories\n" + QUOTED.replace("1984,", "1984"),
    "unknown names": "cheese_id,called,kinds\n" + QUOTED,
    "an unknown name for the id": "cheese,title,genres\n" + QUOTED,
    "Windows-1252 and colons": COLONS.encode("cp1252"),
    "commas between categories": "id,name,genre\n" + QUOTED.replace("Drama|Musical", '"Drama, Musical"'),
    "Python's lists": "id,name,genres\n" + QUOTED.replace("Drama|Musical", "\"['Drama', 'Musical']\""),
    "JSON Lines": "\n".join(json.dumps({"asin": a, "title": b, "categories": [c]}) for a, b, c, _ in FILMS),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(files, form):
    assert files.items(FORMS[form]) == FILMS


@pytest.mark.parametrize(
    "content",
    [
        "1|Été, L' (1995)|01-Jan-1995||http://example.org/1|0|1|0\n2|Up|01-Jan-2009||http://example.org/2|1|0|0",
        'book_id,best_book_id,work_id,isbn,authors,original_title,title\n1,5,6,7,Ann,x,"Été, L\' (1995)"',
        "id;movie;year\n1;Été, L' (1995);1995",
    ],
)
def test_titles_among_other_columns(files, content):
    assert files.items(content)[0] == ("1", "Été, L' (1995)", None, None)


def test_a_comma_inside_a_category_stays(files):
    rows = files.items('id,categories\n1,"Arts, Crafts"\n2,Toys|Games\n')
    assert [row[2] for row in rows] == [("Arts, Crafts",), ("Toys", "Games")]
    assert files.items('id,category\n1,"Arts, Crafts"\n')[0][2] == ("Arts, Crafts",)


def test_the_commonest_title_stands_and_categories_add_up(files):
    content = "id,title,category,price\n1,Mug,Gifts,4\n1,Mug,Kitchen,5\n1,damaged,Gifts,\n1,,,\n1,,,\n1,,,\n"
    assert files.items(content) == [("1", "Mug", ("Gifts", "Kitchen"), None)]
    assert files.edits[0].attributes == {"price": 5}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4.5", "5", "", "N/A"], [4.5, 5, None, None]),
        (["4,50 €", "1.299,00 €"], [4.5, 1299]),
        (["$1,299.00", "-2"], [1299, -2]),
        (["007", "12"], ["007", "12"]),
        (["10", "XL", "NULL"], ["10", "XL", None]),
        (["TRUE", "no"], [True, False]),
        (["red|blue", "red"], [["red", "blue"], ["red"]]),
        (["['a', 'b']", "[]"], [["a", "b"], []]),
        (["1,250", "2"], ["1,250", "2"]),
        (["1,250", "2.5", "#DIV/0!"], [1250, 2.5, None]),
        (["1.250", "2,5"], [1250, 2.5]),
        (["4"] * 10 + ["on request"], [4] * 10 + ["on request"]),
    ],
)
def test_other_columns_are_typed_attributes(files, cells, values):
    files.items(
        "id;title;category;In stock?\n" + "".join(f"{at};Mug;;{cell}\n" for at, cell in enumerate(cells))
    )
    assert repr([edit.attributes for edit in files.edits]) == repr([{"in_stock": value} for value in values])


def test_a_row_of_totals_is_no_item(files):
    assert [row[0] for row in files.items("id,title,stock\n1,Mug,4\nTotal,,4\n")] == ["1"]
    assert "passed over 1 rows of totals" in files.summary


def test_attributes_alone_make_an_item_file(files):
    assert files.items("item_id,brand,price\n1,Acme,4\n") == [("1", None, None, None)]
    assert files.edits[0].attributes == {"brand": "Acme", "price": 4}


def test_a_value_that_no_attribute_can_hold_is_reported(files):
    files.items(f"id,title,page\n1,Mug,{'x' * 20_000}\n")
    assert files.edits[0].attributes == {"page": None}
    assert "passed over 1 values of 'page'" in files.summary


def test_the_body_of_the_api(files):
    attributes = {"size": "12", "price": 12, "new": True, "colours": ["a|b"], "title": "true"}
    item = {"item_id": "1", "title": "Mug", "description": "Big", "created_at": "2024-01-31T00:00:00Z"}
    files.items(json.dumps({"items": [item | {"attributes": attributes}]}))
    assert files.edits[0][4:7] == ("Big", attributes, 1706659200)


def test_of_titles_as_common_the_last_stands(files):
    assert files.items("id,title,hidden\n1,Old,\n1,New,TRUE\n") == [("1", "New", None, True)]
    assert "1 repeated ids" in files.summary


def test_an_ambiguous_id_is_asked_for(files):
    with pytest.raises(InputError, match=r"'id', 'sku'.*--id-column"):
        files.items("id,sku,name\n1,A-1,Tea\n")
    assert files.items(id_column="sku") == files.items(item_column="sku") == [("A-1", "Tea", None, None)]


@pytest.mark.parametrize(
    "content", ["user,item,rating\nann,tea,4\n", "1\t2\t4\t881250949\n", "ann,tea,4\nann,jam,2"]
)
def test_ratings_are_not_an_item_file(files, content):
    with pytest.raises(InputError, match="does not look like an item file"):
        files.items(content)


def test_quotes_as_real_exports_have_them(files):
    titles = ['"Weird Al" Live', '"Heroes', "Plain", 'The 12" Mix']
    tabs = "id\ttitle\n" + "".join(f"{at}\t{title}\n" for at, title in enumerate(titles))
    assert [row[1] for row in files.items(tabs)] == titles
    backslashes = '"ISBN";"Book-Title";"Year"\n"01";"Say \\"Hi\\"; Go";"2001"\n"02";"Up";"2002"\n'
    assert [row[1] for row in files.items(backslashes)] == ['Say "Hi"; Go', "Up"]
