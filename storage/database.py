"""Opens a SQLite or PostgreSQL database, and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from cobeam.migrations import schema
from cobeam.reasoning.errors import InputError

DEFAULT_URL = "sqlite:///cobeam.db"

_SQLITE_WAIT_SECONDS = 60
_POSTGRESQL_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 20, "tcp_user_timeout": 60_000}
# A worker has more threads than connections. While the database hangs, those left over must wait.
_ENGINE_OPTIONS = {"hide_parameters": True, "pool_timeout": None}


class Database:
    def __init__(self, url: str, *, migrate: bool = True) -> None:
        self.url = _parse(url)
        self._engine = _sqlite(self.url) if self.is_sqlite else _postgresql(self.url)
        self._writer = self._engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
        if migrate and self.revision() != schema.newest_revision():
            with self.write() as connection:
                schema.upgrade(connection)

    def __str__(self) -> str:
        """Where the database is, without credentials, which a URL's query can hold too."""
        if self.is_sqlite:
            return str(self.url.database)
        return self.url.set(query={}).render_as_string(hide_password=True)

    @property
    def is_sqlite(self) -> bool:
        return self.url.get_backend_name() == "sqlite"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that is always rolled back, and never waits for a writer."""
        with self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits unless its block raises."""
        with self._writer.begin() as connection:
            if not self.is_sqlite:  # A worker that freezes here must not keep its locks for ever.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            yield connection

    def revision(self) -> str | None:
        with self.read() as connection:
            return schema.current_revision(connection)

    def close(self) -> None:
        self._engine.dispose()


def is_outage(error: DBAPIError) -> bool:
    """Whether waiting may help: the server is away or busy, or its disk is full."""
    return isinstance(error, OperationalError) or error.connection_invalidated


def _parse(text: str) -> URL:
    expected = "the database must be a URL like sqlite:///runs.db or postgresql://user@host/name"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(expected) from None
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername not in ("sqlite", "sqlite+pysqlite"):
        raise InputError(f"{expected}, not {url.drivername}://")
    if url.database in (None, "", ":memory:"):
        raise InputError("a SQLite database must be a file, like sqlite:///runs.db")
    return url


def _postgresql(url: URL) -> Engine:
    patience = {key: value for key, value in _POSTGRESQL_PATIENCE.items() if key not in url.query}
    return create_engine(url, pool_pre_ping=True, connect_args=patience, **_ENGINE_OPTIONS)


def _sqlite(url: URL) -> Engine:
    options = {"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=options, **_ENGINE_OPTIONS)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer takes the lock up front: SQLite does not wait when a reader tries to upgrade.
        connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))

    return engine
