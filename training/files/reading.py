"""All the files of one import."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from os.path import realpath
from pathlib import Path

import numpy as np

from ddcf_core.arrays import pair_keys
from ddcf_core.errors import InputError
from ddcf_core.ratings import Ratings, newest
from ddcf_core.records.events import Events, Log, numbered
from ddcf_core.records.items import ItemEdit
from training.files.formats import File, members, naming
from training.files.item_layout import item_layout
from training.files.items import Descriptions, read_items
from training.files.layout import Layout, open_layout
from training.files.log_layout import ItemFileError, log_layout
from training.files.logs import log_batches
from training.files.names import Role
from training.files.options import ReadOptions
from training.files.rows import Omissions
from training.files.summary import Summary

# In a folder or an archive: documents, and those of RecBole's files that hold neither events nor items.
NO_DATA = re.compile(r"(readme|licen[cs]e).*|.*\.(md|pdf|html?|ya?ml|user|kg|link|net)", re.IGNORECASE)


class Files:
    """Item files are read at once, and the others by either `batches` or `log`."""

    def __init__(
        self, paths: Iterable[Path], items: Iterable[Path] = (), options: ReadOptions | None = None
    ) -> None:
        self.paths, self.item_paths, self._options = [*paths], [*items], options or ReadOptions()
        self._summaries: dict[tuple[str, str], Summary] = {}
        self._listed, self._mentioned = Descriptions(), Descriptions()  # In item files, and in the others.
        self.rating_rows = self.event_rows = 0
        self._passed: list[str] = []
        self._item_files: set[str] = set()
        for file, _ in self._files(self.item_paths):
            self._item_files.add(realpath(str(file)))
            with naming(file):
                self._read_items(file)

    @property
    def again(self) -> Callable[[], "Files"]:
        """Reads the same paths anew, also in another process."""
        return partial(Files, self.paths, self.item_paths, self._options)

    def _files(self, paths: Iterable[Path]) -> Iterator[tuple[File, bool]]:
        """Each file, and whether it was found inside something."""
        for path in paths:
            for file in members(path):
                if file is not path and NO_DATA.fullmatch(file.name):
                    self._passed.append(f"{file}: passed over, by its name")
                elif file is path or realpath(str(file)) not in self._item_files:
                    yield file, file is not path

    def _summary(self, file: File, layout: Layout) -> Summary:
        key = layout.table.source.format, layout.describe()
        summary = self._summaries.setdefault(key, Summary(*key, Omissions(self._options.skip_bad_rows)))
        summary.files.append(str(file))
        summary.omissions.file = f"{file.name}, " * (len(summary.files) > 1)
        return summary

    def _read_items(self, file: File) -> None:
        layout = open_layout(file, self._options, item_layout)
        summary = self._summary(file, layout)
        summary.notes |= dict.fromkeys([*read_items(layout, summary.omissions, self._listed), *layout.notes])

    def batches(self) -> Iterator[Ratings | Events]:
        """In the files' order. Ratings of a pair and events may repeat, and undated rows have NaN times."""
        taken = (Role.TITLE, Role.CATEGORIES) if self.item_paths else ()  # These flags are the item files'.
        columns = {role: flag for role, flag in self._options.columns.items() if role not in taken}
        options = self._options._replace(columns=columns)
        for number, (file, is_inside) in enumerate(self._files(self.paths)):
            with naming(file):
                try:
                    layout = open_layout(file, options, log_layout)
                except ItemFileError:
                    if not is_inside:
                        raise
                    self._read_items(file)
                    continue
                summary = self._summary(file, layout)
                for batch in log_batches(layout, number, summary.omissions, self._mentioned):
                    summary.add(batch)
                    self.rating_rows += len(batch) * isinstance(batch, Ratings)
                    self.event_rows += len(batch) * isinstance(batch, Events)
                    yield batch
                summary.notes |= dict.fromkeys(layout.notes)
        if self.paths and not (self.rating_rows or self.event_rows or self._listed.fields):
            paths = ", ".join(map(str, self.paths))
            raise InputError(f"{paths}: it holds no ratings or events.\n{self.summary()}".strip())

    def listed(self) -> list[ItemEdit]:
        """What the item files say."""
        return self._listed.edits()

    def mentioned(self) -> list[ItemEdit]:
        """The titles and categories inside files of events."""
        return self._mentioned.edits()

    def items(self) -> list[ItemEdit]:
        """Both, for use without a store: what the item files leave open, the others fill in."""
        edits = {edit.id: edit for edit in self.mentioned()}
        for edit in self.listed():
            weak = edits.get(edit.id, edit)
            edits[edit.id] = edit._replace(
                title=edit.title or weak.title, categories=edit.categories or weak.categories
            )
        return [*edits.values()]

    def log(self) -> Log:
        """Everything in memory, as an empty store would hold it after the import."""
        batches = [*self.batches()]
        ratings = [batch for batch in batches if isinstance(batch, Ratings)]
        return Log.of(standing(ratings) if ratings else None, [b for b in batches if isinstance(b, Events)])

    def summary(self) -> str:
        """What was understood, once everything has been read."""
        return "\n".join(
            [*("\n  ".join(summary.lines()) for summary in self._summaries.values()), *self._passed]
        )


def standing(batches: Sequence[Ratings]) -> Ratings:
    """One table. As in an import, undated is newest, and later rows win ties."""
    user_ids, users = numbered([batch.user_ids[at] for batch in batches for at in batch.users.tolist()])
    item_ids, items = numbered([batch.item_ids[at] for batch in batches for at in batch.items.tolist()])
    values, times = np.concatenate([b.values for b in batches]), np.concatenate([b.times for b in batches])
    times[np.isnan(times)] = np.fmax.reduce(times, initial=-1) + 1
    table = Ratings(user_ids, item_ids, users, items, values, times)
    return table.take(newest(pair_keys(users, items), times))
