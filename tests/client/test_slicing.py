"""A dataset's other columns, an experiment as a whole, and why answers were wrong."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from cobeam.api import Client
from cobeam.scheduler.datasets import read_dataset


@pytest.fixture
def levels():
    rows = [
        {"question": f"Q{n}?", "answer": 1, "Level": [2, 10, None][n % 3], "meta": {"tag": "=a\0"}}
        for n in range(6)
    ]
    Path("levels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "levels.jsonl"


def test_other_columns_are_kept_and_slice_results(
    cobeam, server, levels, database_url, monkeypatch
):
    monkeypatch.setenv("COBEAM_DB", database_url)
    cobeam(
        "run", levels, "--method=self-consistency", "--set=traces=3", server.models[0], "--name=a"
    )
    cobeam("run", "--traces-from=a", "--method=self-consistency", "--set=traces=1", "--name=b")
    query = "SELECT name, value FROM v_metadata WHERE run = 'b' AND problem_id = '1' ORDER BY value"
    assert cobeam.sql(query) == [
        {"name": "Level", "value": "10"},
        {"name": "meta.tag", "value": "=a\N{REPLACEMENT CHARACTER}"},
    ]
    accuracy = {}
    for run in "ab":
        right = [row["verdict"] == "correct" for row in cobeam.rows("results", run, "--problems")]
        accuracy[run] = [sum(right[n::3]) / 2 for n in range(3)]
        slices = cobeam.rows("results", run, "--by=level")
        assert [row["value"] for row in slices] == ["2", "10", None]
        assert [row["accuracy"] for row in slices] == accuracy[run]
    pairs = cobeam.rows("compare", "a", "b", "--by=Level")
    assert {run: [row[f"accuracy_{run}"] for row in pairs] for run in "ab"} == accuracy
    for command in ("results a", "compare a b"):
        assert "(none)" in cobeam(*command.split(), "--by=level").stdout
        assert "did you mean 'Level'" in cobeam.error(*command.split(), "--by=Levle")


def test_math_keeps_its_subject_and_level(data):
    first = read_dataset("math500", data / "benchmarks/math500/test.jsonl").problems[0]
    assert {key: first.metadata[key] for key in ("subject", "level")} == {
        "subject": "Precalculus",
        "level": "2",
    }


def test_an_experiments_name_stands_for_its_runs(cobeam, server, levels, problems):
    model = server.models[0].removeprefix("--model=")
    Path("grid.yaml").write_text(f"""
        datasets: [{levels}, {problems}]
        models: {model}
        limit: 3
        seeds: [0, 1]
        settings: {{traces: 1}}
        arms: [{{method: greedy, seeds: 0}}, {{method: esc, name: e_c}}]""")
    cobeam("run", "grid.yaml")
    runs = [run["run"] for run in cobeam.rows("runs")]
    assert len(cobeam.rows("compare", "grid")) == 2 * 3  # No pair spans the two datasets.
    assert len(cobeam.rows("compare", "grid.yaml", "--by=level")) == 3 * 3
    assert [row["run"] for row in cobeam.rows("export", "grid")[::3]] == runs
    cobeam("report", "grid", "-o", "r.html")
    assert all(run in Path("r.html").read_text() for run in runs)

    seeds = pd.Series(run["accuracy"] for run in cobeam.rows("runs") if "levels/e_c" in run["run"])
    shown = cobeam("results", "grid", "--format=csv").stdout
    greedy, esc = csv.DictReader(shown.splitlines())
    assert list(esc) == ["method", "levels", "levels sd", "problems", "problems sd", "complete"]
    assert [float(esc["levels"]), float(esc["levels sd"])] == pytest.approx(
        [seeds.mean(), seeds.std()]
    )
    assert greedy["levels sd"] == ""
    for file, form in {"t.md": "markdown", "t.tex": "latex", "t.csv": "csv"}.items():
        cobeam("export", "grid", "--table=summary", "-o", file)
        assert Path(file).read_text() == cobeam("results", "grid", f"--format={form}").stdout
    assert "| levels: 10 |" in cobeam("results", "grid", "--by=level", "--format=markdown").stdout


def test_it_says_why_each_answer_is_wrong(cobeam):
    long = "So " * 9
    traces = {
        "outvoted": ["It is 1.", "It is 2.", "It is 2."],
        "none_right": ["It is 2.", "It is 3."],
        "cut_off": [long * 3 + "it is 2."],
        "unparsed": ["No idea."],
        None: ["It is 1."],
        "pruned": [f"{long}it is {n}." for n in (2, 2, 1)],
    }
    lines = ({"id": str(k), "question": "Q?", "answer": 1, "traces": t} for k, t in traces.items())
    Path("t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cobeam("traces", "import", "t.jsonl", "--name=t")
    flags = ["--set=judge=oracle", "--set=pause_tokens=5", "--set=max_tokens=20"]
    cobeam("run", "--traces-from=t", "--method=prune", *flags, "--name=pruned")
    cobeam("run", "--traces-from=t", "--method=self-consistency", flags[-1], "--name=voted")
    for run in ("pruned", "voted"):
        due = [
            run.replace("voted", "outvoted") if c in ("outvoted", "pruned") else c for c in traces
        ]
        for _ in range(2):
            assert [row["cause"] for row in cobeam.rows("results", run, "--problems")] == due
            cobeam("regrade", run)
    assert "2: a right answer lost the vote" in cobeam("results", "voted").stdout


def test_a_search_knows_when_it_had_a_right_path(morning):
    with Client() as client:
        steps, before = client.trail("first", "candidates"), client.results("first")
        had_it = steps[steps.text.str.contains("final answer is 1")].problem_id
        wrong = before[before.verdict == "wrong"]
        assert list(wrong.cause != "none_right") == list(wrong.problem_id.isin(had_it))
        assert wrong.cause.isin(["outvoted", "pruned"]).any()
        client.regrade("first")
        assert client.results("first").equals(before)
