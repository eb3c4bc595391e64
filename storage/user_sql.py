"""Runs a user's query so that it cannot write."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg

from cobeam.reasoning.errors import InputError, first_line
from cobeam.storage.database import Database

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_STEPS_BETWEEN_SIGNALS = 100_000
_ONE_SELECT = "cobeam sql is read-only and runs a single SELECT"


@contextmanager
def read_only_query(
    database: Database, query: str
) -> Iterator[tuple[list[str], Iterable[Sequence[Any]]]]:
    """Run a query, and give its column names and rows that are fetched as they are read."""
    with database.read() as connection:
        driver: Any = connection.connection.driver_connection
        open_cursor = _sqlite_cursor if database.is_sqlite else _postgresql_cursor
        try:
            with open_cursor(driver) as cursor:
                cursor.execute(query)
                if cursor.description is None:
                    raise InputError(_ONE_SELECT)
                yield [column[0] for column in cursor.description], cursor
        except (sqlite3.Error, psycopg.Error) as error:
            raise InputError(f"{first_line(error)} ({_ONE_SELECT})") from error


@contextmanager
def _sqlite_cursor(connection: sqlite3.Connection) -> Iterator[Any]:
    # A read-only file would still allow ATTACH and VACUUM INTO, which write other files.
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
    )
    # Python sees Ctrl-C only while it runs, and SQLite reports that as an interruption.
    connection.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNALS)
    try:
        with closing(connection.cursor()) as cursor:
            yield cursor
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        raise
    finally:
        connection.set_progress_handler(None, 0)
        connection.set_authorizer(None)


@contextmanager
def _postgresql_cursor(connection: psycopg.Connection[Any]) -> Iterator[Any]:
    # A server-side cursor takes one SELECT only, so nothing can end the read-only transaction.
    connection.execute("SET TRANSACTION READ ONLY")
    with connection.cursor("user_query") as cursor:
        yield cursor
