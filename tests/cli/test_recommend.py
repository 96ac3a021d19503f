"""`ddcf recommend` with list options, a file of users, and for items."""

import csv

import pytest

from ddcf_core.recommender import Recommender


@pytest.fixture(scope="module")
def recommender(trained):
    with Recommender.open(trained.home) as recommender:
        yield recommender


def written(deployment, folder, *arguments):
    deployment.run("recommend", "-o", folder / "lists.csv", *arguments)
    with (folder / "lists.csv").open(encoding="utf-8", newline="") as file:
        return [*csv.DictReader(file)]


@pytest.mark.parametrize(
    "content",
    [
        b"7\n2\n\nnobody\n7\n",
        b"user_id\r\n7\r\n2\r\nnobody",
        "name;Customer ID\nZoë;7\nAl;2\nBo;\nCy; nobody \n".encode("utf-8-sig"),
        "CustomerID\tmail\n7\ta@b.c\n2\td@e.f\nnobody\tg@h.i\n".encode("utf-16"),
    ],
    ids=["lines", "header", "spreadsheet", "UTF-16"],
)
def test_a_file_of_users_gets_their_lists_with_the_options(trained, recommender, tmp_path, content):
    (users := tmp_path / "users.csv").write_bytes(content)
    options = {"filter": 'category != "Horror"', "promote": 'category == "Western"', "repeats": "never"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    rows = written(trained, tmp_path, "--users", users, "-n", 3, "--explain", "--weights=1=2,0=1", *flags)
    assert [(row["user_id"], row["item_id"], row["promoted"], row["reason"]) for row in rows] == [
        (user, item["item_id"], str(item["promoted"]).lower(), item["reason"]["text"])
        for user in ("7", "2", "nobody")
        for item in recommender.recommend(user, n=3, explain=True, weights={1: 2, 0: 1}, **options)["items"]
    ]


@pytest.mark.parametrize(("flag", "option"), [("--similar", "similar_to"), ("--together", "together_with")])
def test_every_item_gets_a_list(trained, recommender, tmp_path, flag, option):
    rows = written(trained, tmp_path, flag, "-n", 2)
    assert len(rows) == 2 * len(recommender.catalogue.ids)
    expected = recommender.recommend(n=2, **{option: "5"})["items"]
    assert [row["item_id"] for row in rows if row["for_item_id"] == "5"] == [i["item_id"] for i in expected]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--filter", "prize < 5"], "no item has the attribute 'prize'"),
        (["--weights", "3"], "3=0.7"),
        (["--similar", "--together"], "only one of"),
        (["--users", "users.csv"], "several columns"),
        (["--users", "users.csv", "-o", "users.csv"], "overwrite"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(trained, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "users.csv").write_text("1,a\n2,b\n")
    result = trained.attempt("recommend", "-o", "lists.csv", *arguments)
    assert result.exit_code and message in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["users.csv"]
