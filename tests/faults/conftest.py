import pytest

from tests.faults.helpers import SORTS


@pytest.fixture(params=SORTS)
def sort(request):
    """Runs the test with ratings, then with events."""
    return request.param
