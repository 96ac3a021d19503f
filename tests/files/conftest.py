import math

import pytest

from training.files import ReadOptions, read_items, read_ratings


class Files:
    """Writes a file and reads it back."""

    def __init__(self, folder):
        self.path = folder / "data"  # The name must not matter.
        self.summary = ""

    def write(self, content):
        if content is not None:
            self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.path

    def ratings(self, content=None, **options):
        """Rows of user, item, rating and time, which is None where there is none."""
        file = read_ratings(self.write(content), ReadOptions(**options))
        rows = [
            (batch.user_ids[user], batch.item_ids[item], float(value), None if math.isnan(time) else time)
            for batch in file.batches()
            for user, item, value, time in zip(
                batch.users, batch.items, batch.values, batch.times, strict=True
            )
        ]
        self.summary = file.summary()
        return rows

    def items(self, content=None, **options):
        file = read_items(self.write(content), ReadOptions(**options))
        self.summary = file.summary()
        return [tuple(row) for row in file.rows]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
