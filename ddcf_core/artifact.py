"""A model on disk: a JSON manifest, JSON vocabularies and one `.npy` file per array. No pickle."""

import hashlib
import io
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import orjson
from filelock import FileLock
from numpy.typing import NDArray

from ddcf_core.errors import ArtifactError
from ddcf_core.model.tables import FORMAT_VERSION, Encoder, Manifest, Model, Tables, Together
from ddcf_core.signals import SIGNALS
from ddcf_core.vocabulary import joined

MANIFEST = "manifest.json"
SEAL = "checksum"  # The manifest's own, over all its other fields.
OUTSIDE_IDS = "outside_ids.json"
LONGEST_HEADER = 1024  # bytes, of a `.npy` file
REMEDY = "Restore the folder from a backup, run `ddcf models activate` with another model, or train again."
FORMAT_1_TERMS = ("preference", "taste", "neighbours", "peak", "sequels", "popularity", "approval")
FORMAT_1_FILES = {"taste.factors": "taste"}


def arrays(model: Model) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every array with its file name."""
    for name, table in (model.tables._asdict() | {"together": model.together}).items():
        if isinstance(table, Encoder | Together):
            yield from ((f"{name}.{part}.npy", array) for part, array in table._asdict().items())
        elif table is not None:
            yield f"{name}.npy", table
    for signal in model.signals:
        yield from ((f"{signal.name}.{part}.npy", getattr(signal, part)) for part in signal.stored())


def non_finite(model: Model) -> list[str]:
    return [name for name, array in arrays(model) if not _is_finite(array)]


def publish(model: Model, models: Path) -> Path:
    """Write the model to `models/<id>`, which appears whole or not at all."""
    draft, folder = models / f".{model.id}", models / model.id
    draft.mkdir(parents=True)
    try:
        for name, array in arrays(model):
            np.save(draft / name, np.ascontiguousarray(array), allow_pickle=False)
        (draft / "user_ids.json").write_bytes(orjson.dumps(list(model.user_ids)))
        (draft / "item_ids.json").write_bytes(orjson.dumps(list(model.item_ids)))
        (draft / OUTSIDE_IDS).write_bytes(orjson.dumps(list(model.outside_ids)))
        checksums = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
        written = model.manifest.model_dump(mode="json") | {
            "checksums": checksums,
            "format_version": FORMAT_VERSION,
        }
        (draft / MANIFEST).write_bytes(
            orjson.dumps(written | {SEAL: _seal(written)}, option=orjson.OPT_INDENT_2)
        )
        for path in [*draft.iterdir(), draft]:
            _flush(path)
        draft.rename(folder)
        _flush(models)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def load(folder: Path | str, scratch: Path | None = None) -> Model:
    """Read a published model. Nothing that happens to its folder afterwards can harm it.

    Processes that name the same `scratch` folder share the arrays' memory, through copies in it. The model's
    own files are never mapped: one that is overwritten would kill the process.
    """
    folder = Path(folder)
    manifest = read_manifest(folder)

    def array(name: str) -> NDArray[Any]:
        if scratch is None:
            return _array(folder, manifest, name)
        copy = scratch / f"{manifest.checksums.get(name)}.npy"
        if not copy.exists():
            _array(folder, manifest, name, draft := scratch / "model.draft")
            draft.rename(copy)
        return np.asarray(np.load(copy, mmap_mode="r", allow_pickle=False))

    def ids(name: str) -> Sequence[str]:
        return joined(orjson.loads(_content(folder, manifest, name).data))

    def table(name: str, kind: Any = None) -> Any:
        if kind in (Encoder, Together):
            return kind(*(table(f"{name}.{part}") for part in kind._fields))
        name = FORMAT_1_FILES.get(name, name) if manifest.format_version == 1 else name
        return array(f"{name}.npy")

    with _only_copies_of(manifest, scratch) if scratch else nullcontext():
        tables = Tables(*(table(name, kind) for name, kind in get_type_hints(Tables).items()))
        signals = [
            kind(*(table(f"{kind.name}.{part}") for part in kind.stored()))
            for kind in SIGNALS
            if kind.terms.keys() & manifest.scoring.blend
        ]
        together = table("together", Together) if "together.starts.npy" in manifest.checksums else None
    outside_ids = ids(OUTSIDE_IDS) if manifest.format_version > 1 else ()
    return Model(manifest, ids("user_ids.json"), ids("item_ids.json"), tables, signals, outside_ids, together)


def verify(folder: Path) -> None:
    """Raise what `load` would, with only one file in memory at a time."""
    manifest = read_manifest(folder)
    for name in manifest.checksums:
        (_array if name.endswith(".npy") else _content)(folder, manifest, name)


def _content(folder: Path, manifest: Manifest, name: str, copy: Path | None = None) -> NDArray[np.uint8]:
    """A file's bytes, checked. They are read, or else mapped from a copy that is made."""
    if (path := folder / name).is_file() and path.stat().st_size:
        content = np.memmap(shutil.copyfile(path, copy), mode="r") if copy else np.fromfile(path, np.uint8)
        if hashlib.sha256(content.data).hexdigest() == manifest.checksums.get(name):
            return content
    raise ArtifactError(f"Model {folder.name}: {name} is missing or damaged. {REMEDY}")


def _array(folder: Path, manifest: Manifest, name: str, copy: Path | None = None) -> NDArray[Any]:
    """A view of the bytes that were checked, where `np.load` would copy them."""
    content = _content(folder, manifest, name, copy)
    header = io.BytesIO(content[:LONGEST_HEADER].data)
    np.lib.format.read_magic(header)
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    values = content[header.tell() :].view(dtype).reshape(shape)
    if not _is_finite(values):
        raise ArtifactError(f"Model {folder.name}: {name} holds numbers that are not finite. {REMEDY}")
    return values


def _is_finite(array: NDArray[Any]) -> bool:
    """Only a sum that is not finite needs the slower look, since it may merely have overflowed."""
    with np.errstate(all="ignore"):
        return bool(np.isfinite(np.einsum("i->", array.ravel())) or np.isfinite(array).all())


@contextmanager
def _only_copies_of(manifest: Manifest, scratch: Path) -> Iterator[None]:
    """Take turns in the scratch folder, and clear it of other models. What is mapped outlives its file."""
    with FileLock(scratch / "models.lock"):
        for copy in scratch.glob("*.npy"):
            if copy.stem not in manifest.checksums.values():
                copy.unlink()
        yield


def read_manifest(folder: Path) -> Manifest:
    try:
        written = orjson.loads((folder / MANIFEST).read_bytes())
        if written["format_version"] > FORMAT_VERSION:
            raise ArtifactError(
                f"Model {folder.name} has format {written['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade ddcf, or train again."
            )
        if written["format_version"] == 1:  # It listed every term, with no weight for those that it lacked.
            blend = zip(FORMAT_1_TERMS, written["scoring"]["blend"], strict=True)
            written["scoring"]["blend"] = {term: weight for term, weight in blend if weight}
        elif written.pop(SEAL) != _seal(written):
            raise ValueError(SEAL)
        return Manifest.model_validate(written)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ArtifactError(f"Model {folder.name}: {MANIFEST} is missing or damaged. {REMEDY}") from error


def _seal(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(orjson.dumps(manifest, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
