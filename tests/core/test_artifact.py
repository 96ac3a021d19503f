import json

import numpy as np
import pytest

from ddcf_core import artifact
from ddcf_core.errors import ArtifactError
from tests.support.models import planted


@pytest.fixture
def folder(tmp_path):
    return artifact.publish(planted()[1], tmp_path)


def test_a_published_model_loads_unchanged(folder):
    model, loaded = planted()[1], artifact.load(folder)
    assert (loaded.user_ids, loaded.item_ids) == (model.user_ids, model.item_ids)
    assert loaded.manifest.model_copy(update={"checksums": {}}) == model.manifest
    for (name, saved), (_, read) in zip(*map(artifact.arrays, (model, loaded)), strict=True):
        np.testing.assert_array_equal(read, saved, name, strict=True)
    assert {path.suffix for path in folder.iterdir()} == {".json", ".npy"}


def test_any_damaged_or_missing_file_is_named(folder):
    for path in sorted(folder.iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(ArtifactError, match=f"{folder.name}: {path.name} is missing or damaged"):
            artifact.load(folder)
        path.unlink()
        with pytest.raises(ArtifactError, match=path.name):
            artifact.load(folder)
        path.write_bytes(whole)


def test_a_changed_number_in_the_manifest_is_damage(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["scoring"]["blend"]["preference"] += 1
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ArtifactError, match=r"manifest\.json is missing or damaged"):
        artifact.load(folder)


def test_workers_map_the_same_copies_and_leave_none_of_an_earlier_model(folder, tmp_path):
    scratch, model = tmp_path / "scratch", planted()[1]
    other = artifact.publish(model.with_tables(v=model.tables.v + 1).described(id="other"), tmp_path)
    first, second = artifact.load(folder, scratch), artifact.load(folder, scratch)
    assert first.tables.v.base.filename == second.tables.v.base.filename
    artifact.load(other, scratch)
    assert not first.tables.v.base.filename.exists()
    np.testing.assert_array_equal(first.tables.v, model.tables.v)


def test_a_non_finite_table_is_named(tmp_path):
    model = planted()[1]
    folder = artifact.publish(model.with_tables(v=model.tables.v * np.nan), tmp_path)
    with pytest.raises(ArtifactError, match=r"v\.npy holds numbers that are not finite"):
        artifact.load(folder)


def test_a_later_format_asks_for_an_upgrade(folder):
    (folder / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ArtifactError, match=r"format 99.*Upgrade"):
        artifact.load(folder)


def test_a_failed_publication_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        artifact.publish(planted()[1].with_tables(likeness=np.array([object()])), tmp_path)
    assert not list(tmp_path.iterdir())
