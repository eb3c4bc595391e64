import asyncio
import json
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from cobeam.reasoning.errors import OutageError
from cobeam.reasoning.task import Outcome
from cobeam.worker.grading import algebra_process
from cobeam.worker.grading.grader import Grader
from tests.support.stored import claim, create_run, finish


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


def disturbed(monkeypatch, disturb, times):
    """Have the first graders that start meet with a fault, once they have warmed up."""
    start, started = algebra_process._start, []

    def start_and_disturb():
        started.append(process := start())
        if len(started) <= times:
            algebra_process._ask(process, '["1", "1", 60]')
            disturb(psutil.Process(process.pid))
        return process

    monkeypatch.setattr(algebra_process, "_start", start_and_disturb)
    return started


@pytest.mark.parametrize("fault", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_a_grader_that_dies_or_freezes_gives_no_verdict(monkeypatch, fault):
    def strike(process):
        process.send_signal(fault)
        monkeypatch.setattr(algebra_process, "_SILENCE_SECONDS", 5)

    started = disturbed(monkeypatch, strike, times=1)
    with closing(Grader()) as grader:
        assert asyncio.run(grader.lenient("math")("2x - x", "x"))
    assert len(started) > 1


def test_the_deadline_is_counted_in_the_graders_own_time(monkeypatch):
    with closing(Grader(deadline_seconds=1)) as grader, ThreadPoolExecutor(1) as thread:
        asyncio.run(grader.grade("2x - x", "x", "math"))
        process = psutil.Process(grader._algebra._process.pid)
        process.suspend()
        verdict = thread.submit(asyncio.run, grader.grade("3x - x", "2x", "math"))
        time.sleep(1.5)
        process.resume()
        assert verdict.result() == "correct"


def test_a_grader_that_keeps_dying_is_an_outage_that_is_not_remembered(monkeypatch):
    monkeypatch.setattr(algebra_process, "_TRIES", 2)
    disturbed(monkeypatch, psutil.Process.kill, times=2)
    with closing(Grader()) as grader:
        with pytest.raises(OutageError, match="keeps ending"):
            asyncio.run(grader.grade("2x - x", "x", "math"))
        assert asyncio.run(grader.grade("2x - x", "x", "math")) == "correct"


def test_a_script_needs_no_main_guard_even_under_a_hard_limit_of_memory(server):
    Path("p.jsonl").write_text(
        '{"question": "Why?", "answer": "\\\\sqrt{4} - 1", "kind": "math"}\n'
    )
    Path("script.py").write_text(f"""if True:
        from cobeam.api import Client
        client = Client()
        run = client.submit("p.jsonl", method="self-consistency", models="vllm:a@{server.url}")
        print(client.wait(run)["timeouts"], len(client.runs()))
        print(sorted(set(client.trail(run, "traces").query("correct")["answer"])))""")

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))

    printed = subprocess.check_output([sys.executable, "script.py"], preexec_fn=limit, timeout=120)
    assert printed.decode().splitlines() == ["0 1", "['1']"]
