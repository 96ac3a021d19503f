import csv
import subprocess
import sys

import pyarrow.parquet
import pytest

from app.cli.table_files import table_file
from ddcf_core.db import Rating
from ddcf_core.records.items import ItemEdit
from harness.product import Deployment

AWKWARD = [
    "007",
    "7",
    "NA",
    "=1+1",
    "'=1",
    "-3",
    "@x",
    " padded ",
    "a,b",
    'say "hi"',
    "two\nlines",
    "ü",
    "1e5",
]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(store):
    histories = [user.history for _, user in store.all_users() if user.history.item_ids]
    return histories, sorted(item for item in store.items()[1] if not item.deleted)


def test_import_says_what_it_stored_passed_over_and_skipped(tmp_path, database_url):
    ddcf = Deployment(tmp_path / "home", database_url=database_url)
    ddcf.run("migrate")
    ratings, items = tmp_path / "ratings.csv", tmp_path / "items.csv"
    ratings.write_text("user,item,rating\nann,a,5\nann,b,3\nbob,a,4\n")
    items.write_text("item_id,title\na,Alien\n")
    first = ddcf.run("import", ratings, "--items", items)
    assert "stored 3 new or changed ratings" in first
    assert "stored 1 new or changed items" in first
    assert "1 items in use are in no item file, such as 'b'" in first
    with ddcf.store() as store:
        store.forget("ann")
    again = ddcf.run("import", ratings)
    assert "stored 0 new" in again
    assert "passed over 1 " in again
    assert "skipped 2 rows of forgotten users" in again


def test_a_bad_row_keeps_both_files_out(ddcf, tmp_path):
    ratings, items = tmp_path / "ratings.csv", tmp_path / "items.csv"
    ratings.write_text("user,item,rating\n" + "".join(f"u{n},a,5\n" for n in range(50)) + "bob,a,great\n")
    items.write_text("item_id,title\na,Alien\n")
    result = ddcf.attempt("import", ratings, "--items", items)
    assert (result.exit_code, "line 52" in result.stderr) == (1, True)
    with ddcf.store() as store:
        assert contents(store) == ([], [])
    assert "stored 50 new" in ddcf.run("import", ratings, "--skip-bad-rows")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import"], "Name a file"),
        (["import", "missing.csv"], "does not exist"),
        (["recommend", "--output", "lists.csv"], "ddcf train"),
        (["export", f"{__file__}/folder"], "Check the path"),
        (["models", "activate", "../other"], "ddcf models list"),
    ],
)
def test_mistakes_get_a_message(ddcf, arguments, message):
    result = ddcf.attempt(*arguments)
    assert result.exit_code != 0
    assert message in result.stderr


def test_a_missing_extra_is_named(ddcf, sample_files):
    script = "import sys; sys.modules['chardet'] = None; from app.cli import main; main()"
    command = [sys.executable, "-c", script, "import", sample_files[0]]
    done = subprocess.run(command, env=ddcf.environment(), capture_output=True, text=True)
    assert (done.returncode, "`train` extra" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_help_loads_nothing_heavy():
    script = "import sys, app.cli; print(*{'torch', 'numpy', 'sqlalchemy', 'fastapi'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_an_export_holds_no_formula_and_imports_back_unchanged(tmp_path, database_url):
    source, target = Deployment(tmp_path / "a", database_url=database_url), Deployment(tmp_path / "b")
    with source.store() as store:
        for number, text in enumerate(AWKWARD):
            store.edit_item(ItemEdit(text, text, [text, "Drama"], hidden=number % 2 == 0))
            store.write([[Rating(text, text, number - 2.5, 1.6e9 + number), Rating(text, "untitled", 4.1)]])
        store.delete_item("ü")
        expected = contents(store)
    source.run("export", tmp_path / "out")
    files = tmp_path / "out" / "ratings.csv", tmp_path / "out" / "items.csv"
    for row in rows_of(files[0]) + rows_of(files[1]):
        assert not any(cell.startswith(tuple("=+-@")) for name, cell in row.items() if name != "rating")
    target.run("import", files[0], "--items", files[1])
    with target.store() as store:
        assert contents(store) == expected
    assert "stored 0 new or changed ratings" in source.run("import", files[0])


def test_export_replaces_only_an_earlier_export(trained, ddcf, tmp_path):
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating\n1,2,3\n")
    assert "not an earlier export" in trained.attempt("export", tmp_path).stderr
    assert trained.run("export", tmp_path / "out") == trained.run("export", tmp_path / "out")
    assert "database is empty" in ddcf.attempt("export", tmp_path / "out").stderr
    assert len(rows_of(tmp_path / "ratings.csv")) == 1 < len(rows_of(tmp_path / "out" / "ratings.csv"))


@pytest.mark.parametrize("name", ["lists.csv", "lists.parquet"])
def test_a_failed_write_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), table_file(tmp_path / name, {"id": str}) as write:
        write([["a", "b"]])
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_recommend_writes_the_lists_of_the_service(trained, tmp_path):
    ddcf = trained.copy(tmp_path / "home")
    with ddcf.serve() as service:
        service.http.patch(f"/items/{service.ids('/users/1/recommendations')[0]}", json={"hidden": True})
        service.http.post("/users/2/intent-mix", json={"weights": {"0": 0.7, "1": 0.3}, "save": True})
        service.http.put("/users/=new/ratings/5", json={"rating": 5})
        service.http.put("/users/lost/ratings/unheard-of", json={"rating": 5})
        users = ["1", "2", "3", "599", "=new", "lost"]
        replies = [service.http.get(f"/users/{user}/recommendations?n=7").json() for user in users]
    assert [reply["strategy"] for reply in replies[1::4]] == ["intent_mix", "popular"]

    assert "602 users" in ddcf.run("recommend", "--output", tmp_path / "lists.parquet", "-n", 7)
    rows = pyarrow.parquet.read_table(tmp_path / "lists.parquet").to_pylist()
    for reply in replies:
        theirs = [row for row in rows if row["user_id"] == reply["user_id"]]
        assert [(row["rank"], row["item_id"], row["title"], row["strategy"]) for row in theirs] == [
            (rank, item["item_id"], item["title"], reply["strategy"])
            for rank, item in enumerate(reply["items"], 1)
        ]

    ddcf.run("recommend", "--output", tmp_path / "lists.csv", "-n", 7)
    written = [(row["user_id"], row["item_id"]) for row in rows_of(tmp_path / "lists.csv")]
    assert written == [(row["user_id"].replace("=", "'="), row["item_id"]) for row in rows]
