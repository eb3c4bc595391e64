"""Databases that a released cobeam wrote on the scripted server, and that were then dumped.

Each has finished runs of several methods, a regraded one, an experiment, one that is waiting,
and one whose worker was killed.
"""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import MetaData, select

from cobeam.scheduler.models import servers
from cobeam.storage.database import Database

DUMPS = Path(__file__).with_name("released")


def all_rows(url, tables=None):
    """Read every table or, given earlier ones, their columns only."""
    with closing(Database(url, migrate=False)) as database, database.read() as connection:
        if not tables:
            (tables := MetaData()).reflect(connection)
        return tables, {
            name: sorted(map(repr, connection.execute(select(table))))
            for name, table in tables.tables.items()
            if name != "cobeam_version"
        }


@pytest.mark.parametrize("schema", ["0003"])
def test_it_opens_whole_verifies_and_finishes(cobeam, database_url, server, monkeypatch, schema):
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect("test.db")) as connection:
            connection.executescript((DUMPS / f"{schema}.sqlite.sql").read_text())
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute((DUMPS / f"{schema}.postgresql.sql").read_text())
    parse = servers.parse_address
    monkeypatch.setattr(servers, "parse_address", lambda n: replace(parse(n), url=server.url))
    monkeypatch.setenv("COBEAM_DB", database_url)

    tables, before = all_rows(database_url)
    assert all(before.values())
    cobeam("migrate")
    assert all_rows(database_url, tables)[1] == before

    states = {run["run"]: run["state"] for run in cobeam.rows("runs")}
    assert [run for run in states if states[run] != "done"] == ["waiting", "killed"]
    for run in ("waiting", "killed"):
        assert cobeam.rows("resume", run, "--lease-seconds=1")[0]["done"] == 2
    for run in states:
        assert "follow from" in cobeam("verify", run).stderr
    answers = "SELECT answer, verdict FROM v_results WHERE run = '{}' ORDER BY problem_id"
    assert cobeam.sql(answers.format("waiting")) == cobeam.sql(answers.format("votes"))
    steps = "SELECT text, step_score FROM v_candidates WHERE run = '{}' AND round = 1 ORDER BY 1, 2"
    assert cobeam.sql(steps.format("killed")) == cobeam.sql(steps.format("search"))
    assert cobeam.rows("results", "killed")[0]["replayed_calls"] > 0
    assert cobeam.rows("results", "grid")[0]["complete"]

    assert "earlier rule of auto" in cobeam("verify", "weighed").stderr
    assert "Votes:" in cobeam("show", "weighed", "0").stdout
    cobeam("export", "weighed", "-o", "weighed.cobeam")
    with closing(Database(database_url)) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE jobs SET state = 'cancelled' WHERE run_id = 5")
    assert "run it again under another --name" in cobeam.error("resume", "weighed")
