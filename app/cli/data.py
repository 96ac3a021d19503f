"""Commands that move data in and out."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.limits import MAX_N
from app.settings import Settings

if TYPE_CHECKING:
    from ddcf_core.db import Store, User
    from training.files import ReadOptions

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
COLUMNS = {
    "user_column": "The column of users, by name or position from 1.",
    "item_column": "The column of items.",
    "rating_column": "The column of ratings, or 'none'.",
    "time_column": "The column of times, or 'none'.",
    "time_format": "How times are written, such as '%d/%m/%Y'.",
    "id_column": "The item file's column of ids.",
    "title_column": "The item file's column of titles, or 'none'.",
    "categories_column": "The item file's column of categories, or 'none'.",
}


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that say how to read files, and hands them to the command as `options`."""

    @functools.wraps(command)
    def with_options(skip_bad_rows: bool, **arguments: Any) -> None:
        from training.files import ReadOptions

        columns = {name: arguments.pop(name) for name in COLUMNS}
        command(**arguments, options=ReadOptions(**columns, skip_bad_rows=skip_bad_rows))

    click.option("--skip-bad-rows", is_flag=True, help="Report bad rows and go on.")(with_options)
    for name, meaning in reversed(COLUMNS.items()):
        click.option("--" + name.replace("_", "-"), help=meaning)(with_options)
    return with_options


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


def import_files(
    store: Store, ratings: Path | None, items: Path | None, options: ReadOptions, any_scale: bool = False
) -> None:
    """Import both files or neither, and say what was understood and stored."""
    from training.files import read_items, read_ratings

    rating_file = read_ratings(ratings, options) if ratings else None
    item_file = read_items(items, options) if items else None
    batches = rating_file.batches() if rating_file else ()
    imported = store.import_data(batches, item_file.rows if item_file else (), any_scale)
    if rating_file:
        click.echo(rating_file.summary())
        click.echo(f"  stored {imported.ratings:,} new or changed ratings")
        if imported.known:
            click.echo(f"  passed over {imported.known:,} imported before, or older than the stored ones")
        if imported.forgotten:
            click.echo(f"  skipped {imported.forgotten:,} ratings of forgotten users")
    if item_file:
        click.echo(item_file.summary())
        click.echo(f"  stored {imported.items:,} new or changed items")
        count, example = store.undescribed()
        if count:  # Often a sign that the two files write their ids differently.
            click.echo(f"  {count:,} rated items are in no item file, such as {example!r}")


@click.command("import")
@click.argument("ratings", type=FILE, required=False)
@click.option("--items", type=FILE, help="A file of titles and categories.")
@file_options
@click.option("--any-scale", is_flag=True, help="Accept ratings that seem to be on another scale.")
def import_(ratings: Path | None, items: Path | None, options: ReadOptions, any_scale: bool) -> None:
    """Load ratings and items into the database: all or nothing."""
    if not (ratings or items):
        raise click.UsageError("Name a file of ratings, an item file with --items, or both.")
    with open_store(Settings.from_environment()) as store:
        import_files(store, ratings, items, options, any_scale)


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


@click.command()
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), required=True, help=".csv or .parquet"
)
@click.option("-n", type=click.IntRange(1, MAX_N), default=10, show_default=True, help="Items for each user.")
def recommend(output: Path, n: int) -> None:
    """Write every user's list, as the service would give it."""
    from app.cli import exports

    settings = Settings.from_environment()
    with open_store(settings) as store:
        users = exports.recommend_all(store, every_user(store), settings.models, output, n)
    click.echo(f"Wrote the lists of {users:,} users to {output}")
