"""Commands that learn from ratings and events."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli.data import FILE, open_store
from app.cli.imports import file_arguments, import_files
from app.cli.schedule import Schedule, as_seconds, keep_training, note_failure
from app.settings import Settings

if TYPE_CHECKING:
    from training.config import Config
    from training.files import Files

KEPT = 5

preset_option = click.option(
    "--preset", type=click.Choice(["default", "paper"]), default="default", show_default=True
)
seed_option = click.option("--seed", type=int, help="The same seed gives the same model.  [default: 0]")
config_option = click.option("--config", type=FILE, help="A TOML file of settings that override the preset.")


def hide_gpus(_context: click.Context, _option: click.Parameter, device: str) -> None:
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # Before torch loads, so that it never opens a GPU.


device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu"]),
    default="auto",
    callback=hide_gpus,
    expose_value=False,
    help="`cpu` leaves any GPU alone.",
)


@click.command()
@preset_option
@seed_option
@config_option
@device_option
@click.option("--full", is_flag=True, help="Train the networks again, however little is new.")
@click.option("--fresh", is_flag=True, help="Start over: intents do not keep their numbers.")
@click.option(
    "--text-model",
    metavar="NAME_OR_FOLDER",
    help="A sentence embedding model for the items' text. Later trainings keep it, until you give 'none'.",
)
@click.option(
    "--every", metavar="TIME", callback=as_seconds, help="Stay, and train when there is news: 30m, 6h, 1d."
)
@click.option(
    "--keep",
    type=click.IntRange(0),
    help=f"With --every: older models kept for a rollback.  [default: {KEPT}]",
)
@file_arguments
def train(
    files: Files | None,
    preset: str,
    seed: int | None,
    config: Path | None,
    full: bool,
    fresh: bool,
    text_model: str | None,
    every: float | None,
    keep: int | None,
) -> None:
    """Import any files, train on the database, and activate the model if it is good enough."""
    from training.config import Config

    chosen = Config.of(preset, config, seed=seed, text_model=text_model, quick_share=0 if full else None)
    settings = Settings.from_environment()
    if every and (fresh or "WORLD_SIZE" in os.environ):
        raise click.UsageError("--every goes with neither --fresh nor torchrun. Run those once, by hand.")
    if every:
        keep_training(
            Schedule(settings, files.again if files else None, chosen, every, KEPT if keep is None else keep)
        )
    elif keep is not None:
        raise click.UsageError("--keep goes with --every. To prune now, run `ddcf models prune --keep N`.")
    else:
        _train_once(settings, files, chosen, fresh)


def _train_once(settings: Settings, files: Files | None, config: Config, fresh: bool) -> None:
    from training import job
    from training.ddcf import cluster

    with cluster.joined():
        if cluster.rank():
            job.assist()
            return
        with open_store(settings) as store:
            if files:
                import_files(store, files)
            try:
                done = job.run(store, settings.models, config, fresh)
            except Exception as error:
                note_failure(settings, str(error) or repr(error))
                raise
    if done.outcome == "held back":
        raise click.ClickException(done.detail)
    click.echo(done.detail)


@click.command()
@preset_option
@seed_option
@config_option
@device_option
@click.option("--splits", type=click.IntRange(1, 100), default=5, show_default=True)
@click.option("--by-time", is_flag=True, help="Hold out each user's last five ratings.")
@click.option("--replay", is_flag=True, help="Walk through the newest tenth of the log, as production would.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@file_arguments
def evaluate(
    files: Files | None,
    preset: str,
    seed: int | None,
    config: Path | None,
    splits: int,
    by_time: bool,
    replay: bool,
    as_json: bool,
) -> None:
    """Score the model beside baselines, by the paper's protocol or in a replay. Stores nothing."""
    from ddcf_core.records.items import Item
    from training.config import Config
    from training.evaluation import comparison, report
    from training.evaluation.splits import Split

    chosen = Config.of(preset, config, seed=seed)
    if files is None or not files.paths:
        raise click.UsageError("Name a file of ratings or events.")
    if replay and by_time:
        raise click.UsageError("Choose one of --replay and --by-time.")
    table = files.log()
    catalogue = [Item(edit.id).edited(edit) for edit in files.items()]
    click.echo(files.summary(), err=True)
    if replay:
        found = comparison.in_replay(table, chosen, catalogue)
        click.echo(
            json.dumps({"preset": preset, "replay": found}, indent=2)
            if as_json
            else "\n".join(report.replayed(found))
        )
        return
    results = comparison.evaluate(
        {"ddcf": comparison.learned(chosen)} | comparison.BASELINES,
        (Split.of(table, by_time, chosen.seed + split, chosen) for split in range(splits)),
    )
    described = {"preset": preset, "splits": splits, "by_time": by_time, "methods": results}
    click.echo(json.dumps(described, indent=2) if as_json else comparison.table(results))
