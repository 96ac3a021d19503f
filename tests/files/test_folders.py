"""Several files in one import."""

import shutil

import pytest

from ddcf_core.errors import InputError

CONTENT = {
    "2024/01.csv": "order_id,user,sku,product_name\n1,ann,a,Mug\n2,ann,b,Pen\n3,bob,b,Pen\n",
    "2024/02.csv": "order_id,user,sku,product_name\n4,bob,b,lost\n",
    "2024/03.csv": "order_id,user,sku,product_name\n",
    "items.csv": "item_id,title\na,Big mug\n",
    "ratings.tsv": "user\titem\trating\nann\ta\t4\n",
    "README.txt": "Our shop",
    ".DS_Store": "\0",
}


@pytest.fixture
def folder(tmp_path):
    for name, content in CONTENT.items():
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text(content)
    return tmp_path / "shop"


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_or_an_archive_is_read_whole(files, folder, zipped):
    path = (
        folder.with_name(shutil.make_archive(folder, "zip", folder).rpartition("/")[2]) if zipped else folder
    )
    assert [row[2] for row in files.read([path])] == [*["purchase"] * 4, 4]
    assert [edit[:2] for edit in files.edits] == [("a", "Big mug"), ("b", "Pen")]
    assert "3 files, " in files.summary
    assert "README.txt: passed over" in files.summary


def test_an_item_file_in_the_folder_is_read_once(files, folder):
    (folder / "prices.csv").write_text("item_id,price\na,4\n")
    files.read([folder], [folder / "prices.csv"])
    assert (files.edits[0].title, files.edits[0].attributes) == ("Big mug", {"price": 4})


def test_a_flag_for_titles_is_about_the_item_file(files, folder):
    files.read([folder / "2024"], [files.write("sku,de,en\na,Tasse,Mug\n")], title_column="de")
    assert [edit.title for edit in files.edits] == ["Tasse", "Pen"]


def test_a_bad_row_is_named_with_its_file(files, folder):
    (folder / "2024" / "02.csv").write_text(CONTENT["2024/02.csv"] + "5,bob\n")
    with pytest.raises(InputError, match=r"02\.csv: line 3: "):
        files.read([folder])
    files.read([folder], skip_bad_rows=True)
    assert "02.csv, line 3: " in files.summary


def test_an_empty_folder_is_refused(files, tmp_path):
    with pytest.raises(InputError, match="holds no ratings or events"):
        files.read([tmp_path])
