"""A backup is a .tar.gz of a home: the database as an SQLite file, whichever kind it was, and the models."""

import gzip
import os
import shutil
import tarfile
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from isal.igzip import IGzipFile

from ddcf_core.db import Store, copies
from ddcf_core.db.store import locate
from ddcf_core.errors import InputError

DATABASE, MODELS = "ddcf.db", "models"
BLOCK = 1 << 20
DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)


class Contents(NamedTuple):
    models: list[str]
    missing: list[str]  # Recorded, but without a folder.
    active: str | None


def back_up(home: Path, url: str | None, output: BinaryIO, scratch: Path) -> Contents:
    """Works beside a running server, and changes nothing. `scratch` needs room for a copy of the database."""
    with TemporaryDirectory(prefix=".backup-", dir=scratch) as folder, closing(locate(home, url)) as database:
        copy = Path(folder, DATABASE)
        recorded, active = copies.save_copy(database, copy)
        with (
            IGzipFile("", "wb", compresslevel=1, fileobj=output) as packed,  # Several times zlib's speed.
            tarfile.TarFile(None, "w", packed, copybufsize=BLOCK) as archive,
        ):
            archive.add(copy, DATABASE)
            saved = [model_id for model_id in recorded if _add_model(archive, home, model_id)]
    return Contents(saved, [model_id for model_id in recorded if model_id not in saved], active)


def _add_model(archive: tarfile.TarFile, home: Path, model_id: str) -> bool:
    """Whole or not at all: its files are opened first, and so outlive a pruning."""
    folder = home / MODELS / model_id
    with ExitStack() as stack:
        try:
            files = {
                path: stack.enter_context(path.open("rb")) for path in folder.rglob("*") if not path.is_dir()
            }
        except FileNotFoundError:
            return False
        if not (files and folder.exists()):
            return False
        for path, file in sorted(files.items()):
            member, status = tarfile.TarInfo(path.relative_to(home).as_posix()), os.fstat(file.fileno())
            member.size, member.mtime = status.st_size, int(status.st_mtime)
            archive.addfile(member, file)
    return True


def is_backup(path: Path) -> bool:
    with suppress(*DAMAGE), tarfile.open(path, "r:gz") as archive:
        return getattr(archive.next(), "name", None) == DATABASE
    return False


def restore(home: Path, url: str | None, source: BinaryIO) -> Contents:
    """Into an empty database, of either kind. A server that waits on it needs no restart."""
    home.mkdir(parents=True, exist_ok=True)
    with closing(locate(home, url)) as database, TemporaryDirectory(prefix=".restore-", dir=home) as name:
        with database.reading() as session:
            copies.refuse_unless_empty(session)
        unpacked = Path(name)
        _unpack(source, unpacked)
        with Store.open(unpacked) as saved:  # This upgrades the backup of an earlier release.
            recorded, active = [record.id for record in saved.models()], saved.active_model()
        Store.open(home, url, migrate=True).close()
        # The models come first, so that no record ever lacks its folder.
        (home / MODELS).mkdir(exist_ok=True)
        models = sorted(path.name for path in (unpacked / MODELS).glob("*"))
        for model_id in models:
            shutil.rmtree(home / MODELS / model_id, ignore_errors=True)
            shutil.move(unpacked / MODELS / model_id, home / MODELS / model_id)
        copies.load_copy(database, unpacked / DATABASE)
    return Contents(models, [model_id for model_id in recorded if model_id not in models], active)


def _unpack(source: BinaryIO, folder: Path) -> None:
    """Plain files only, under the names that a backup has. They belong to whoever restores them."""
    try:
        with (
            gzip.GzipFile(fileobj=source, mode="rb") as packed,
            tarfile.open(fileobj=packed, mode="r|", bufsize=BLOCK) as archive,
        ):
            for member in archive:
                path = folder / member.name
                is_ours = member.name == DATABASE or path.resolve().is_relative_to(
                    (folder / MODELS).resolve()
                )
                if not (is_ours and member.isfile() and (content := archive.extractfile(member))):
                    raise tarfile.TarError(f"it holds {member.name!r}")
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file, BLOCK)
                    file.flush()
                    os.fsync(file.fileno())
            while packed.read(BLOCK):  # The checksum is at the very end.
                pass
        if not (folder / DATABASE).is_file():
            raise tarfile.TarError("it holds no database")
    except DAMAGE as error:
        raise InputError(
            f"This is not a whole backup ({error}), so nothing was restored. Take another one."
        ) from None
