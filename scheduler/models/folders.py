"""Identifies a model folder by a digest of its files.

Hashing 16 GB takes as long as loading it. So files are hashed side by side in the background, and
each digest is kept in the user's cache for as long as its file stays the same.
"""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore, Thread

from platformdirs import user_cache_path

from cobeam.reasoning.errors import InputError

log = logging.getLogger(__name__)

ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_FOLDERS = ("", "lora_adapter")

_MODEL_FILES = {".bin", ".jinja", ".json", ".model", ".py", ".safetensors"}
_CHUNK_BYTES = 1 << 25  # Large, as each chunk waits for the interpreter's lock while torch imports.
_PROGRESS_SECONDS = 5

_readers = BoundedSemaphore(16)
_digests: dict[Path, "_FileDigest"] = {}


def model_folder(name: str) -> Path | None:
    """Find the folder that a model's name stands for; None for a hub id or a server."""
    folder = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises for a name that is no path)
    return Path(folder) if os.path.isdir(folder) else None  # noqa: PTH112


def locate(name: str, path: str | None) -> str:
    """Give the folder in which a model was submitted or, on a machine that lacks it, its name."""
    return path if path and model_folder(path) else name


def start_hashing(names: Iterable[str]) -> None:
    """Begin on the folders among these models, so that none waits for another."""
    for folder in filter(None, map(model_folder, names)):
        with suppress(InputError, OSError):  # Whoever needs the revision reports it.
            _file_digests(folder)


def folder_revision(folder: Path) -> str:
    """Hash the names and contents of the model's files, and log the progress of a long wait."""
    try:
        files = _file_digests(folder)
        while wait([each.digest for each in files.values()], _PROGRESS_SECONDS).not_done:
            done = sum(each.hashed_bytes for each in files.values()) / 1e9
            size = sum(each.size for each in files.values()) / 1e9
            log.info("hashing %s, once: %.1f of %.1f GB", folder, done, size)
        parts = (os.fsencode(name) + each.digest.result() for name, each in files.items())
        return f"sha256:{hashlib.sha256(b''.join(parts)).hexdigest()}"
    except OSError as error:
        raise InputError(f"cannot load model {folder}: {error}") from error


def read_chunks(path: Path) -> Iterator[memoryview]:
    """Read a file through one buffer, so each chunk lasts only until the next."""
    buffer = memoryview(bytearray(min(path.stat().st_size, _CHUNK_BYTES)))
    with path.open("rb", buffering=0) as file:
        while count := file.readinto(buffer):
            yield buffer[:count]


def _file_digests(folder: Path) -> dict[str, "_FileDigest"]:
    adapters = [folder / each / ADAPTER_CONFIG for each in ADAPTER_FOLDERS]
    if not any(path.is_file() for path in (folder / "config.json", *adapters)):
        raise InputError(f"{folder} is not a model folder: it has no config.json")
    found = {}
    paths = (path for each in ADAPTER_FOLDERS for path in (folder / each).glob("*"))
    for path in sorted(path for path in paths if path.suffix in _MODEL_FILES):
        target = path.resolve()
        if target not in _digests or not _digests[target].is_current():
            _digests[target] = _FileDigest(target)
        found[str(path.relative_to(folder))] = _digests[target]
    return found


class _FileDigest:
    """The SHA-256 of one version of a file, which a thread of its own recalls or computes."""

    def __init__(self, path: Path) -> None:
        self._path, self._status = path, path.stat()
        self.size, self.hashed_bytes = self._status.st_size, 0
        self.digest: Future[bytes] = Future()
        Thread(target=self._find, daemon=True).start()  # Ctrl-C must not wait for it.

    def is_current(self) -> bool:
        failed = self.digest.done() and self.digest.exception()
        return not failed and _stamp(self._path.stat()) == _stamp(self._status)

    def _find(self) -> None:
        try:
            with _readers:
                self.digest.set_result(self._recall_or_compute())
        except Exception as error:
            self.digest.set_exception(error)

    def _recall_or_compute(self) -> bytes:
        """Use the cache if it can be used. An entry that is cut short matches nothing."""
        key = hashlib.sha256(os.fsencode(self._path)).hexdigest()
        entry, stamp = user_cache_path("cobeam") / "digests" / key, _stamp(self._status)
        with suppress(OSError):
            if (stored := entry.read_bytes())[32:] == stamp:
                self.hashed_bytes = self.size
                return bytes(stored[:32])
        digest = self._compute()
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            entry.write_bytes(digest + stamp)
        return digest

    def _compute(self) -> bytes:
        # Until the file system's clock has moved on, another write would keep the same times.
        changed = self._status.st_ctime_ns
        tick = 0.02 if changed % 10**9 else 2.0
        time.sleep(min(tick, max(0, changed / 1e9 + tick - time.time())))

        digest = hashlib.sha256()
        for chunk in read_chunks(self._path):
            digest.update(chunk)
            self.hashed_bytes += len(chunk)
        if not self.is_current():
            raise OSError(f"{self._path.name} is being written to")
        return digest.digest()


def _stamp(status: os.stat_result) -> bytes:
    """Say which version of a file this is. `cp -p` keeps the first time, but never the second."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}\n".encode()
