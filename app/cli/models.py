"""Commands for model versions."""

from __future__ import annotations

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli.data import open_store
from app.settings import Settings
from ddcf_core.errors import InputError

if TYPE_CHECKING:
    from ddcf_core.db import Store

ABANDONED_AFTER = 24 * 3600  # Seconds without a write, after which no training is at work in a folder.


@click.group()
def models() -> None:
    """List model versions, roll back, and clean up."""


@models.command("list")
def list_() -> None:
    """Show the models, newest first."""
    with open_store(Settings.from_environment()) as store:
        records, active, experiment = store.models(), store.active_model(), store.running_experiment()
        roles = {experiment and experiment.tested_model: "under test"}
        roles[active] = "pinned, active" if store.is_pinned() else "active"
    if not records:
        click.echo("There is no model yet. Run `ddcf train`.")
        return
    width = max(len(record.id) for record in records)
    click.echo(f"{'ID':<{width}}  {'CREATED (UTC)':<16}  {'USERS':>10}  {'ITEMS':>10}  STATUS")
    for record in records:
        status = roles.get(record.id) or (record.rejected and f"held back: {record.rejected}")
        sizes = f"{record.users:>10,}  {record.items:>10,}"
        click.echo(f"{record.id:<{width}}  {record.created_at:%Y-%m-%d %H:%M}  {sizes}  {status or '-'}")


@models.command()
@click.argument("model_id", metavar="ID")
def activate(model_id: str) -> None:
    """Make a model the one that serves. Going back to an older one pins it."""
    from ddcf_core.artifact import verify
    from ddcf_core.db import UnknownModelError

    settings = Settings.from_environment()
    with open_store(settings) as store:
        if model_id not in [record.id for record in store.models()]:
            raise UnknownModelError(model_id)
        verify(settings.models / model_id)
        experiment = store.running_experiment()
        store.activate_model(model_id)
        click.echo(f"Model {model_id} is active.")
        if store.is_pinned():
            click.echo("It is pinned: it stays until you activate a newer one, or run `ddcf models unpin`.")
        if experiment and not store.running_experiment():
            click.echo("That ended the experiment. GET /experiments has its result.")


@models.command()
def unpin() -> None:
    """After a rollback, let training activate its models again."""
    with open_store(Settings.from_environment()) as store:
        store.unpin()
    click.echo("No model is pinned. The next one that passes the gate goes live.")


@models.command()
@click.option("--keep", type=click.IntRange(0), default=0, help="Also keep this many of the newest others.")
def prune(keep: int) -> None:
    """Delete every model but the active one, and one under test."""
    from ddcf_core.db import DiskFullError, Store

    settings = Settings.from_environment()
    try:
        store = open_store(settings)
    except DiskFullError:
        store = Store.open(settings.home, settings.database_url, alone=True)
    with store:
        if not prune_models(store, settings.models, keep):
            click.echo("Nothing to delete.")


def prune_models(store: Store, folder: Path, keep: int) -> bool:
    """Says whether there was anything to delete."""
    active, recorded = store.active_model(), [record.id for record in store.models()]
    if active and not (folder / active).is_dir():
        raise InputError(f"The active model {active} is not in {folder}. Check DDCF_HOME.")
    # With no active model this may be the wrong database, to which every folder would be a stray.
    strays = [
        path
        for path in (folder.iterdir() if active else ())
        if path.name not in recorded and _abandoned(path)
    ]
    in_use = active, (experiment := store.running_experiment()) and experiment.tested_model
    others = [model_id for model_id in recorded if model_id not in in_use][keep:]
    for stray in strays:
        _delete(stray)
    store.remove_models(others, lambda model_id: _delete(folder / model_id))
    store.prune_news()
    return bool(strays or others)


def _delete(folder: Path) -> None:
    """It loses its name first, so that a backup never takes a part of it for the whole."""
    if folder.exists():
        doomed = folder
        with suppress(OSError):  # A full disk may have no room even for a name.
            doomed = folder.rename(folder.with_name(f".{folder.name}.deleted"))
        shutil.rmtree(doomed)
    click.echo(f"Deleted {folder.name}")


def _abandoned(path: Path) -> bool:
    """Whether a training left this folder behind, unfinished or never recorded."""
    from ddcf_core.artifact import MANIFEST

    try:
        ours = path.is_dir() and (path.name.startswith(".") or (path / MANIFEST).exists())
        return ours and all(
            time.time() - p.stat().st_mtime > ABANDONED_AFTER for p in (path, *path.iterdir())
        )
    except FileNotFoundError:
        return False  # A running training has just renamed it.
