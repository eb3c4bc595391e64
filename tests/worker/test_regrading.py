"""Runs that were graded by other rules than today's."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from cobeam.reasoning import prompts
from cobeam.scheduler import trace_import

# Earlier rules read the first two as 5 and the third as nothing, so 5 won. Today 7 does.
TEXTS = ["It is 7, not 5.", "Not 5.", "Seven.", "It is 5.", "It is 7.", "It is 5.", "It is 7."]
EARLIER = dict(zip(TEXTS, ["5", "5", None], strict=False))
TRACES = """SELECT trace_index, answer, final_answer, correct, answer_group, vote_weight
            FROM v_traces WHERE run = '{}' ORDER BY trace_index"""
RESULT = "SELECT output, answer, verdict, truncated FROM v_results WHERE run = '{}'"


@pytest.fixture
def earlier_rules(monkeypatch):
    def extract(text, *arguments, **options):
        return EARLIER[text] if text in EARLIER else today(text, *arguments, **options)

    @contextmanager
    def in_force():
        with monkeypatch.context() as patch:
            for module in (prompts, trace_import):
                patch.setattr(module, "extract_answer", extract)
            yield

    today = prompts.extract_answer
    return in_force


@pytest.fixture
def replay(cobeam, database_url, earlier_rules, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    Path("t.jsonl").write_text(json.dumps({"question": "Q?", "answer": 7, "traces": TEXTS}))
    with earlier_rules():
        cobeam("traces", "import", "t.jsonl", "--name=source")
    return lambda name, arguments: cobeam(
        "run", "--traces-from=source", f"--name={name}", *arguments.split()
    )


@pytest.mark.parametrize("method", ["--method=self-consistency", "--method=auto --set=lead=99"])
def test_a_regraded_vote_equals_one_taken_today(cobeam, replay, earlier_rules, method):
    with earlier_rules():
        replay("old", method)
    replay("new", method)
    assert "run `cobeam regrade old`" in cobeam("verify", "old", expect=1).stderr
    assert "1 verdicts changed" in cobeam("regrade", "old").stderr
    for query in (TRACES, RESULT):
        assert cobeam.sql(query.format("old")) == cobeam.sql(query.format("new"))
    assert cobeam.sql(RESULT.format("new"))[0]["answer"] == "7"
    earlier = cobeam.sql("SELECT run, answer, verdict FROM v_earlier_verdicts")
    assert earlier == [{"run": "old", "answer": "5", "verdict": "wrong"}]
    cobeam("verify", "old")


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("--method=esc --set=window=2", "7"),
        ("--method=prune --set=judge=oracle --set=pause_tokens=1 --set=finish_traces=9", "5"),
    ],
)
def test_where_a_method_stopped_or_pruned_stands(cobeam, replay, earlier_rules, method, answer):
    def voters():
        return [t["vote_weight"] is not None for t in cobeam.sql(TRACES.format("old"))]

    with earlier_rules():
        replay("old", method)
    before = voters()
    assert 2 <= sum(before) < len(TEXTS)
    assert "run `cobeam regrade old`" in cobeam("verify", "old", expect=1).stderr
    cobeam("regrade", "old")
    assert (voters(), cobeam.sql(RESULT.format("old"))[0]["answer"]) == (before, answer)
    cobeam("verify", "old")


def test_imported_traces_are_regraded_too(cobeam, replay):
    cobeam("regrade", "source")
    answers = [trace["answer"] for trace in cobeam.sql(TRACES.format("source"))]
    assert answers == ["7", None, "7", "5", "7", "5", "7"]


def test_regrading_todays_runs_changes_no_row(cobeam, morning):
    def rows():
        views = {"v_results": "", "v_traces": ", trace_index"}
        order = "ORDER BY run, problem_id"
        return [cobeam.sql(f"SELECT * FROM {view} {order}{more}") for view, more in views.items()]

    before = rows()
    for run in cobeam.rows("runs"):
        assert "0 verdicts changed" in cobeam("regrade", run["run"]).stderr
    assert rows() == before
