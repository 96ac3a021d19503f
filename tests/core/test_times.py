import time

import pytest

from ddcf_core.records.times import parse_time

MIDNIGHT = 1_704_153_600  # 2 January 2024
LATER = MIDNIGHT + 3 * 3600 + 4 * 60


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *[(form(LATER * 1000**power), LATER) for power in range(4) for form in (int, float, str)],
        (12.5, 12.5),
        ("20240102", MIDNIGHT),
        (20240102, MIDNIGHT),
        ("202401020304", LATER),
        ("20240102030405", LATER + 5),
        ("2024-01-02", MIDNIGHT),
        ("2024-01-02t03:04z", LATER),
        (" 2024-01-02 05:04:00.25+02:00", LATER + 0.25),
    ],
)
def test_forms(value, expected):
    assert parse_time(value) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("value", [-1, True, None, [1], "", "nan", "inf", 1e30, 10**400, "1969-12-31", "now"])
def test_what_is_no_time_is_refused(value):
    with pytest.raises(ValueError, match="ISO 8601"):
        parse_time(value)


def test_a_time_may_be_at_most_a_day_ahead():
    assert parse_time(soon := time.time() + 80_000) == soon
    for value in (time.time() + 90_000, "2091-01-01", "20910101"):
        with pytest.raises(ValueError, match="future"):
            parse_time(value)
