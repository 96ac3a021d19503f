"""The `ddcf` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import os
from typing import Any

import click

from app.cli import data, demo, imports, models, recommend, serve, status, storage, train
from ddcf_core.errors import DDCFError

TRAIN_EXTRA = {"chardet", "ijson", "pyarrow", "python_calamine", "scipy", "torch", "tqdm"}


class Commands(click.Group):
    """Turns what a user can put right into a message and a non-zero status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly on `ddcf ... | head`.
        except DDCFError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            remedy = "Check the path, its permissions and the free disk space."
            raise click.ClickException(f"{error.strerror or error}{place}. {remedy}") from error
        except ModuleNotFoundError as error:
            if error.name not in TRAIN_EXTRA:
                raise
            remedy = "Install the `train` extra: run `pip install '.[train]'` in the checkout."
            raise click.ClickException(f"This command needs {error.name}. {remedy}") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ddcf")
def main() -> None:
    """Recommendations that people can steer.

    \b
    Start with:
      ddcf train ratings.csv --items movies.csv
      ddcf serve

    Data and models live in DDCF_HOME (./ddcf-data).
    """
    # Before NumPy and torch load. Their idle threads would spin, and crawl beside any other busy process.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(100_000)  # Rows come by the ten thousand, and looking for cycles in them is in vain.


main.add_command(imports.import_)
main.add_command(data.export)
main.add_command(recommend.recommend)
main.add_command(models.models)
main.add_command(storage.migrate)
main.add_command(storage.undo_import)
main.add_command(storage.prune_events)
main.add_command(storage.backup)
main.add_command(storage.restore)
main.add_command(serve.serve)
main.add_command(status.status)
main.add_command(demo.demo)
main.add_command(train.train)
main.add_command(train.evaluate)
