import math

import pytest

from ddcf_core.records.events import Events
from training.files import Files, ReadOptions


class Trial:
    """Writes a file and reads it back."""

    def __init__(self, folder):
        self.path = folder / "data"  # The name must not matter.
        self.summary = ""

    def write(self, content):
        if content is not None:
            self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.path

    def read(self, paths, items=(), **options):
        """Rows of user, item, rating or kind, and time; for events also quantity and order."""
        columns = {name[:-7]: options.pop(name) for name in list(options) if name.endswith("_column")}
        files = Files(paths, items, ReadOptions(columns, **options))
        rows = [row for batch in files.batches() for row in rows_of(batch)]
        self.summary, self.edits = files.summary(), files.items()
        return rows

    def ratings(self, content=None, **options):
        return [row[:4] for row in self.events(content, **options)]

    def events(self, content=None, **options):
        return self.read([self.write(content)], **options)

    def items(self, content=None, **options):
        """Rows of id, title, categories and hidden. The rest is in `edits`."""
        self.read([], [self.write(content)], **options)
        return [edit[:4] for edit in self.edits]


def rows_of(batch):
    users = [None if user < 0 else batch.user_ids[user] for user in batch.users]
    items = [batch.item_ids[item] for item in batch.items]
    times = [None if math.isnan(time) else time for time in batch.times.tolist()]
    if not isinstance(batch, Events):
        return zip(users, items, batch.values.tolist(), times, strict=True)
    kinds, orders = [batch.kinds[kind] for kind in batch.kind], batch.order_ids or [None] * len(batch)
    return zip(users, items, kinds, times, batch.quantities.tolist(), orders, strict=True)


@pytest.fixture
def files(tmp_path):
    return Trial(tmp_path)
