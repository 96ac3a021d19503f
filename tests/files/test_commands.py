"""Importing through the command line, and repairing an import."""

import csv

ORDERS = "order_id,customer,sku,product_name,category,quantity\n1,ann,a,MUG,Gifts,2\n1,ann,a,MUG,Kitchen,1\n"


def exported(ddcf, folder, name, *columns):
    ddcf.run("export", folder / "out")
    with (folder / "out" / f"{name}.csv").open(newline="") as file:
        return sorted(tuple(row[column] for column in columns) for row in csv.DictReader(file))


def test_a_dry_run_says_what_an_import_does_and_stores_nothing(ddcf, files, tmp_path):
    said = ddcf.run("import", files.write(ORDERS), "--dry-run")
    assert exported(ddcf, tmp_path, "items", "item_id") == []
    assert [line for line in said.splitlines() if "dry run" not in line] == ddcf.run(
        "import", files.path
    ).splitlines()
    assert exported(ddcf, tmp_path, "events", "kind", "quantity") == [("purchase", "3")]


def test_a_wrong_import_can_be_replaced(ddcf, files, tmp_path):
    ddcf.run("import", files.write("user,item,store\nann,a,3\n"), "--rating-column", "store")
    assert "undid the import" in ddcf.run("import", files.path, "--kind", "View", "--replace")
    assert exported(ddcf, tmp_path, "ratings", "rating") == []
    assert exported(ddcf, tmp_path, "events", "kind") == [("view",)]


def test_a_second_import_gives_the_rows_their_times(ddcf, files, tmp_path):
    files.write("user,item,event,rating,date\nann,a,view,,1700000000\nann,b,rate,4,1700000001\n")
    ddcf.run("import", files.path, "--time-column", "none")
    ddcf.run("import", files.path, "--time-column", "date")
    assert exported(ddcf, tmp_path, "events", "timestamp") == [("1700000000",)]
    assert exported(ddcf, tmp_path, "ratings", "timestamp") == [("1700000001",)]


def test_orders_describe_an_item_only_where_no_item_file_has(ddcf, files, tmp_path):
    ddcf.run("import", "--items", files.write("sku,title,category\nb,Fine pen,Office\n"))
    ddcf.run("import", files.write(ORDERS + "2,bob,b,PEN,Misc,1\n"))
    assert exported(ddcf, tmp_path, "items", "title", "categories") == [
        ("Fine pen", "Office"),
        ("MUG", "Gifts|Kitchen"),
    ]


def test_repeated_pairs_are_counted(ddcf, files):
    assert "1 rows repeat a pair" in ddcf.run(
        "import", files.write("user,item,rating\na,x,1\na,x,2\nb,x,3\n")
    )
