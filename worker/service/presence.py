"""How a worker shows that it is alive: a row that it refreshes, and a file that it keeps locked."""

import fcntl
import hashlib
import os
import secrets
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from sqlalchemy.exc import DBAPIError

from cobeam.storage import jobs, workers
from cobeam.storage.database import Database

_BEAT_SECONDS = 2


def new_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(6)}"


@contextmanager
def present(
    database: Database, name: str, describe: Callable[[], Mapping[str, object]]
) -> Iterator[None]:
    """Show that the worker lives, from a thread, since loading a model can take minutes."""
    leaving = Event()

    def beat() -> None:
        with suppress(DBAPIError), database.write() as connection:  # The worker reports outages.
            workers.check_in(connection, name, describe())

    def keep_beating() -> None:
        while not leaving.wait(_BEAT_SECONDS):
            beat()

    with _lock_path(name).open("x") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        beat()
        thread = Thread(target=keep_beating, name="presence", daemon=True)
        thread.start()
        try:
            yield
        finally:
            leaving.set()
            thread.join()
            with suppress(DBAPIError), database.write() as connection:
                jobs.hand_back_all(connection, name)  # Any that an outage kept it from returning.
                workers.check_out(connection, name)
                _lock_path(name).unlink(missing_ok=True)


def requeue_dead_workers(database: Database) -> int:
    """Put back the jobs of workers that have died on this machine, and say how many."""
    with database.read() as connection:
        names = workers.names(connection)
    count = 0
    for name in filter(_has_died_here, names):
        with database.write() as connection:
            count += jobs.expire_leases(connection, of_worker=name)
            workers.check_out(connection, name)
        with suppress(OSError):
            _lock_path(name).unlink()
    return count


def _has_died_here(name: str) -> bool:
    """Try a worker's lock, which the system releases however its process ends."""
    if not name.startswith(f"{socket.gethostname()}:"):
        return False
    try:
        with _lock_path(name).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _lock_path(name: str) -> Path:
    return Path(
        tempfile.gettempdir(), f"cobeam-{hashlib.sha256(name.encode()).hexdigest()[:24]}.lock"
    )
