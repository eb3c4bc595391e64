"""A stored trace is used again by whatever asks for exactly it, and a run can be extended."""

import json
from pathlib import Path

import pytest

from cobeam.api import Client
from tests.support.scripted_server import text_of

TRACES = """SELECT problem_id, trace_index, text, tokens, stopped, t.answer, vote_weight, verdict,
                   generated_tokens, distinct_tokens, judge_tokens
            FROM v_traces t JOIN v_results USING (run, problem_id) WHERE run = '{}' ORDER BY 1, 2"""


@pytest.fixture
def vote(cobeam, server, problems):
    Path("short.txt").write_text("Question: {question}\nAnswer:")

    def run(name, *more, limit=4, traces=4, model=server.models[0], label="v1", file=problems):
        """The summary, with the traces that the server wrote for it."""
        server.requests.clear()
        (summary,) = cobeam.rows(
            *("run", file, "--method=self-consistency", model, f"--name={name}"),
            *(f"--limit={limit}", f"--set=traces={traces}", "--set=prompt=short.txt", *more),
            *[f"--set=1.revision={label}"] * bool(label),
        )
        return summary | {"drawn": len(server.completions())}

    return run


def test_nothing_is_drawn_twice(cobeam, vote, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    runs = [vote("small"), vote("small", limit=8), vote("large", limit=8, traces=8)]
    assert [(run["done"], run["drawn"]) for run in runs] == [(4, 16), (8, 16), (8, 32)]
    small, large = runs[1:]
    assert (large["reused_traces"], large["reused_tokens"]) == (32, small["generated_tokens"])
    seconds = "SELECT seconds FROM v_traces WHERE run = '{}' AND trace_index < 4 ORDER BY 1"
    assert cobeam.sql(seconds.format("large")) == cobeam.sql(seconds.format("small"))
    assert large["seconds"] > large["reused_seconds"] > 0
    assert "32 stored traces, which saved" in cobeam("results", "large").stdout

    assert vote("fresh", "--set=reuse=false", limit=8, traces=8)["drawn"] == 64
    expected = cobeam.sql(TRACES.format("fresh"))
    for run in ("small", "fresh"):
        cobeam("delete", run, "--yes")
    assert cobeam.sql(TRACES.format("large")) == expected
    cobeam("verify", "large")
    assert vote("again", "--method=adaptive-consistency", limit=8, traces=8)["drawn"] == 0


def test_a_dry_run_takes_off_what_will_be_reused(
    cobeam, problems, tiny_models, database_url, monkeypatch
):
    def run(name, method, traces, limit, *more):
        flags = f"--name={name} --method={method} --set=traces={traces} --limit={limit}".split()
        call = ("run", problems, "--model", tiny_models[1], "--set=max_tokens=4", *flags)
        return cobeam.rows(*call, *more)[0]

    monkeypatch.setenv("COBEAM_DB", database_url)
    run("first", "self-consistency", 2, 3)
    run("no-confidences", "adaptive-consistency", 3, 3)
    run("second", "self-consistency", 4, 1)
    estimate = run("second", "self-consistency", 4, 4, "--dry-run")
    assert (estimate["tokens"], estimate["basis"].split("; ")[1]) == (4 * 8, "reuses 4 traces")
    assert run("second", "self-consistency", 4, 4)["reused_traces"] == 2 + 4
    assert run("third", "esc", 3, 4, "--dry-run")["tokens"] == 0


def test_only_exactly_the_same_trace_is_taken(vote, server):
    Path("other.txt").write_text("Question: {question}\nNow.\nAnswer:")
    small = {"limit": 1, "traces": 2}
    vote("first", **small)
    changes = [
        "temperature=0.7",
        "top_p=0.8",
        "max_tokens=99",
        "prompt=other.txt",
        "problem_seconds=99",
    ]
    for flag in ("--seed=1", *(f"--set={change}" for change in changes)):
        assert vote(flag, flag, **small)["drawn"] == 2, flag
    others = [{"label": "v2"}, {"model": server.models[1]}, {"label": None}, {"label": None}]
    for number, other in enumerate(others):
        assert vote(f"other{number}", **small, **other)["drawn"] == 2, other
    assert vote("same", **small)["drawn"] == 0


def test_an_endpoints_replies_are_not_paid_for_twice(cobeam, vote, server):
    model = f"--model={server.endpoints[0]}"
    assert [vote(f"{n}", model=model, traces=n, limit=2)["drawn"] for n in (2, 3)] == [4, 2]
    vote("fresh", "--set=reuse=false", model=model, traces=3, limit=2)
    assert cobeam.sql(TRACES.format("3")) == cobeam.sql(TRACES.format("fresh"))
    assert vote("spent", "--set=run_tokens=1", model=model, traces=3, limit=2)["done"] == 2


def test_a_local_model_gives_what_fresh_runs_do(problems, tiny_models):
    """Each run finds whole traces, paused ones or none."""
    arms = [
        ("prune", {"pause_tokens": 6, "probe_tokens": 2, "fallback_traces": 1, "traces": 3}),
        ("deepconf", {"window_tokens": 4, "keep": 0.5, "traces": 4}),
        ("self-consistency", {"traces": 6}),
        ("prune", {"pause_tokens": 9, "probe_tokens": 2, "fallback_traces": 2, "traces": 6}),
        (
            "prune",
            {"pause_by": "words", "pause_words": 1, "reasoning_words": "the,is", "traces": 2},
        ),
        ("best-of-n", {"traces": 6, "problem_tokens": 50}),
        ("deepconf", {"window_tokens": 4, "keep": 0.5, "traces": 6}),
        ("esc", {"traces": 7}),
    ]
    spec = {"models": tiny_models[1], "dtype": "float32", "limit": 2}
    with Client("sqlite:///reusing.db") as reusing, Client("sqlite:///fresh.db") as fresh:
        reused = []
        for number, (method, settings) in enumerate(arms):
            for client in (fresh, reusing):
                own = settings | {"max_tokens": 20, "reuse": client is reusing}
                run = client.submit(problems, method=method, settings=own, name=f"{number}", **spec)
                summary = client.wait(run)
            reused.append(summary["reused_traces"])
            found, due = (client.sql(TRACES.format(number)) for client in (reusing, fresh))
            assert found.round(3).equals(due.round(3)), method
        assert reused == [0, 0, 8, 12, 4, 12, 12, 12]
        assert reusing.summary("6")["computed_tokens"] == 0


def test_a_file_that_gains_rows_extends_its_run(cobeam, vote):
    def save(*rows):
        Path("own.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return {"file": "own.jsonl", "limit": 99, "traces": 1, "label": None}

    one, two, three = ({"id": n, "question": f"Q{n}?", "answer": n} for n in range(3))
    assert vote("r", **save(one, two))["drawn"] == 2
    assert vote("r", **save(three, one, two))["drawn"] == 1
    for rows, cause in [
        ((one, two), "it has 3, and these leave out its problem 2"),
        ((one, two, three | {"answer": 7}, {"id": 9, "question": "?"}), "problem 2 has changed"),
        ((one, two, three, {"id": 9, "question": "?", "answer": "x^2"}), "was of kind number"),
    ]:
        with pytest.raises(AssertionError, match=cause):
            vote("r", **save(*rows))
    assert [(run["problems"], run["state"]) for run in cobeam.rows("runs")] == [(3, "done")]


def test_new_kinds_of_answer_get_their_prompts_on_a_worker_that_has_the_run(server):
    rows = [{"question": "Q?", "answer": 1}, *({"question": q, "answer": "yes"} for q in "AB")]
    spec = {"method": "greedy", "models": server.models[0].removeprefix("--model=")}
    with Client() as client:
        client.submit(rows, name="r", limit=1, **spec)

        def unfinished():
            if (done := client.status("r").done[0]) == 1:
                client.submit(rows, name="r", **spec)
            return done < 3

        client.executor._work([client.run_id("r")], unfinished)
        sent = {text_of(body["prompt"]) for body in server.completions()}
        client.wait(client.submit(rows, name="fresh", **spec))
        assert sent == set(client.results("r").prompt) == set(client.results("fresh").prompt)


def test_an_experiment_grows_with_its_replays(cobeam, server, problems):
    arms = "[{method: self-consistency}, {method: esc, traces_from: self-consistency}]"
    model = server.models[0].removeprefix("--model=")
    Path("grid.yaml").write_text(
        f"datasets: [{problems}]\nmodels: {model}\nsettings: {{traces: 2}}\narms: {arms}"
    )
    for limit in (2, 3):
        cobeam("run", "grid.yaml", f"--limit={limit}")
    assert [run["done"] for run in cobeam.rows("runs")] == [3, 3]
    assert len(server.completions()) == 6


def test_runs_that_are_under_way_together_draw_each_trace_once(
    cobeam, server, problems, database_url, monkeypatch
):
    monkeypatch.setenv("COBEAM_DB", database_url)
    Path("grid.yaml").write_text(f"""
        datasets: [{problems}]
        models: {server.models[0].removeprefix("--model=")}
        settings: {{traces: 4, 1.revision: v1}}
        seeds: [0, 1]
        arms: [{{method: esc}}, {{method: self-consistency, settings: {{traces: [6, 2]}}}},
               {{method: greedy}}]""")
    server.delay = 0.02
    cobeam("run", "grid.yaml", "--limit=5")
    assert [run["done"] for run in cobeam.rows("runs")] == [5] * 8
    assert len(server.completions()) == 5 * (2 * 6 + 1)


def test_the_run_that_stores_confidences_draws_first(cobeam, problems, tiny_models):
    Path("grid.yaml").write_text(f"""
        datasets: [{problems}]
        models: {tiny_models[1]}
        settings: {{traces: 2, max_tokens: 9}}
        arms: [{{method: auto}}, {{method: self-consistency}}]""")
    cobeam("run", "grid.yaml", "--limit=3")
    reused = cobeam.sql("SELECT method, reused_traces FROM v_results ORDER BY 1")
    assert [row["reused_traces"] for row in reused] == [2, 2, 2, 0, 0, 0]
