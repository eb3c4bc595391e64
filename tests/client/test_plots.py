"""The figures, by the numbers behind them."""

import shutil
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest

from cobeam.api import Client


@pytest.fixture
def client(night):
    shutil.copy(night, "cobeam.db")
    with Client() as opened:
        yield opened


def replay(client, name, method, **settings):
    return client.wait(
        client.submit(traces_from="votes", method=method, name=name, settings=settings)
    )


def test_one_vote_gives_a_curve_and_a_search_a_point(cobeam, client):
    for suffix, start in {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}.items():
        cobeam("plot", "votes", "first", "-o", f"it.{suffix}", "--data=it.csv")
        assert Path(f"it.{suffix}").read_bytes().startswith(start)
    rows = pd.read_csv("it.csv")
    curve, (point,) = rows[rows.series == "votes"], rows[rows.series == "first"].itertuples()
    right = client.trail("votes", "traces").groupby("problem_id").correct
    assert list(curve.value) == [1, 2, 3, 4, 5, 6]
    assert curve.accuracy.iloc[0] == pytest.approx(right.mean().mean())
    assert curve.pass_at_k.iloc[-1] == pytest.approx(right.any().mean())
    assert (curve.accuracy <= curve.pass_at_k + 1e-6).all()
    assert curve.tokens.iloc[-1] == pytest.approx(client.summary("votes")["distinct_tokens"] / 8)
    summary = client.summary("first")
    due = [summary[key] for key in ("accuracy", "accuracy_low", "accuracy_high")]
    assert [point.accuracy, point.accuracy_low, point.accuracy_high] == pytest.approx(due)

    (axes,) = client.plot("votes", "first").axes
    assert axes.get_xscale() == "log"
    assert list(axes.lines[0].get_xdata()) == pytest.approx(list(curve.tokens))
    assert "must end in .png" in cobeam.error("plot", "votes", "-o", "it.gif")


def test_the_cost_of_a_smaller_vote_is_that_of_running_it(cobeam, server, problems):
    server.steps, tokens = 4, []
    for traces in (2, 8):
        call = ["--method=self-consistency", f"--set=traces={traces}", f"--name={traces}"]
        tokens.append(cobeam.rows("run", problems, server.models[0], *call, "--limit=4")[0])
    with Client() as client:
        estimate = client.plot_data("8").set_index("value").tokens[2]
    assert estimate == pytest.approx(tokens[0]["distinct_tokens"] / 4, rel=0.02)


def test_runs_that_differ_in_one_number_make_a_line(client):
    for name, lead in {"x": 2, "y": 0.1, "z": 0.5}.items():
        replay(client, name, "auto", lead=lead)
    replay(client, "other", "auto", lead=2, flaw_weight=1, impatience=0)
    rows = client.plot_data("x", "other", "y", "z")
    assert list(rows.series) == ["auto, by lead"] * 3 + ["other"]
    assert list(rows.value[:3]) == [0.1, 0.5, 2]


def test_figure_3_has_the_steps_of_capable_models(cobeam, client):
    right = cobeam.sql("SELECT run, problem_id FROM v_results WHERE verdict = 'correct'")
    shares = {}
    for step in cobeam.sql("SELECT * FROM v_candidates WHERE run = 'fixed' AND kept AND round = 1"):
        problem, runs = step["problem_id"], [name[5] for name in step["authors"].split(",")]
        share = fmean({"run": run, "problem_id": problem} in right for run in runs)
        shares.setdefault(problem, []).append(share)
    rows = client.plot_data("first", "fixed", "a", "b", kind="capable").set_index(
        ["series", "stage"]
    )
    due = fmean(map(fmean, shares.values()))
    assert rows.share["fixed, fixed quotas", "first"] == pytest.approx(due)
    assert "Left out votes" in cobeam("plot", "first", "a", "b", "votes", "--kind=capable").stderr
    assert "beside a greedy run of each" in cobeam.error("plot", "first", "a", "--kind=capable")


def test_figure_4_gives_a_replay_no_time(client):
    (axes,) = client.plot("first", "oracle", kind="time").axes
    seconds = client.summary("first")["seconds"] / 8
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([seconds, 0])
    assert axes.texts[1].get_text() == "a replay: not timed"


def test_the_sweep_of_bands_comes_from_its_experiment(cobeam, server, problems):
    Path("sweep.yaml").write_text(f"""
        datasets: [{problems}]
        models: {server.models[0].removeprefix("--model=")}
        limit: 2
        settings: {{traces: 6, judge: oracle, pause_tokens: 3}}
        arms:
          - {{method: self-consistency}}
          - {{name: plain, method: prune, traces_from: self-consistency, settings: {{gate: none}}}}
          - {{method: prune, traces_from: self-consistency, settings: {{bands: [16, 2]}}}}""")
    cobeam("run", "sweep.yaml")
    cobeam("plot", "sweep", "--kind=bands", "--data=it.json")
    rows = pd.read_json("it.json")
    assert list(rows.bands.fillna(0)) == [0, 16, 2]
    for row in rows.itertuples():
        assert row.judge_prompts == cobeam.rows("results", row.runs[0])[0]["judge_prompts"] / 2
