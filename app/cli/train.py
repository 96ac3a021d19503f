"""Commands that learn from ratings."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli.data import FILE, file_options, import_files, open_store
from app.settings import Settings

if TYPE_CHECKING:
    from training.readers import ReadOptions

preset_option = click.option(
    "--preset", type=click.Choice(["default", "paper"]), default="default", show_default=True
)
seed_option = click.option("--seed", type=int, help="The same seed gives the same model.  [default: 0]")
config_option = click.option("--config", type=FILE, help="A TOML file of settings that override the preset.")


@click.command()
@click.argument("ratings", type=FILE, required=False)
@click.option("--items", type=FILE, help="A file of titles and categories.")
@preset_option
@seed_option
@config_option
@click.option("--fresh", is_flag=True, help="Start over: intents do not keep their numbers.")
@file_options
def train(
    ratings: Path | None,
    items: Path | None,
    preset: str,
    seed: int | None,
    config: Path | None,
    fresh: bool,
    options: ReadOptions,
) -> None:
    """Import any files, train on the database, and activate the model."""
    from training import cluster, job
    from training.config import Config

    chosen = Config.of(preset, config, **({} if seed is None else {"seed": seed}))
    settings = Settings.from_environment()
    with cluster.joined():
        if cluster.rank():
            job.assist()
            return
        with open_store(settings) as store:
            if ratings or items:
                import_files(store, ratings, items, options)
            job.run(store, settings.models, chosen, fresh)
