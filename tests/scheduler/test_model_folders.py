"""A folder's revision: its value, and how often and when its files are read."""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from threading import Barrier, Event

import pytest

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.models import folders
from cobeam.scheduler.models.folders import folder_revision
from cobeam.worker.models import loading, read_ahead


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (made := tmp_path / "model").mkdir()
    for name in ("model.safetensors", "config.json", "README.md"):
        (made / name).write_text(f"the content of {name}")
    (made / "empty.py").touch()
    return made


def before_reading(monkeypatch, action, module=folders):
    def watched(path):
        if path.suffix == ".safetensors":
            action(path)
        return read(path)

    read = module.read_chunks
    monkeypatch.setattr(module, "read_chunks", watched)


@pytest.fixture
def copied_cbs(small_cbs, tiny_models):
    """A search on folders that nothing has hashed yet."""
    copies = [shutil.copytree(model, Path(model).name) for model in tiny_models]
    rest = [each for each in small_cbs if not str(each).startswith("--model=")]
    return [*rest, "--limit=1", *(f"--model={copy}" for copy in copies)]


def test_the_revision_is_the_one_that_stored_runs_have(folder):
    digest = hashlib.sha256()
    for name in ("config.json", "empty.py", "model.safetensors"):
        digest.update(name.encode() + hashlib.sha256((folder / name).read_bytes()).digest())
    assert folder_revision(folder) == f"sha256:{digest.hexdigest()}"


def test_a_run_hashes_each_folder_once_and_all_at_the_same_time(cobeam, copied_cbs, monkeypatch):
    reads, together = Counter(), Barrier(2, timeout=60)
    before_reading(monkeypatch, lambda path: (reads.update([path.parent.name]), together.wait()))
    cobeam("run", *copied_cbs)
    assert reads == {"llama": 1, "qwen": 1}


def test_later_weights_are_read_while_the_first_model_loads(cobeam, copied_cbs, monkeypatch):
    def load_when_read(*arguments, **options):
        assert last_is_read.wait(60)
        return load(*arguments, **options)

    last_is_read, load = Event(), loading.load_local
    before_reading(
        monkeypatch, lambda path: path.parent.name == "qwen" and last_is_read.set(), read_ahead
    )
    monkeypatch.setattr(loading, "load_local", load_when_read)
    cobeam("run", *copied_cbs)


def test_another_process_reads_no_file_again(folder):
    script = """if True:
        import sys
        from cobeam.scheduler.models import folders
        del folders.read_chunks
        print(folders.folder_revision(folders.Path(sys.argv[1])))"""
    revision = folder_revision(folder)
    assert subprocess.check_output([sys.executable, "-c", script, folder]).split() == [
        revision.encode()
    ]


def test_a_change_that_keeps_size_time_and_inode_is_noticed(folder):
    weights, revisions = folder / "model.safetensors", set()
    status = weights.stat()
    for letter in "abcde":
        weights.write_text(letter * status.st_size)
        os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
        revisions.add(folder_revision(folder))
    assert len(revisions) == 5


@pytest.mark.parametrize("damage", ["cut short", "not a folder"])
def test_a_damaged_cache_changes_nothing(folder, damage, monkeypatch):
    revision = folder_revision(folder)
    for entry in Path("cache/cobeam/digests").iterdir():
        entry.write_bytes(bytes(32) + entry.read_bytes()[32:-2])
    if damage == "not a folder":
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "README.md"))
    folders._digests.clear()
    assert folder_revision(folder) == revision


def test_a_file_that_is_being_written_is_refused_and_then_hashed_anew(folder, monkeypatch):
    with monkeypatch.context() as patch:
        before_reading(patch, lambda path: path.write_text("half"))
        with pytest.raises(InputError, match=r"model\.safetensors is being written"):
            folder_revision(folder)
    assert folder_revision(folder) == folder_revision(Path(shutil.copytree(folder, "copy")))


def test_a_long_wait_shows_its_progress(folder, monkeypatch, caplog):
    monkeypatch.setattr(folders, "_PROGRESS_SECONDS", 0.01)
    before_reading(monkeypatch, lambda _: time.sleep(0.2))
    with caplog.at_level(logging.INFO):
        folder_revision(folder)
    assert f"hashing {folder}, once: 0.0 of 0.0 GB" in caplog.text
