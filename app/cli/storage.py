"""Commands that look after what is stored."""

import os
import re
import sys
import time
from pathlib import Path
from typing import BinaryIO

import click

from app.cli.data import open_store
from app.cli.table_files import whole_file
from app.settings import Settings
from ddcf_core.errors import InputError
from ddcf_core.records.times import DAY, parse_time

UNITS = {"h": 3600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


@click.command()
def migrate() -> None:
    """Create or upgrade the database's tables."""
    with open_store(Settings.from_environment(), migrate=True):
        click.echo("The database is up to date.")


@click.command("undo-import")
@click.option("--dry-run", is_flag=True, help="Only say which import that is.")
def undo_import(dry_run: bool) -> None:
    """Undo the last import that changed something. What was written live since stays."""
    with open_store(Settings.from_environment()) as store:
        click.echo(f"{'Would undo' if dry_run else 'Undid'} the import of {store.undo_import(dry_run)}")


def _cutoff(context: click.Context, parameter: click.Parameter, text: str) -> float:
    if age := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([hdwy])", text.strip().lower()):
        return time.time() - float(age[1]) * UNITS[age[2]]
    try:
        if "-" in text:  # A bare number could be meant as days or as a time.
            return parse_time(text)
    except ValueError:
        pass
    raise click.BadParameter("give an age such as 36h, 90d, 8w or 2y, or a past date such as 2024-01-31.")


@click.command("prune-events")
@click.option(
    "--older-than",
    "before",
    metavar="AGE",
    required=True,
    callback=_cutoff,
    help="Such as 90d or 2y, or a date.",
)
@click.option("--dry-run", is_flag=True, help="Only count them.")
def prune_events(before: float, dry_run: bool) -> None:
    """Delete old events for good. Ratings stay, and so do events without a time."""
    with open_store(Settings.from_environment()) as store:
        count = store.prune_events(before, dry_run)
    day = time.strftime("%Y-%m-%d %H:%M", time.gmtime(max(before, 0)))
    click.echo(f"{'Would delete' if dry_run else 'Deleted'} {count:,} events from before {day} UTC")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def backup(file: Path) -> None:
    """Save the database and the models to FILE, or with - to standard output. The server may be running."""
    from ddcf_core.backups import back_up, is_backup

    settings, is_piped = Settings.from_environment(), file == Path("-")
    if is_piped:
        if sys.stdout.isatty():
            raise InputError(
                "A backup is no text. Redirect it to a file, and give `docker compose exec` the flag -T."
            )
        settings.home.mkdir(parents=True, exist_ok=True)
        contents = back_up(settings.home, settings.database_url, sys.stdout.buffer, settings.home)
    else:
        if file.exists() and not (file.is_file() and (not file.stat().st_size or is_backup(file))):
            raise InputError(f"{file} is not an earlier backup, so it was left alone. Choose another name.")
        with whole_file(file) as unfinished, unfinished.open("wb") as output:
            unfinished.chmod(0o600)  # It holds every user's history.
            contents = back_up(settings.home, settings.database_url, output, file.parent)
            output.flush()
            os.fsync(output.fileno())
    click.echo(
        f"Saved the database and {len(contents.models):,} models" + f" to {file}" * (not is_piped),
        err=is_piped,
    )
    if contents.active in contents.missing:
        raise InputError(
            f"The backup lacks the active model {contents.active}: it is not in {settings.models}."
            " Check DDCF_HOME."
        )


@click.command()
@click.argument("file", type=click.File("rb"))
def restore(file: BinaryIO) -> None:
    """Fill an empty home and database from a backup, or with - from standard input."""
    from ddcf_core import backups

    settings = Settings.from_environment()
    contents = backups.restore(settings.home, settings.database_url, file)
    click.echo(f"Restored the database and {len(contents.models):,} models")
    if contents.active in contents.missing:
        click.echo(f"The backup lacks the active model {contents.active}. Run `ddcf train`.")
