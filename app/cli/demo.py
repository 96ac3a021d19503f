"""`ddcf demo`."""

import subprocess
import sys
from pathlib import Path

import click

from app.cli.data import open_store
from app.cli.serve import run
from app.settings import Settings
from ddcf_core.errors import DDCFError

MOVIELENS_URL = "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip"
LARGEST_DOWNLOAD = 50_000_000  # The archive has about 1 MB.
SYNTHETIC = "a synthetic sample: every user, title and rating is invented"
MOVIELENS = "MovieLens ml-latest-small, by GroupLens (https://grouplens.org), for non-commercial use"


@click.command()
@click.option("--movielens", is_flag=True, help="Download real film ratings from GroupLens instead.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def demo(movielens: bool, port: int) -> None:
    """Train on sample data and serve it, in ./ddcf-demo."""
    # No DDCF_* variable counts here, so that the demo can never reach real data.
    settings = Settings(Path("ddcf-demo", "movielens" if movielens else "sample").absolute())
    settings.to_environment()
    click.echo(f"The demo uses {MOVIELENS if movielens else SYNTHETIC}.")
    with open_store(settings) as store:
        active = store.active_model()
    if not (active and (settings.models / active).is_dir()):
        train(*(download_movielens if movielens else write_sample)(settings.home))
    address = f"http://127.0.0.1:{port}"
    click.echo(f"\nExplore at {click.style(address, bold=True)} (Ctrl-C stops it), or try:\n")
    click.echo(f"  curl {address}/users/1/recommendations")
    click.echo(f"  curl '{address}/users/1/recommendations?intent=3'")
    click.echo(f"  curl {address}/items/1/similar\n")
    run(settings, port=port)


def train(ratings: Path, items: Path) -> None:
    """In a process of its own, so that the server holds no torch. -P keeps a local `app` folder out."""
    command = [sys.executable, "-P", "-m", "app", "train", str(ratings), "--items", str(items)]
    if status := subprocess.run(command, check=False).returncode:
        raise click.exceptions.Exit(status)


def write_sample(folder: Path) -> tuple[Path, Path]:
    from training import sample

    return sample.generate().write(folder)


def download_movielens(folder: Path) -> tuple[Path, Path]:
    from http.client import HTTPException
    from io import BytesIO
    from ssl import SSLCertVerificationError
    from urllib.error import HTTPError
    from urllib.request import urlopen
    from zipfile import BadZipFile, ZipFile

    click.echo(f"Downloading {MOVIELENS_URL}")
    try:
        with (
            urlopen(MOVIELENS_URL, timeout=30) as reply,
            ZipFile(BytesIO(reply.read(LARGEST_DOWNLOAD))) as zip_,
        ):
            names = ("ratings.csv", "movies.csv", "README.txt")  # The last holds the terms of use.
            files = {name: zip_.read(f"ml-latest-small/{name}") for name in names}
    except (OSError, HTTPException, BadZipFile, KeyError) as error:
        if isinstance(error, HTTPError):
            error.close()
        advice = "Check the connection"
        if isinstance(getattr(error, "reason", error), SSLCertVerificationError):
            advice = (
                "The site's certificate is not trusted. Check this machine's clock and CA certificates "
                "(behind a proxy, set SSL_CERT_FILE), try later if it has expired"
            )
        remedy = f"{advice}, or leave out --movielens to use the offline sample."
        raise DDCFError(f"Could not download MovieLens ({error}). {remedy}") from None
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / "ratings.csv", folder / "movies.csv"
