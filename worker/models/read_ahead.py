"""Reads models' weights into the system's file cache, ahead of their loading.

transformers changes global state while it builds a model, and so does recording a CUDA graph. So
models are built and checked in turn, and it is the wait for the disk that overlaps.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from huggingface_hub import try_to_load_from_cache

from cobeam.scheduler.models.folders import model_folder, read_chunks
from cobeam.worker.engine.memory import available_memory


@contextmanager
def reading_ahead(revisions: Mapping[str, str]) -> Iterator[None]:
    """Read these models' weights in the background, as far as half of the free memory goes."""
    ended = Event()

    def read() -> None:
        room = available_memory() // 2
        with suppress(OSError, ValueError):  # Loading reports it.
            for path in (path for model in revisions.items() for path in _weight_files(*model)):
                for chunk in read_chunks(path):
                    if (room := room - len(chunk)) < 0 or ended.is_set():
                        return

    Thread(target=read, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _weight_files(name: str, revision: str) -> list[Path]:
    """Find those that are on disk already."""
    if (folder := model_folder(name)) is None:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if not isinstance(config, str):
            return []
        folder = Path(config).parent
    return sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
