"""Whole runs in one file: a gzipped SQLite database that holds only them.

So gzip's checksum finds any damage, and the migrations bring an old file up to date.
"""

import gzip
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Column, Connection, MetaData, Table, Text, insert, select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from cobeam.migrations import schema
from cobeam.reasoning.errors import InputError, first_line
from cobeam.storage import jobs
from cobeam.storage.cells import experiment_names, move_cells
from cobeam.storage.copying import copy_runs
from cobeam.storage.database import Database, is_outage
from cobeam.storage.runs import load_run, run_ids

SUFFIX = "cobeam"

_SUBJECT = Table("archive", MetaData(), Column("name", Text))  # The run or experiment exported.
_SQLITE_HEADER = b"SQLite format 3\0"
_CHUNK = 2**20
_SPARE_DISK = 10**9


def write_archive(connection: Connection, subject: str, runs: Sequence[str], path: Path) -> None:
    """Write these runs, and those whose traces they replay."""
    ids = run_ids(connection)
    wanted = {ids[name] for name in runs}
    wanted |= {source for run_id in wanted if (source := load_run(connection, run_id).source_id)}
    with TemporaryDirectory(dir=path.parent) as folder:
        with closing(_open(plain := Path(folder, "runs.db"))) as own, own.write() as target:
            _SUBJECT.create(target)
            target.execute(insert(_SUBJECT).values(name=subject))
            copy_runs(connection, target, {i: name for name, i in ids.items() if i in wanted})
        with plain.open("rb") as unpacked, gzip.open(path, "wb", compresslevel=3) as packed:
            shutil.copyfileobj(unpacked, packed, _CHUNK)


@dataclass(frozen=True)
class Archive:
    path: Path
    runs: Connection

    def import_into(self, database: Database, new_name: str | None = None) -> list[str]:
        """Store all the runs or none, and list them. Unfinished problems arrive cancelled."""
        subject, ids = str(self.runs.scalar(select(_SUBJECT))), run_ids(self.runs)
        names = {run_id: _renamed(name, subject, new_name) for name, run_id in ids.items()}
        is_experiment = subject not in ids
        try:
            with database.write() as target:
                _check_free(target, [*names.values(), new_name or subject])
                copied = copy_runs(self.runs, target, names)
                if new_name:  # A renamed run has left its experiment.
                    move_cells(target, copied, new_name if is_experiment else None)
                for run_id in copied:  # A worker would call whichever servers the file names.
                    jobs.cancel(target, run_id)
        except DBAPIError as error:
            if is_outage(error):
                raise
            raise _unreadable(self.path, error.orig or error) from error
        return list(names.values())


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with TemporaryDirectory() as folder:
        try:
            _unpack(path.expanduser(), plain := Path(folder, "runs.db"))
        except (OSError, EOFError, zlib.error) as error:
            raise _unreadable(path, error) from error
        try:
            with closing(_open(plain, migrate=False)) as found, found.read() as connection:
                schema.current_revision(connection)
                connection.execute(select(_SUBJECT)).one()
            database = _open(plain)
        except SQLAlchemyError as error:
            raise _unreadable(path, getattr(error, "orig", error)) from error
        with closing(database), database.read() as connection:
            yield Archive(path, connection)


def _open(path: Path, *, migrate: bool = True) -> Database:
    return Database(URL.create("sqlite", database=str(path)), migrate=migrate)


def _unpack(path: Path, target: Path) -> None:
    with gzip.open(path) as packed, target.open("wb") as plain:
        if packed.peek(len(_SQLITE_HEADER))[: len(_SQLITE_HEADER)] != _SQLITE_HEADER:
            raise OSError("it holds no runs")
        while chunk := packed.read(_CHUNK):
            if shutil.disk_usage(target.parent).free < _SPARE_DISK:
                raise InputError(f"{target.parent.parent} has no room to unpack {path}; set TMPDIR")
            plain.write(chunk)


def _unreadable(path: Path, error: BaseException) -> InputError:
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"cannot read {path}: {error.strerror}")
    advice = f"`cobeam export NAME -o FILE.{SUFFIX}`"
    return InputError(f"{path} is damaged, or is not from {advice}: {first_line(error)}")


def _renamed(name: str, subject: str, new_name: str | None) -> str:
    if new_name is None:
        return name
    return new_name if name == subject else f"{new_name}/{name.removeprefix(f'{subject}/')}"


def _check_free(connection: Connection, names: Sequence[str]) -> None:
    taken = {*run_ids(connection), *experiment_names(connection)}
    for name in filter(taken.__contains__, names):
        raise InputError(f"the name {name!r} is taken here, so nothing was imported; add --name")
