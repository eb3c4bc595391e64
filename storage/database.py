"""Opens a SQLite or PostgreSQL database, and brings its schema up to date."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from cobeam.migrations import schema
from cobeam.reasoning.errors import InputError
from cobeam.storage import sqlite

DEFAULT_URL = "sqlite:///cobeam.db"

_POSTGRESQL_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 20, "tcp_user_timeout": 60_000}
# A worker has more threads than connections. While the database hangs, those left over must wait.
_ENGINE_OPTIONS = {"hide_parameters": True, "pool_timeout": None}
_PASSWORD = re.compile(r"([\w+]+://[^:/]*:)(.*?)(@[^@/?]*(?:/[^@?]*)?(?:\?\w+=.*)?)", re.S)


class Database:
    """An open database. One that cannot or must not be migrated is read from a stand-in.

    That is a migrated copy of a read-only file or, unless `create` is set, an empty database.
    """

    def __init__(self, url: str | URL, *, migrate: bool = True, create: bool = True) -> None:
        self.url, self._opened = _parse(url) if isinstance(url, str) else url, ExitStack()
        is_file = self.url.get_backend_name() == "sqlite" and "uri" not in self.url.query
        path = Path(os.path.realpath(str(self.url.database))) if is_file else None
        self.is_absent = bool(path and not os.access(path, os.F_OK))
        self.is_blank = False  # It has no schema, and reads as if it had no runs.
        self._read_only = bool(path and not self.is_absent and sqlite.is_read_only(path))
        if path and self._read_only:
            self._use(sqlite.open_read_only(path))
            if migrate and not (sqlite.can_read_in_place(path) and self._is_current()):
                self._use_stand_in(copy_of=path)
            return
        self._use(_engine(self.url))
        if migrate and not create and (self.is_absent or self.revision() is None):
            self.is_blank = True
            self._use_stand_in()
        elif migrate:
            self._migrate()

    def __str__(self) -> str:
        """Say where the database is, without credentials, which a URL's query can hold too."""
        if self.url.get_backend_name() == "sqlite":
            return str(self.url.database)
        return self.url.set(query={}).render_as_string(hide_password=True)

    @property
    def is_sqlite(self) -> bool:
        return self._engine.dialect.name == "sqlite"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Open a transaction that is always rolled back, and never waits for a writer."""
        with self._engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Read as of one moment, as a transaction on SQLite always does."""
        with self.read() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Open a transaction that commits unless its block raises."""
        if self._read_only:
            raise InputError(f"cannot write to {self}: the file or its folder is read-only")
        with self._writer.begin() as connection:
            if not self.is_sqlite:  # A worker that freezes here must not keep its locks for ever.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            yield connection

    def revision(self) -> str | None:
        with self.read() as connection:
            return schema.current_revision(connection)

    def close(self) -> None:
        self._opened.close()

    def _use(self, engine: Engine) -> None:
        self._opened.callback(engine.dispose)
        self._engine = engine
        self._writer = engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")

    def _use_stand_in(self, copy_of: Path | None = None) -> None:
        path = Path(self._opened.enter_context(TemporaryDirectory()), "stand-in.db")
        if copy_of:
            sqlite.copy(copy_of, path)
        self._use(_engine(URL.create("sqlite", database=str(path))))
        self._migrate()

    def _is_current(self) -> bool:
        return self.revision() == schema.newest_revision()

    def _migrate(self) -> None:
        if self.is_sqlite:
            sqlite.use_write_ahead_log(self._engine)
        if not self._is_current():
            with self._writer.begin() as connection:
                schema.upgrade(connection)


def is_outage(error: DBAPIError) -> bool:
    """Say whether waiting may help: the server is away or busy, or its disk is full."""
    return isinstance(error, OperationalError) or error.connection_invalidated


def quote_password(url: str) -> str:
    """Escape a URL's password, lest what follows an @ in it be taken for the host, and shown."""
    parts = _PASSWORD.fullmatch(url)
    return parts[1] + quote(parts[2], "%", errors="replace") + parts[3] if parts else url


def _parse(text: str) -> URL:
    expected = "the database must be a URL like sqlite:///runs.db or postgresql://user@host/name"
    try:
        url = make_url(quote_password(text))
    except (ArgumentError, ValueError):
        raise InputError(expected) from None
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername not in ("sqlite", "sqlite+pysqlite"):
        raise InputError(f"{expected}, not {url.drivername}://")
    if url.database in (None, "", ":memory:") or "\0" in str(url.database):
        raise InputError("a SQLite database must be a file, like sqlite:///runs.db")
    return url


def _engine(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        return sqlite.open_engine(url, **_ENGINE_OPTIONS)
    timeouts = {key: value for key, value in _POSTGRESQL_TIMEOUTS.items() if key not in url.query}
    return create_engine(url, pool_pre_ping=True, connect_args=timeouts, **_ENGINE_OPTIONS)
