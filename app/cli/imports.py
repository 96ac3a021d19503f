"""`ddcf import`, and the file arguments that it shares with `train` and `evaluate`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.data import open_store
from app.settings import Settings
from ddcf_core.records.limits import MAX_KIND

if TYPE_CHECKING:
    from ddcf_core.db import Store
    from ddcf_core.db.imports import Imported
    from ddcf_core.records.items import ItemEdit
    from training.files import Files

PATH = click.Path(exists=True, path_type=Path)
COLUMNS = {
    "user": "The column of users: a name, a position from 1, or 'none'.",
    "item": "The column of items.",
    "rating": "The column of ratings. With 'none', rows are events.",
    "time": "The column of times.",
    "kind": "The column of the events' kinds.",
    "quantity": "The column of quantities.",
    "order": "The column of orders.",
    "status": "The column of the orders' statuses.",
    "id": "The item file's column of ids.",
    "title": "The column of titles.",
    "categories": "The column of categories.",
    "description": "The item file's column of descriptions.",
    "created": "The item file's column of creation times.",
}


def as_kind(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    if text is not None and not (0 < len(text.strip()) <= MAX_KIND and text.isprintable()):
        raise click.BadParameter(f"give a word such as 'view', of at most {MAX_KIND} characters.")
    return text and text.strip().lower()


PARAMETERS = (
    click.argument("paths", metavar="[FILE or FOLDER]...", type=PATH, nargs=-1),
    click.option(
        "--items", type=PATH, multiple=True, help="A file or folder that describes items. Repeatable."
    ),
    click.option("--kind", callback=as_kind, help="The kind of events that name none, such as 'view'."),
    click.option("--encoding", help="The files' encoding, such as cp1252, if the guess is wrong."),
    click.option("--time-format", help="How times are written, such as '%d/%m/%Y'."),
    click.option("--skip-bad-rows", is_flag=True, help="Report bad rows and go on."),
    *(click.option(f"--{role}-column", metavar="NAME", help=meaning) for role, meaning in COLUMNS.items()),
)


def file_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the paths, and flags on how to read them. The command gets `files`: None without a path."""

    @functools.wraps(command)
    def with_files(paths: tuple[Path, ...], items: tuple[Path, ...], **arguments: Any) -> None:
        columns = {role: flag for role in COLUMNS if (flag := arguments.pop(f"{role}_column"))}
        how = {name: arguments.pop(name) for name in ("kind", "encoding", "time_format", "skip_bad_rows")}
        if not (paths or items):
            return command(**arguments, files=None)
        from training.files import Files, ReadOptions

        return command(**arguments, files=Files(paths, items, ReadOptions(columns, **how)))

    for parameter in reversed(PARAMETERS):
        parameter(with_files)
    return with_files


def import_files(store: Store, files: Files, **how: bool) -> None:
    """Import all the files or none, and say what was understood and stored."""
    titles: dict[str, str] = {}

    def edits() -> Iterator[ItemEdit]:
        """What files of events say in passing only fills gaps."""
        mentioned = files.mentioned()
        titles.update((edit.id, edit.title) for edit in mentioned if edit.title)
        if categorised := [edit._replace(title=None) for edit in mentioned if edit.categories]:
            settled = {item.id for item in store.changed_items()[1] if item.categories or item.deleted}
            yield from (edit for edit in categorised if edit.id not in settled)
        yield from files.listed()

    names = [path.resolve().name for path in (*files.paths, *files.item_paths)]
    imported = store.import_data(files.batches(), edits(), titles=titles, files=names, **how)
    click.echo(files.summary())
    if how.get("dry_run"):
        click.echo("This is a dry run, and nothing was stored. An import would have:")
    click.echo("\n".join(outcome(imported, files)))
    # A sign of ids written differently.
    if files.item_paths and not how.get("dry_run") and (undescribed := store.undescribed())[0]:
        click.echo("{:,} items in use are in no item file, such as {!r}".format(*undescribed))


def outcome(imported: Imported, files: Files) -> Iterator[str]:
    if imported.replaced:
        yield f"undid the import of {imported.replaced}"
    if files.rating_rows:
        yield f"stored {imported.ratings:,} new or changed ratings"
    if files.event_rows:
        yield f"stored {imported.events:,} new events"
    if files.item_paths or imported.items:
        yield f"stored {imported.items:,} new or changed items"
    counts = {
        "{:,} rows repeat a pair; the newest rating of each stands": files.rating_rows - imported.pairs,
        "gave {:,} stored events their times": imported.retimed,
        "passed over {:,} imported before, or older than the stored ones": imported.known,
        "passed over {:,} that are not provably newer than their deletion": imported.deleted,
        "skipped {:,} rows of forgotten users": imported.forgotten,
    }
    yield from (text.format(count) for text, count in counts.items() if count)


@click.command("import")
@click.option("--dry-run", is_flag=True, help="Print the summary, and store nothing.")
@click.option("--replace", is_flag=True, help="First undo the last import, of the same files.")
@click.option("--any-scale", is_flag=True, help="Accept ratings that seem to be on another scale.")
@file_arguments
def import_(files: Files | None, **how: bool) -> None:
    """Load ratings, events and items into the database: all or nothing."""
    if files is None:
        raise click.UsageError(
            "Name a file or folder of ratings or events, an item file with --items, or both."
        )
    with open_store(Settings.from_environment()) as store:
        import_files(store, files, **how)
