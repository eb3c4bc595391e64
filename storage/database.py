"""Opens a SQLite or PostgreSQL database, and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from cobeam.migrations import schema
from cobeam.reasoning.errors import InputError

_SQLITE_WAIT_SECONDS = 60


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self._engine = _sqlite(self.url) if self.is_sqlite else _postgresql(self.url)
        self._writer = self._engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
        with self.read() as connection:
            current = schema.is_current(connection)
        if not current:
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

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that commits unless its block raises."""
        return self._writer.begin()

    def close(self) -> None:
        self._engine.dispose()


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
    patience = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    return create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=patience)


def _sqlite(url: URL) -> Engine:
    options = {"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, hide_parameters=True, connect_args=options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer takes the lock up front: SQLite does not wait when a reader tries to upgrade.
        connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))

    return engine
