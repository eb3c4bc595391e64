"""Asking one question, estimating a run, and looking inside a problem that is running."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pandas as pd
import pytest
from sqlalchemy import text

from cobeam.api import Client, InputError
from tests.support.scripted_server import is_completion, text_of

SEARCH = ["--method=cbs", "--set=beam_width=2", "--set=candidates_per_round=4"]


@pytest.fixture
def model(server):
    return server.models[0].removeprefix("--model=")


def test_ask_prints_each_round_once_and_as_it_ends(cobeam, server):
    def slow_last_round(_path, body):
        if is_completion(body) and "Step 1" in text_of(body["prompt"]).rpartition("Answer:")[2]:
            time.sleep(1)

    server.before_reply = slow_last_round
    call = ["ask", "What is \x1b[2J 1 + 0?", *SEARCH, *server.models, "--lease-seconds=1"]
    shown = cobeam(*call, "--answer=1", "--name=q").stdout
    assert re.findall(r"^Round \d", shown, re.M) == ["Round 1", "Round 2"]
    first, last = shown.split("Round 2")
    assert ("+ 1.1" in first, "* 1." in first, "* 2." in last) == (True, False, True)
    assert "gold 1: " in last
    assert "\x1b" not in shown
    cobeam("verify", "q")

    (row,) = cobeam.rows("ask", "Why?", "--method=greedy", server.models[0])
    assert (row["question"], row["verdict"]) == ("Why?", "ungraded")
    assert "question" in cobeam.error("ask", " ", "--method=greedy", server.models[0])


@pytest.mark.parametrize(
    ("method", "is_held", "so_far"),
    [
        ("cbs", lambda solution: "Step 1" in solution, "round 2"),
        ("self-consistency", lambda solution: len(solution) > 200, "16 traces of 256 tokens"),
    ],
    ids=["search", "vote"],
)
def test_status_and_show_see_inside_a_running_problem(
    cobeam, server, model, database_url, method, is_held, so_far
):
    go, server.padding = Event(), 300 * (method != "cbs")

    def hold(_path, body):
        if is_completion(body) and is_held(text_of(body["prompt"]).rpartition("Answer:\n")[2]):
            go.wait(30)

    server.before_reply, db = hold, f"--db={database_url}"
    with Client(database_url) as client, ThreadPoolExecutor() as pool:
        run = client.submit([{"question": "Q?", "answer": 1}], method=method, models=model)
        waiting = pool.submit(client.wait, run)
        try:
            deadline = time.monotonic() + 20
            while so_far not in cobeam(db, "status").stdout:
                assert time.monotonic() < deadline
                time.sleep(0.1)
            shown = cobeam(db, "show", run, "0").stdout
            assert f"running: {so_far}" in shown
            assert ("Step 1: We get" in shown) == (method == "cbs")
            assert cobeam.rows(db, "show", run, "0")
            assert [each["problem_id"] for each in cobeam.rows(db, "status", "--problems")] == ["0"]
            assert client.sql("SELECT * FROM v_candidates").empty
        finally:
            go.set()
        assert waiting.result()["done"] == 1
        assert client.sql("SELECT * FROM live_pages").empty


def test_a_dry_run_estimates_from_stored_runs_and_stores_nothing(cobeam, server, problems, model):
    call = ["run", problems, "--method=self-consistency", server.models[0]]
    (first,) = cobeam.rows(*call, "--dry-run")
    assert (first["tokens"], first["most_tokens"], first["problems"]) == (None, 16 * 512, 12)
    assert "no stored run of vllm:a" in first["basis"]
    assert not Path("cobeam.db").exists()

    (trial,) = cobeam.rows(*call, "--limit=3", "--set=traces=2", "--name=trial")
    with Client() as client, client.database.write() as connection:  # Side by side, in an hour.
        connection.execute(text("UPDATE jobs SET started_at = 0, ended_at = 3600"))
    (rest,) = cobeam.rows(*call, "--set=traces=2", "--name=trial", "--dry-run")
    assert (rest["problems"], rest["tokens"], rest["hours"]) == (
        9,
        3 * trial["generated_tokens"],
        3,
    )
    assert rest["basis"] == "3 problems of trial"
    (larger,) = cobeam.rows(*call, "--dry-run")
    assert (larger["hours"], larger["basis"]) == (
        32,
        "3 problems of trial, scaled from another size",
    )

    arms = "[{method: greedy}, {method: esc, models: best}]"
    Path("grid.yaml").write_text(f"datasets: [gsm8k]\nlimit: 6\nmodels: {model}\narms: {arms}")
    assert [row["hours"] for row in cobeam.rows("run", "grid.yaml", "--dry-run")] == [1, 16]
    assert [run["problems"] for run in cobeam.rows("runs")] == [3]


def test_python_takes_questions_and_frames_and_shows_progress(model, capsys):
    frame = pd.DataFrame(
        {"id": ["x", "y"], "Question": ["A?", "B?"], "answer": [1, None], "level": [3, 4]}
    ).set_index("id")
    with Client() as client:
        run = client.submit(frame, method="greedy", models=model)
        client.wait(run, progress=True)
        assert "2/2 done" in capsys.readouterr().err
        found = client.results(run)
        assert (list(found.problem_id), list(found.gold.fillna(""))) == (["x", "y"], ["1", ""])
        assert list(client.results(run, by="level").value) == ["3", "4"]

        assert client.wait(client.submit(["A?", "B?"], method="greedy", models=model))["done"] == 2
        assert capsys.readouterr().err == ""
        assert client.estimate(frame.Question, method="greedy", models=model)["tokens"] > 0
        assert client.ask("C?", answer=1, method="esc", models=model).result.verdict != "ungraded"
        for wrong, cause in [
            ([], "no problems"),
            ([7], "row 0: expected"),
            ({"a": 1}, "a list of"),
        ]:
            with pytest.raises(InputError, match=cause):
                client.submit(wrong, method="greedy", models=model)
