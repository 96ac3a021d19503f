"""`ddcf train --every`: each run has a process of its own, which takes its memory and its faults with it."""

from __future__ import annotations

import multiprocessing
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import click

from app.cli.data import open_store
from app.cli.imports import import_files
from app.cli.models import prune_models
from app.settings import Settings
from ddcf_core.errors import DDCFError

if TYPE_CHECKING:
    from training.config import Config
    from training.files import Files

UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
LONGEST = 366 * UNITS["d"]
RETRY_SECONDS = 300  # After a first failure. It doubles with each further one, unless there is no model yet.
NICENESS = 10


class Schedule(NamedTuple):
    settings: Settings
    files: Callable[[], Files] | None
    config: Config
    every: float
    keep: int


def as_seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([dhms]?)", text.strip().lower())
    if not (match and 1 <= (seconds := float(match[1]) * UNITS[match[2] or "s"]) <= LONGEST):
        raise click.BadParameter("give a time from a second to a year, such as 30m, 6h or 1d.")
    return seconds


def spoken(seconds: float) -> str:
    """Such as "6 h"."""
    unit = next((unit for unit, size in UNITS.items() if seconds >= 2 * size), "s")
    return f"{seconds / UNITS[unit]:.0f} {'min' if unit == 'm' else unit}"


def keep_training(schedule: Schedule) -> None:
    """Until SIGINT or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Being stopped is no failure.
    failures = 0
    with suppress(KeyboardInterrupt):
        while True:
            failures = 0 if _attempt(schedule) else failures + 1
            pause = pause_after(failures, schedule.every, not failures or _has_model(schedule.settings))
            click.echo(f"{time.strftime('%Y-%m-%d %H:%M', time.gmtime())} UTC: next run in {spoken(pause)}")
            time.sleep(pause)


def pause_after(failures: int, every: float, has_model: bool) -> float:
    doublings = min(failures - 1, 20) if has_model else 0
    return min(every, RETRY_SECONDS << doublings) if failures else every


def _attempt(schedule: Schedule) -> bool:
    process = multiprocessing.get_context("spawn").Process(target=_run, args=[schedule])
    process.start()
    try:
        process.join()
    finally:
        process.terminate()  # Its checkpoint stays for the next start.
        process.join()
    if process.exitcode and process.exitcode < 0:
        _fail(schedule, f"Training was ended by signal {-process.exitcode}. Is there enough memory?")
    return not process.exitcode


def _run(schedule: Schedule) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it.
    os.nice(NICENESS)  # The server goes first when both want the cores.
    try:
        from training import job

        with open_store(schedule.settings) as store:
            if schedule.files:
                import_files(store, schedule.files())
            click.echo(job.run(store, schedule.settings.models, schedule.config, every=schedule.every).detail)
            prune_models(store, schedule.settings.models, schedule.keep)
    except Exception as error:
        if not isinstance(error, DDCFError | OSError):
            traceback.print_exc()
        _fail(schedule, str(error) or repr(error))
        sys.exit(1)


def _fail(schedule: Schedule, cause: str) -> None:
    click.echo(f"Error: {cause}", err=True)
    note_failure(schedule.settings, cause, schedule.every)


def note_failure(settings: Settings, cause: str, every: float | None = None) -> None:
    """Record a failed run, unless the database is what failed."""
    from ddcf_core.db.runs import Run

    with suppress(DDCFError, OSError), open_store(settings) as store:
        store.note_run(Run("failed", time.time(), cause, every=every))


def _has_model(settings: Settings) -> bool:
    with suppress(DDCFError, OSError), open_store(settings) as store:
        return store.active_model() is not None
    return False
