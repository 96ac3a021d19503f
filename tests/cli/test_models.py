import os
import resource
import shutil

import pytest

from harness.product import add_twin


@pytest.fixture
def ddcf(trained, tmp_path):
    return trained.copy(tmp_path / "home")


def active(ddcf):
    [line] = [line for line in ddcf.run("models", "list").splitlines() if line.endswith("active")]
    return line.split()[0]


def folders(ddcf):
    return {path.name for path in ddcf.settings.models.iterdir()}


def test_rollback_is_one_command(ddcf):
    first = active(ddcf)
    add_twin(ddcf, "second", rejected="it trails popularity")
    listing = ddcf.run("models", "list").splitlines()
    assert [line.split()[0] for line in listing] == ["ID", "second", first]
    assert listing[1].endswith("held back: it trails popularity")
    for model_id in ("second", first):
        ddcf.run("models", "activate", model_id)
        assert active(ddcf) == model_id


def test_a_damaged_model_is_not_activated(ddcf):
    first = active(ddcf)
    (add_twin(ddcf, "second") / "phi.npy").write_bytes(b"cut short")
    result = ddcf.attempt("models", "activate", "second")
    assert (result.exit_code, "phi.npy" in result.stderr) == (1, True)
    assert active(ddcf) == first


def test_prune_keeps_the_active_model_and_work_in_progress(ddcf):
    first, models = active(ddcf), ddcf.settings.models
    add_twin(ddcf, "second")
    add_twin(ddcf, "third")
    shutil.copytree(models / first, models / "just-published")
    for name in (".being-written", ".abandoned", "notes"):
        (models / name).mkdir()
    for name in (".abandoned", "notes"):
        os.utime(models / name, (0, 0))
    spared = {first, "just-published", ".being-written", "notes"}
    ddcf.run("models", "prune", "--keep", 1)
    assert folders(ddcf) == spared | {"third"}
    ddcf.run("models", "prune")
    assert folders(ddcf) == spared
    assert len(ddcf.run("models", "list").splitlines()) == 2


def test_prune_with_the_wrong_database_deletes_nothing(ddcf):
    before = folders(ddcf)
    for path in ddcf.settings.models.rglob("*"):
        os.utime(path, (0, 0))
    (ddcf.home / "ddcf.db").unlink()
    assert "Nothing to delete" in ddcf.run("models", "prune")
    assert folders(ddcf) == before


def test_prune_frees_the_room_that_it_needs(ddcf):
    """A limit on the size of files stands in for a full disk, but freeing room does not lift it."""
    first = active(ddcf)
    add_twin(ddcf, "second")
    with ddcf.spawn(
        "models", "prune", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    ) as process:
        output = process.communicate()[0]
    assert ("Deleted second" in output, folders(ddcf)) == (True, {first}), output
    ddcf.run("models", "prune")
    assert len(ddcf.run("models", "list").splitlines()) == 2
