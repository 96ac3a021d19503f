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
FILM_PATHS = "users/1/recommendations", "users/1/recommendations?intent=3", "items/1/similar"
SHOP_PATHS = "users/1/rows?n=4&filter=in_stock", "items/1/together?n=4", "lists/trending?n=4"
SOURCES = {
    "sample": "a synthetic sample: every user, title and rating is invented",
    "shop": "a synthetic shop: every customer, product and order is invented",
    "movielens": "MovieLens ml-latest-small, by GroupLens (https://grouplens.org), for non-commercial use",
}


@click.command()
@click.option("--shop", is_flag=True, help="Use a synthetic shop's orders instead of film ratings.")
@click.option("--movielens", is_flag=True, help="Download real film ratings from GroupLens instead.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def demo(shop: bool, movielens: bool, port: int) -> None:
    """Train on sample data and serve it, in ./ddcf-demo."""
    if shop and movielens:
        raise click.UsageError("Choose one of --shop and --movielens.")
    name = "shop" if shop else "movielens" if movielens else "sample"
    folder, given = Path("ddcf-demo", name), Settings.from_environment()
    # Only the keys count here, so that the demo can never reach real data. Its home is the default one of
    # its folder, so other commands work there as they would beside a user's own files.
    settings = Settings(folder.absolute() / "ddcf-data", api_key=given.api_key, read_key=given.read_key)
    settings.to_environment()
    click.echo(f"The demo uses {SOURCES[name]}.")
    with open_store(settings) as store:
        active = store.active_model()
    if not (active and (settings.models / active).is_dir()):
        train(*(download_movielens(folder) if movielens else write_sample(folder, shop)))

    address = f"http://127.0.0.1:{port}"
    key = "DDCF_API_KEY" if settings.api_key else "DDCF_READ_KEY" if settings.read_key else None
    header = f' -H "Authorization: Bearer ${key}"' if key else ""
    click.echo(f"\nExplore at {click.style(address, bold=True)} (Ctrl-C stops it), or try:\n")
    for path in SHOP_PATHS if shop else FILM_PATHS:
        click.echo(f"  curl '{address}/{path}'{header}")
    click.echo(f"\nFor other ddcf commands on this data: cd {folder} && unset DDCF_HOME DDCF_DATABASE_URL\n")
    run(settings, port=port)


def train(log: Path, items: Path) -> None:
    """In a process of its own, so that the server holds no torch. -P keeps a local `app` folder out."""
    command = [sys.executable, "-P", "-m", "app", "train", str(log), "--items", str(items)]
    if status := subprocess.run(command, check=False).returncode:
        raise click.exceptions.Exit(status)


def write_sample(folder: Path, shop: bool) -> tuple[Path, Path]:
    from training import sample, shop_sample

    return shop_sample.write(folder) if shop else sample.generate().write(folder)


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
