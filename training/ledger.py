"""What the latest model was made from, by which the next training knows whether it may be a quick one."""

import time
import zlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np

from ddcf_core.arrays import Floats, Ints, is_among
from ddcf_core.model.tables import Model
from ddcf_core.records.events import IMPRESSION, Log
from ddcf_core.records.times import DAY
from training.config import Config
from training.logs import of_kinds, scale_of, without_guests

LEAST_ROWS = 100_000  # On fewer, a full training takes seconds.
LONGEST_DAYS = 30  # between two full trainings
DETAIL_BITS = 16  # A checksum ends with these for the row's amount and time.


class Ledger(NamedTuple):
    basis: str  # the release, the settings, the kinds and the scale
    rows: Ints  # sorted checksums
    # Of the last full training:
    trained_at: float
    new_share: float = 0.0  # of the rows, since then
    taught: Floats = np.zeros(0, np.float32)  # [M] each item's ratings then
    model: str = ""

    @classmethod
    def of(cls, log: Log, config: Config) -> Self:
        """For a full training."""
        settings = config.model_dump(exclude_unset=True, exclude={"quick_share"})
        return cls(repr((version("ddcf"), settings, log.kinds, scale_of(log))), _checksums(log), time.time())

    def after(self, earlier: Self | None, active: Model, config: Config) -> Self | str:
        """The same for a quick training on top of the active model, or why that will not do."""
        if not earlier or earlier.model != active.id:
            return "the active model is not the one that was trained here last"
        if earlier.basis != self.basis:
            return "the settings, the release, the kinds of event or the scale have changed"
        if self.trained_at - earlier.trained_at > LONGEST_DAYS * DAY:
            return f"the last one was over {LONGEST_DAYS} days ago"
        # The networks would keep what they have learned from it.
        if _missing(earlier.rows >> DETAIL_BITS, self.rows >> DETAIL_BITS):
            return "some data has been removed"
        new_share = earlier.new_share + _missing(self.rows, earlier.rows) / len(earlier.rows)
        if new_share >= config.quick_share:
            return f"{new_share:.0%} of the data is new since the last one"
        return earlier._replace(rows=self.rows, new_share=new_share)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **self._asdict())

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            with path.open("rb") as file, np.load(file) as saved:
                return cls._make(
                    each if each.ndim else each.item() for each in map(saved.__getitem__, cls._fields)
                )
        except (OSError, EOFError, KeyError, ValueError, BadZipFile):
            return None  # Missing or damaged: a full training loses only time.


def _checksums(log: Log) -> Ints:
    """Of the ids and not their indices, so that those of two logs compare. Only of what the networks read."""
    log = without_guests(log.take(~of_kinds(log, IMPRESSION)) if IMPRESSION in log.kinds else log)
    checksums: Ints = np.zeros(1, np.uint64)
    for names, column in ((log.user_ids, log.users), (log.item_ids, log.items), (log.kinds, log.kind)):
        checksums = _mixed(checksums ^ _hashes(names)[column])
    details = _mixed(_mixed(log.lasts.view(np.uint64)) ^ log.amounts.view(np.uint32))
    return np.sort(checksums << DETAIL_BITS | details >> (64 - DETAIL_BITS))


def _hashes(names: Sequence[str]) -> Ints:
    return np.array([zlib.crc32(name.encode()) for name in names], np.uint64)


def _mixed(values: Ints) -> Ints:
    values = values * 0x9E3779B97F4A7C15
    return (values ^ values >> 32) * 0xBF58476D1CE4E5B9


def _missing(these: Ints, among: Ints) -> int:
    """Both are sorted."""
    return int(np.count_nonzero(~is_among(these, among)))
