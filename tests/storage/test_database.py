import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from datetime import datetime
from itertools import count, groupby
from pathlib import Path
from threading import Timer, main_thread

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import JSON, MetaData, text

from cobeam.migrations.schema import VERSION_TABLE, alembic_config
from cobeam.reasoning.errors import InputError
from cobeam.storage.database import Database
from cobeam.storage.tables import Base
from tests.support.servers import free_port
from tests.support.stored import create_run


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


@pytest.mark.parametrize("password", ["hun@ter2", "hun@ter2/x", "@hun@ter2?", "hun%40ter2"])
def test_a_password_with_an_at_sign_is_used_whole_and_never_shown(cobeam, postgresql_url, password):
    url = postgresql_url.replace("cobeam@", f"cobeam:{password}@")
    with closing(Database(url, migrate=False)) as database:
        assert database.url.password == password.replace("%40", "@")
    broker = f"--broker=redis://:{password}@127.0.0.1:{free_port()}/0"
    printed = cobeam("doctor", "--db", url, broker, "--format=json", expect=1).output
    assert "answers" in printed
    assert "connecting to 127.0.0.1" in printed
    assert "ter2" not in printed


def test_a_new_file_is_opened_while_another_process_has_it_locked():
    with closing(sqlite3.connect("new.db", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        Timer(0.5, other.rollback).start()
        with closing(Database("sqlite:///new.db")) as database, database.read() as connection:
            assert connection.scalar(text("PRAGMA journal_mode")) == "wal"


@pytest.mark.parametrize(
    "call", ["status", "runs", "results x", "show x 1", "sql x", "export x", "resume x", "verify x"]
)
def test_a_mistyped_database_is_not_created(cobeam, call):
    assert "no database at typo.db" in cobeam.error(*call.split(), "--db=sqlite:///typo.db")
    assert list(Path().iterdir()) == []


def test_reading_leaves_no_trace_where_cobeam_has_stored_nothing(cobeam, postgresql_url):
    assert cobeam.rows("runs") == cobeam.rows("runs", "--db", postgresql_url) == []
    assert list(Path().iterdir()) == []
    with closing(Database(postgresql_url, migrate=False)) as database:
        assert database.revision() is None


@pytest.mark.parametrize("state", ["closed", "in use", "copied without its index", "older"])
def test_a_database_in_a_read_only_folder_is_read(cobeam, monkeypatch, state):
    Path("kept").mkdir()
    with closing(Database("sqlite:///cobeam.db", migrate=state != "older")) as database:
        if state == "older":
            with database.write() as connection:
                command.upgrade(alembic_config(connection), "0003")
        else:
            create_run(database)
        if state in ("closed", "older"):
            database.close()
        for file in Path().glob("cobeam.db*"):
            if state == "in use" or not file.name.endswith("shm"):
                shutil.copy(file, "kept")
    before = {path: path.read_bytes() for path in Path("kept").iterdir()}
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.W_OK)  # Root may always write.
    monkeypatch.setenv("COBEAM_DB", "sqlite:///kept/cobeam.db")
    assert len(cobeam.sql("SELECT * FROM v_jobs")) == (0 if state == "older" else 3)
    assert "read-only" in cobeam.error("cancel", "run")
    assert set(Path("kept").iterdir()) == set(before)
    assert Path("kept/cobeam.db").read_bytes() == before[Path("kept/cobeam.db")]


def test_ctrl_c_ends_an_endless_query(cobeam, database, database_url):
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n"
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Timer(1, signal.pthread_kill, [main_thread().ident, signal.SIGINT]).start()
    assert "Aborted" in cobeam("sql", endless, "--db", database_url, expect=1).stderr


@pytest.mark.parametrize("table", ["results", "perplexities"])
def test_exported_rows_keep_the_datasets_order(cobeam, database_url, server, problems, table):
    sizes = "--set=beam_width=1", "--set=candidates_per_round=2"
    cobeam(
        "run", problems, "--method=cbs", *server.models, *sizes, "--name=r", "--db", database_url
    )
    rows = cobeam.rows("export", "r", "--table", table, "--db", database_url)
    assert [key for key, _ in groupby(row["problem_id"] for row in rows)] == [*map(str, range(12))]


@pytest.mark.parametrize("path", ["text.db", "folder", "no/folder.db", "x" * 300, "loop"])
def test_a_file_that_cannot_be_a_database_is_explained(cobeam, path):
    Path("text.db").write_text("question,answer\n")
    Path("folder").mkdir()
    Path("loop").symlink_to("loop")
    assert "cannot use the database" in cobeam("migrate", f"--db=sqlite:///{path}", expect=1).stderr
