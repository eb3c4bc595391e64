"""Opens SQLite files: beside other processes, and in folders that cannot be written to."""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

import tenacity
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event

_WAIT_SECONDS = 60
_OPTIONS = {"timeout": _WAIT_SECONDS, "isolation_level": None}


def open_engine(url: URL, **options: object) -> Engine:
    engine = create_engine(url, connect_args=_OPTIONS, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer takes the lock up front: SQLite does not wait when a reader tries to upgrade.
        connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))

    return engine


def open_read_only(path: Path) -> Engine:
    """Read a file without making the log that SQLite keeps beside it while it is in use."""

    def connect() -> sqlite3.Connection:
        mode = "mode=ro" if _beside(path, "wal").exists() else "immutable=1"
        return sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=_WAIT_SECONDS)

    return open_engine(URL.create("sqlite"), creator=connect, poolclass=NullPool)


def is_read_only(path: Path) -> bool:
    return not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def can_read_in_place(path: Path) -> bool:
    """Say whether it can be. A log saved without its index needs that to be made again."""
    return _beside(path, "shm").exists() or not _beside(path, "wal").exists()


def copy(path: Path, target: Path) -> None:
    shutil.copyfile(path, target)
    with suppress(FileNotFoundError):
        shutil.copyfile(_beside(path, "wal"), _beside(target, "wal"))


@tenacity.retry(
    retry=tenacity.retry_if_exception(lambda error: "is locked" in str(error)),
    wait=tenacity.wait_random(0, 0.1),
    stop=tenacity.stop_after_delay(_WAIT_SECONDS),
    reraise=True,
)
def use_write_ahead_log(engine: Engine) -> None:
    """Let readers go on beside a writer. For this change, SQLite itself waits for no lock."""
    # The mode cannot change inside a transaction, so a harmless statement stands for its start.
    with engine.execution_options(sqlite_begin="SELECT 1").connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL").all()


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}-{suffix}")
