import asyncio
import json
from contextlib import closing
from pathlib import Path

import pytest

from cobeam.reasoning.task import Outcome
from cobeam.worker.grader import Grader
from tests.stored import claim, create_run, finish


@pytest.fixture(scope="module")
def grader():
    with closing(Grader()) as opened:
        yield opened


@pytest.mark.parametrize(
    ("kind", "gold", "answer", "verdict"),
    [
        ("number", "025", "25.0", "correct"),
        ("number", r"336^\circ", "336", "correct"),
        ("number", "-7/2", "-3 1/2", "correct"),
        ("number", "0.00001", "1e-05", "correct"),
        ("math", r"\frac{1}{2}", "0.5", "correct"),
        ("math", r"\text{east}", "East", "correct"),
        ("math", r"\text{east}", "seat", "wrong"),
        ("math", "0.0000001", "0.0000002", "wrong"),
        ("math", r"2^{-70}", r"\frac{1}{2^{70}}", "correct"),
        ("math", "1, -2", "-2, 1", "correct"),
        ("text", "The Danube", "danube", "correct"),
        ("text", "007", "7", "wrong"),
        ("text", "C++", "C", "wrong"),
        ("choice", "B", None, "unparsed"),
        ("choice", None, "B", "ungraded"),
    ],
)
def test_verdicts(grader, kind, gold, answer, verdict):
    assert asyncio.run(grader.grade(answer, gold, kind)) == verdict


def test_a_formula_that_never_evaluates_times_out_and_grading_goes_on():
    with closing(Grader(deadline_seconds=2)) as grader:
        assert asyncio.run(grader.grade("9^{9^{9^9}}", "343", "math")) == "timeout"
        assert asyncio.run(grader.grade("2x - x", "x", "math")) == "correct"


def test_grade_takes_rows_from_any_tool(cobeam):
    Path("rows.csv").write_text(
        'Kind;Output;Gold;Choices\nchoice;The answer is neon.;B;"[""helium"", ""neon""]"\n'
        "boolean;No.;TRUE;\nnumber;;4;\n;It is 1/2.;0.5;\n"
    )
    assert [(row["answer"], row["verdict"]) for row in cobeam.rows("grade", "rows.csv")] == [
        ("B", "correct"),
        ("no", "wrong"),
        (None, "unparsed"),
        ("1/2", "correct"),
    ]
    Path("rows.jsonl").write_text(json.dumps({"kind": "essay", "output": "x"}))
    assert "line 1: unknown kind 'essay'" in cobeam.error("grade", "rows.jsonl")


def test_regrade_keeps_the_earlier_verdicts(cobeam, database, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    first, second, _ = create_run(database)
    finish(
        database, claim(database, first), "wrong", Outcome("The answer is 8. Not 9.", "9", False)
    )
    finish(database, claim(database, second))
    assert "1 verdicts changed" in cobeam("regrade", "run").stderr
    assert cobeam.rows("regrade", "run")[0]["correct"] == 2
    earlier = (
        "SELECT answer, verdict FROM v_earlier_verdicts WHERE problem_id = '0' ORDER BY grading"
    )
    assert [tuple(row.values()) for row in cobeam.sql(earlier)] == [
        ("9", "wrong"),
        ("8", "correct"),
    ]


def test_a_problem_without_a_gold_answer_is_not_counted_as_unparsed(cobeam, database, database_url):
    first, second, _ = create_run(database)
    finish(database, claim(database, first), "ungraded", Outcome("", None, False))
    finish(database, claim(database, second), "unparsed", Outcome("", None, False))
    assert cobeam.rows("results", "run", "--db", database_url)[0]["unparsed"] == 1
