"""The commands that only read."""

import csv
import io
import json
import subprocess
import sys

import pytest

from cobeam.reasoning.task import Outcome
from cobeam.reasoning.trail import Trace
from tests.reasoning.test_cbs import worked  # noqa: F401
from tests.support.scripted import solve
from tests.support.stored import claim, create_run, finish

HOSTILE = "=cmd() [red]x[/red] :smile: \x1b[2J\x1b]0;title\x07"


@pytest.fixture(autouse=True)
def _use_the_database(_own_folder, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)


def test_results_give_accuracy_with_a_wilson_interval(cobeam, database):
    verdicts = ["correct"] * 15 + ["wrong"] * 130 + ["unparsed"] * 3 + ["ungraded"] * 2
    for job, verdict in zip(create_run(database, size=151), verdicts, strict=False):
        cut = verdict == "unparsed"
        finish(database, claim(database, job), verdict, Outcome("", None if cut else "1", cut))
    (summary,) = cobeam.rows("results", "run")
    # 15 of 148 is a worked example in Newcombe (1998), Statistics in Medicine 17, 857-872.
    interval = (summary["accuracy_low"], summary["accuracy_high"])
    assert interval == pytest.approx((0.0624, 0.1605), abs=5e-5)
    assert summary["distinct_tokens"] == 450
    table = cobeam("results", "run").stdout
    assert "10.1% (15 of 148)" in table
    assert "150 of 151 done; 3 truncated, 3 unparsed, 0 failed" in table
    assert len(cobeam.rows("results", "run", "--problems")) == 151
    assert cobeam.rows("status")[0].items() >= {"state": "waiting", "done": 150}.items()


def test_show_draws_the_rounds(cobeam, database, worked):  # noqa: F811
    outcome, trail = solve("cbs", worked, beam_width=2, candidates_per_round=4)
    finish(database, claim(database, create_run(database)[0]), "correct", outcome, trail)
    lines = [" ".join(line.split()) for line in cobeam("show", "run", "0").stdout.splitlines()]
    assert {
        "Round 1 quota A 1, B 1 4 samples, 3 distinct",
        "* 1.1 AB 2.00 4.00 -3.000 Step 1: A cat has 4 legs.",
        "- 1.3 B 9.00 1.00 -5.000 Step 1: Cats have tails.",
        "+ 2.2 1.2 A 2.00 1.00 -2.750 Step 2: The final answer is 2. (finished)",
        "still in the beam: 2.2",
        "Answer 8, gold 8: correct",
    } <= set(lines)
    assert cobeam.rows("show", "run", "0")[0]["perplexity:b"] == pytest.approx(4)
    assert cobeam.rows("results", "run")[0]["lock_in"] == 1


def test_unknown_runs_and_problems_are_named(cobeam, database):
    assert "no runs yet" in cobeam.error("results", "first")
    create_run(database, "first")
    assert "did you mean 'first'" in cobeam.error("status", "frist")
    assert "no problem '9'; its first are 0, 1, 2" in cobeam.error("show", "first", "9")
    assert cobeam.rows("results", "first")[0]["accuracy"] is None


def test_text_stays_text(cobeam, database):
    name = "'; DROP TABLE runs; --"
    job = create_run(database, name, question=HOSTILE)[0]
    traces = [Trace(index, "a", HOSTILE, 1, True, "-5") for index in range(2)]
    finish(database, claim(database, job), "wrong", Outcome(HOSTILE, "-5", False), traces)
    query = "SELECT output, answer FROM v_results"

    for screen in (cobeam("show", name, "0").stdout, cobeam("sql", query).stdout):
        assert "[red]x[/red] :smile: \\x1b[2J" in screen
        assert not {"\x1b", "\x07"} & set(screen)
    cells = list(csv.reader(io.StringIO(cobeam("sql", query, "--format=csv").stdout)))
    assert cells == [["output", "answer"], ["'" + HOSTILE, "-5"]]
    assert json.loads(cobeam("sql", query, "--format=jsonl").stdout)["output"] == HOSTILE


@pytest.mark.usefixtures("database")
def test_json_keeps_columns_of_the_same_name(cobeam):
    assert cobeam.sql("SELECT 1 AS n, 2.5 AS n") == [{"n": 1, "n_": 2.5}]


def test_queries_start_without_torch(database):
    finish(database, claim(database, create_run(database)[0]))
    script = """if True:
        import sys
        from cobeam.cli import cobeam
        for call in ("--help", "methods", "status", "results run", "show run 0", "sql values(1)"):
            cobeam(call.split(), standalone_mode=False)
        sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
