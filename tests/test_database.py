import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import JSON, MetaData, text

from cobeam.migrations.schema import VERSION_TABLE, alembic_config
from cobeam.reasoning.errors import InputError
from cobeam.storage.database import Database
from cobeam.storage.tables import Base
from tests.servers import free_port
from tests.stored import create_run


def test_the_migrations_equal_the_tables(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, Base.metadata) == []


def test_a_thread_waits_for_a_connection_however_long_the_others_take(database, monkeypatch):
    def ask():
        with database.read() as connection:
            return connection.scalar(text("SELECT 1"))

    monkeypatch.setattr("sqlalchemy.util.queue._time", count(step=3600).__next__)
    with ThreadPoolExecutor(1) as pool:
        with ExitStack() as every_connection:
            for _ in range(15):
                every_connection.enter_context(database.read())
            answer = pool.submit(ask)
            assert wait([answer], timeout=0.2).not_done
        assert answer.result() == 1


def test_workers_that_start_together_create_the_schema_once(database_url):
    script = f"from cobeam.storage.database import Database; Database({database_url!r})"
    with ThreadPoolExecutor(4) as pool:
        codes = pool.map(subprocess.call, [[sys.executable, "-c", script]] * 4)
    assert list(codes) == [0] * 4


def test_an_older_database_is_migrated_with_its_rows(cobeam, database_url):
    with closing(Database(database_url, migrate=False)) as old, old.write() as connection:
        command.upgrade(alembic_config(connection), "0001")
        tables = MetaData()
        tables.reflect(connection)
        blanks = {str: "x", int: 1, float: 1.0, bool: False, datetime: datetime(2020, 1, 1)}
        for name in ("runs", "jobs", "results"):
            table = tables.tables[name]
            row = {
                column.name: {}
                if isinstance(column.type, JSON)
                else blanks[column.type.python_type]
                for column in table.columns
                if not column.nullable
            }
            connection.execute(table.insert().values(row))
    query = "SELECT output, replayed_calls, size FROM v_results, runs"
    assert cobeam.rows("sql", query, "--db", database_url) == [
        {"output": "x", "replayed_calls": 0, "size": 1}
    ]


def test_a_database_from_a_newer_version_is_refused(database, database_url):
    with database.write() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer cobeam"):
        Database(database_url)
    with database.read() as connection:
        assert connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}")) == "9999"


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM jobs",
        "DROP VIEW v_jobs",
        "SELECT 1; DELETE FROM jobs",
        "SELECT 1; COMMIT; DELETE FROM jobs; COMMIT",
        "WITH gone AS (DELETE FROM jobs RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM jobs",
        "SELECT * INTO copied FROM jobs",
        "SELECT setval('jobs_id_seq', 1)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA journal_mode = OFF",
        "",
    ],
)
def test_sql_cannot_write(cobeam, database, database_url, query):
    create_run(database)
    assert "read-only" in cobeam.error("sql", query, "--db", database_url)
    count = "SELECT count(*) AS n FROM v_jobs WHERE question LIKE '%many%' AND ':x' = ':x';"
    assert cobeam.rows("--db", database_url, "sql", count) == [{"n": 3}]
    assert not Path("other.db").exists()


@pytest.mark.parametrize("url", ["runs.db", "mysql://u:hunter2@h/db", "sqlite://", "x://h:port"])
def test_a_wrong_database_url_is_explained(cobeam, url):
    message = cobeam.error("status", "--db", url)
    assert "sqlite:///runs.db" in message
    assert "hunter2" not in message


def test_an_unreachable_database_is_explained_without_its_password(cobeam):
    url = f"postgresql://someone:hunter2@127.0.0.1:{free_port()}/runs"
    (message,) = cobeam("status", "--db", url, expect=1).stderr.splitlines()
    assert "cannot use the database" in message
    assert "hunter2" not in message
