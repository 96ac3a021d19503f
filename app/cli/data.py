"""Commands that write the database out as files."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.settings import Settings

if TYPE_CHECKING:
    from ddcf_core.db import Store, User

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def open_store(settings: Settings, migrate: bool = False) -> Store:
    from ddcf_core.db import Store

    return Store.open(settings.home, settings.database_url, migrate=migrate)


def every_user(store: Store) -> Iterator[tuple[str, User]]:
    """With a progress bar."""
    hidden = not sys.stderr.isatty()
    with click.progressbar(
        store.all_users(), label="Users", show_pos=True, update_min_steps=100, file=sys.stderr, hidden=hidden
    ) as users:
        yield from users


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def export(folder: Path) -> None:
    """Write ratings.csv, events.csv and items.csv, which `import` reads back."""
    from app.cli import exports

    with open_store(Settings.from_environment()) as store:
        counts = exports.export(store, every_user(store), folder)
    click.echo(
        "Wrote {ratings:,} ratings, {events:,} events and {items:,} items to {}".format(folder, **counts)
    )
