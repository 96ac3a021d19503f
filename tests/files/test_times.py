from datetime import UTC, datetime

import pytest

from ddcf_core.errors import InputError

DAY = datetime(2024, 1, 31, tzinfo=UTC).timestamp()
EVENING = DAY + 18 * 3600


def times(files, *cells, **options):
    content = "user;item;rating;date\n" + "".join(f"u;{at};4;{cell}\n" for at, cell in enumerate(cells))
    return [row[3] for row in files.ratings(content, **options)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1706724000", EVENING),
        ("1706724000.5", EVENING + 0.5),
        ("1706724000000", EVENING),
        ("1706724000000000000", EVENING),
        ("12", 12),
        ("2024-01-31", DAY),
        ("2024-01-31T18:00:00Z", EVENING),
        ("2024-01-31 20:00:00+02", EVENING),
        ("2024-01-31 18:00:00.250000 UTC", EVENING + 0.25),
        ("20240131", DAY),
        ("20240131180000", EVENING),
        ("2024/01/31 18:00", EVENING),
        ("31.01.2024 18:00", EVENING),
        ("1/31/2024 6:00:00 PM", EVENING),
        ("1/31/24 12:00 am", DAY),
        ("31-Jan-2024", DAY),
        ("January 31, 2024", DAY),
        ("Wed, 31 Jan 2024 18:00:00 GMT", EVENING),
        ("Wed Jan 31 2024 19:00:00 GMT+0100 (Central European Standard Time)", EVENING),
        ("2024-01-31 13:00:00 -0500", EVENING),
        ("202401311800", EVENING),
        ("1706724000000000", EVENING),
        ("45322", DAY),
        ("45322,75", EVENING),
    ],
)
def test_forms(files, cell, expected):
    assert times(files, cell, "", "NULL") == [expected, None, None]


@pytest.mark.parametrize(("late", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_one_date_anywhere_in_the_file_settles_day_and_month(files, late, month):
    first = times(files, *["01/02/2024"] * 600, late)[0]
    assert datetime.fromtimestamp(first, UTC).month == month


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "day from month in '01/02/2024'"),
        (["13/02/2024", "02/13/2024"], "more than one way"),
        (["last week", "yesterday"], "'last week' is not a whole date"),
        (["2019", "2021"], "'2019' is not a whole date"),
        (["1.70672E+12", "1.70673E+12"], "is not a whole date"),
    ],
)
def test_an_unreadable_column_stops_the_import(files, cells, cause):
    with pytest.raises(
        InputError, match=f"'date' cannot be read: .*{cause}.*--time-format.*--time-column none"
    ):
        times(files, *cells)
    assert times(files, *cells, time_column="none") == [None, None]


@pytest.mark.parametrize("cell", ["31. Januar 2024", "March 3rd 2024 at noon", "2024-01-31 10:00 EST"])
def test_dates_are_found_by_their_content_even_if_they_cannot_be_read(files, cell):
    with pytest.raises(InputError, match="'wann' cannot be read"):
        files.ratings(f"user,item,rating,wann\nu,i,4,{cell}\n")


def test_a_time_in_the_future_is_a_bad_row(files):
    for late in ("2191-01-01", "6974035200"):
        with pytest.raises(InputError, match=r"line 4: .* from 1970 to tomorrow"):
            times(files, "2024-01-30", "2024-01-31", late)


def test_a_clock_in_a_column_of_its_own(files):
    assert files.ratings("user,item,rating,Date,Time\nu,i,4,31.01.2024,18:00\n")[0][3] == EVENING


def test_a_format_settles_it(files):
    assert times(files, "01/02/2024", time_format="%d/%m/%Y") == [DAY + 86400]
    assert times(files, "2024", time_format="%Y") == [DAY - 30 * 86400]


def test_one_bad_time_among_good_ones_is_a_bad_row(files):
    with pytest.raises(InputError, match="line 4: in 'date', '2024-02-31' is not a time"):
        times(files, "2024-01-30", "2024-01-31", "2024-02-31")
