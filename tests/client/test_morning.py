"""Comparing, exporting, deleting and querying finished runs."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cobeam.api import Client, InputError
from cobeam.storage import jobs, runs
from cobeam.storage.problems import Problem
from tests.support import CHECKOUT
from tests.support.morning import HOSTILE
from tests.support.stored import MEMBERS, claim, count, create_run, finish


def store(database, name, marks):
    """A run of these questions, each answered rightly or not."""
    record = runs.RunRecord(name, "cbs", {}, "{question}\n", 0, "d", "", "", 0, {}, MEMBERS)
    problems = [Problem(str(n), question, "8", "number") for n, question in enumerate(marks)]
    with database.write() as connection:
        ids = [*jobs.next_jobs(connection, runs.create_run(connection, record, problems), 1000)]
    for job, right in zip(ids, marks.values(), strict=True):
        finish(database, claim(database, job), "correct" if right else "wrong")


def test_compare_matches_problems_by_content(cobeam, database, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    store(database, "x", {f"Q {n}": n < 32 for n in range(50)} | {"only here": True})
    store(database, "y", {f"Q  {n}\n": n < 20 or n >= 48 for n in reversed(range(50))})
    store(database, "z", {f"Q {n}": n < 31 for n in range(50)})
    store(database, "other", {"elsewhere": True})
    first, second, _ = cobeam.rows("compare", "x", "y", "z")
    assert (first["shared"], first["unshared_a"], first["right_only_in_b"]) == (50, 1, ["1", "0"])
    figures = [first[key] for key in ("difference", "difference_low", "p_value", "p_holm")]
    assert figures == pytest.approx([0.2, 0.0562, 212 / 2**14, 3 * 212 / 2**14], abs=5e-5)
    assert (first["within_noise"], second["within_noise"]) == (False, True)
    shown = cobeam("compare", "x", "y", "z").stdout
    assert "x is more accurate, beyond noise" in shown
    assert "The difference is within noise" in shown
    assert "The runs cover different problems: 1 graded only in x" in shown
    assert len(cobeam.rows("compare", "x", "y", "--flips")) == 14
    assert "share no graded problem" in cobeam.error("compare", "x", "other")
    assert "at least two" in cobeam.error("compare", "x", "x")


def test_compare_gives_pass_at_k_only_for_a_fair_sample_of_traces(cobeam, morning):
    (pair,) = cobeam.rows("compare", "votes", "pruned")
    traces = pd.DataFrame(cobeam.sql("SELECT * FROM v_traces WHERE run = 'votes'"))
    right = (traces.answer == "1").groupby(traces.problem_id)
    assert pair["pass_at_k_a"]["1"] == pytest.approx(right.mean().mean())
    assert pair["pass_at_k_a"]["6"] == pytest.approx(right.any().mean())
    assert "pass_at_k_b" not in pair
    assert "upper bound" in cobeam("compare", "votes", "oracle").stdout


def test_exports_hold_the_same_rows_in_every_format(cobeam, morning):
    for form in ("csv", "jsonl", "parquet"):
        cobeam("export", "first", "-o", "out", "--format", form)
    for table in ("results", "candidates", "perplexities", "quotas", "traces"):
        lines = [json.loads(line) for line in Path(f"out/{table}.jsonl").read_text().splitlines()]
        frame = pd.read_parquet(f"out/{table}.parquet")
        assert len(lines) == len(frame) == len(pd.read_csv(f"out/{table}.csv"))
        assert bool(lines) == (table != "traces")
    assert pd.read_parquet("out/candidates.parquet").kept.dtype == bool
    assert pd.read_parquet("out/results.parquet").question[0] == HOSTILE
    with Path("out/results.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["question"] == "'" + HOSTILE
    cobeam("export", "pruned", "-o", "verdicts.parquet", "--table=judgements")
    assert len(pd.read_parquet("verdicts.parquet")) == count(
        morning, "run = 'pruned'", "v_judgements"
    )
    assert len(cobeam.rows("export", "a")) == 8
    assert "must be a folder, or end in" in cobeam.error("export", "a", "-o", "test.db")


def test_delete_asks_first_and_takes_only_that_run(cobeam, morning):
    others = count(morning, "run <> 'first'", "v_candidates")
    cobeam("delete", "first", expect=1)
    assert count(morning, view="candidates") > others
    cobeam("delete", "first", "--yes")
    assert count(morning, view="candidates") == others
    assert "replayed by oracle" in cobeam.error("delete", "votes", "--yes")
    assert [run["run"] for run in cobeam.rows("runs")][:3] == ["a", "b", "fixed"]


def test_a_run_that_is_being_worked_on_is_not_deleted(cobeam, database, database_url):
    claim(database, create_run(database)[0])
    assert "cancel" in cobeam.error("delete", "run", "--yes", "--db", database_url)


def test_the_queries_in_the_docs_give_the_same_rows_on_both_databases(cobeam, morning, night):
    page = (CHECKOUT / "docs" / "sql.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", page, re.S)
    assert len(queries) == 10
    for query in queries:
        expected = cobeam.rows("sql", query, f"--db=sqlite:///{night}")
        assert expected, query
        assert cobeam.sql(query) == [pytest.approx(row) for row in expected], query


def test_none_of_it_imports_torch(night):
    script = f"""if True:
        import sys
        import cobeam.api
        from cobeam.cli import cobeam
        for line in ("compare a b", "verify pruned", "report first", "export a -o a.parquet"):
            cobeam(["--db=sqlite:///{night}", *line.split()], standalone_mode=False)
        assert not {{"torch", "transformers"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_notebook_submits_waits_and_reads(problems, server):
    model = server.models[0].removeprefix("--model=")
    with Client() as client:
        votes = client.submit(
            problems, method="self-consistency", models=model, settings={"traces": 3}, limit=4
        )
        with pytest.raises(TimeoutError, match="4 problems to do"):
            client.wait(votes, timeout=0)
        assert client.wait(votes)["done"] == 4
        client.wait(client.submit(traces_from=votes, method="esc", name="again"))
        assert list(client.results(votes).problem_id) == ["0", "1", "2", "3"]
        assert client.trail(votes, "traces").finished.sum() == 12
        assert client.compare(votes, "again").difference[0] == 0
        assert list(client.runs().run) == list(client.sql("SELECT run FROM v_runs").run)
        with pytest.raises(InputError, match="limit must be"):
            client.submit(problems, method="greedy", models=model, limit=-1)
