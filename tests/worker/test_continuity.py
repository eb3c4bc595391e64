"""A run stays the same run: across workers, days, folders and releases, and in its replays."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing
from datetime import datetime
from pathlib import Path

import pytest
from sqlalchemy import text

from cobeam.api import Client, EngineError
from cobeam.storage.database import Database
from cobeam.worker.engine.tokenizer import Tokenizer
from cobeam.worker.engine.tree_runner import TreeRunner
from tests.support import faults, tiny

GREEDY = ["--method=greedy", "--set=max_tokens=4"]


def change(statement):
    with closing(Database("sqlite:///cobeam.db")) as database, database.write() as connection:
        connection.execute(text(statement))


def test_a_run_keeps_its_weights_when_their_file_is_overwritten():
    found, expected = faults.overwrite_weights(jobs=40)
    assert found == expected


@pytest.mark.parametrize("released", [False, True])
def test_the_first_worker_settles_a_runs_dtype(
    cobeam, problems, tiny_models, monkeypatch, released
):
    def default_to(dtype):
        monkeypatch.setattr("cobeam.worker.models.placement.default_dtype", lambda _: dtype)

    run = ["run", problems, *GREEDY, f"--model={tiny_models[0]}"]
    default_to("bfloat16")
    cobeam("submit", *run[1:], "--name=r")
    (unsettled,) = cobeam.sql("SELECT queue FROM runs")
    cobeam("resume", "r")
    for table in ("results", "traces"):
        change(f"DELETE FROM {table}")
    change("UPDATE jobs SET state = 'waiting'")
    if released:  # Which recorded only how each worker had run the models.
        change("UPDATE run_models SET dtype = NULL")
        change(f"UPDATE runs SET queue = '{unsettled['queue']}'")
    default_to("float32")
    cobeam(*run, "--name=r")
    cobeam(*run, "--name=s")
    used = cobeam.sql("SELECT run, dtype FROM v_models ORDER BY run")
    assert [tuple(row.values()) for row in used] == [*[("r", "bfloat16")] * 2, ("s", "float32")]


@pytest.mark.parametrize("layout", ["%d %b %Y", "%Y-%m-%d", "%A, %B %d, %Y", "%d/%m/%y %H:%M"])
def test_the_same_command_goes_on_another_day(cobeam, problems, monkeypatch, layout):
    template = "Today is {{ strftime_now('LAYOUT') }}. {{ messages[0].content }}"
    Path(tiny.save("model", "llama"), "chat_template.jinja").write_text(
        template.replace("LAYOUT", layout)
    )
    submit = ["submit", problems, *GREEDY, "--model=model", "--set=chat=true", "--name=r"]
    for now in (datetime(2026, 12, 31, 22, 5), datetime(2027, 1, 1, 8, 30)):
        clock = type("Clock", (), {"now": lambda now=now: now})
        monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", clock)
        cobeam(*submit)
    (run,) = cobeam.sql("SELECT template FROM v_runs")
    assert f"{datetime(2026, 12, 31, 22, 5):{layout}}" in run["template"]
    assert "differs in prompt" in cobeam.error(*submit, "--set=prompt=chat-text")


def test_a_setting_of_a_later_release_differs_only_if_it_is_changed(cobeam, problems, server):
    submit = ["submit", problems, "--method=esc", server.models[0], "--name=r"]
    cobeam(*submit)
    change("UPDATE runs SET settings = json_remove(settings, '$.window')")
    cobeam(*submit)
    cobeam(*submit, "--set=window=5")
    assert "differs in window" in cobeam.error(*submit, "--set=window=3")


def test_a_run_on_a_relative_folder_goes_on_from_elsewhere(cobeam, problems, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", f"sqlite:///{Path('cobeam.db').resolve()}")
    vote = ["--method=self-consistency", "--set=traces=2", "--set=max_tokens=4", "--limit=1"]
    vote.append("--set=reuse=false")
    for name in ("r", "moved"):
        cobeam("submit", problems, *vote, "--model", tiny.save("model", "llama"), "--name", name)
    Path("elsewhere").mkdir()
    with chdir("elsewhere"):
        cobeam("resume", "r")
        cobeam("run", "--traces-from=r", "--method=best-of-n")
        shutil.move("../model", "gone")
        assert "is not on this machine" in cobeam("resume", "moved", expect=2).stderr
        shutil.move("gone", "model")  # As on a machine where the folder lies elsewhere.
        cobeam("resume", "moved")
    stored = cobeam.sql("SELECT DISTINCT model, path FROM v_models")
    assert stored == [{"model": "model", "path": str(Path("model").resolve())}]


def test_a_broken_engine_raises_in_a_notebook(problems, tiny_models, monkeypatch):
    finish = TreeRunner._finish

    def broken(runner, *arguments, **named):
        if runner.tree.capacity > 512:  # Not during the check at loading.
            raise RuntimeError("CUDA error: an illegal memory access")
        return finish(runner, *arguments, **named)

    monkeypatch.setattr(TreeRunner, "_finish", broken)
    with Client() as client:
        settings = {"max_tokens": 4}
        run = client.submit(problems, method="greedy", models=tiny_models[0], settings=settings)
        with pytest.raises(EngineError, match="illegal memory access"):
            client.wait(run)
        monkeypatch.setattr(TreeRunner, "_finish", finish)
        assert client.wait(run)["done"] == 12


@pytest.mark.parametrize("method", ["esc", "adaptive-consistency", "auto"])
def test_a_run_that_stops_early_is_not_replayed(cobeam, problems, server, method):
    cobeam("run", problems, f"--method={method}", server.models[0], "--name=r", "--limit=1")
    assert "no fair sample" in cobeam.error("run", "--traces-from=r", "--method=esc")


@pytest.mark.parametrize("state", ["waiting", "cancelled"])
def test_an_unfinished_run_is_not_replayed(cobeam, problems, server, state):
    cobeam("run", problems, "--method=self-consistency", server.models[0], "--name=r", "--limit=2")
    change(f"UPDATE jobs SET state = '{state}' WHERE problem_id = '1'")
    assert "resume" in cobeam.error("run", "--traces-from=r", "--method=esc")


@pytest.mark.parametrize(
    "arm",
    [
        "--method=self-consistency",
        "--method=self-consistency --set=max_tokens=9",
        "--method=best-of-n",
        "--method=prune --set=pause_tokens=7",
    ],
)
def test_a_replay_has_the_traces_and_tokens_of_the_live_run(cobeam, problems, tiny_models, arm):
    live = [
        problems,
        f"--model={tiny_models[1]}",
        "--limit=3",
        "--set=max_tokens=20",
        "--set=traces=6",
        "--set=reuse=false",
    ]
    cobeam("run", *live, "--method=self-consistency", "--name=source")
    cobeam("run", *live, *arm.split(), "--name=live")
    cobeam("run", "--traces-from=source", *arm.split(), "--name=replay")
    query = """SELECT text, tokens, stopped, t.answer, generated_tokens, distinct_tokens
        FROM v_traces t JOIN v_results USING (run, problem_id)
        WHERE run = '{}' ORDER BY problem_id, trace_index"""
    assert cobeam.sql(query.format("replay")) == cobeam.sql(query.format("live"))
    cobeam("report", "live", "replay", "-o", "report.html")
    compared, summary = cobeam("compare", "live", "replay"), cobeam("results", "replay")
    for shown in (compared.stdout, summary.stdout, Path("report.html").read_text()):
        assert "seconds leave out writing the traces" in shown


def test_a_lower_max_tokens_keeps_an_answer_that_was_given_before_it(cobeam):
    texts = ["The final answer is 5.\nLet me " + "check " * 20, "So " * 20 + "it is 7."]
    row = {"question": "Q", "answer": 5, "traces": [{"text": each} for each in texts]}
    Path("t.jsonl").write_text(json.dumps(row))
    cobeam("traces", "import", "t.jsonl", "--name=old")
    cobeam(
        "run", "--traces-from=old", "--method=self-consistency", "--set=max_tokens=9", "--name=r"
    )
    cobeam("verify", "r")
    assert cobeam.sql("SELECT answer FROM v_traces WHERE run = 'r'") == [
        {"answer": "5"},
        {"answer": None},
    ]


def test_replayed_traces_are_tokenised_outside_any_write(cobeam, tiny_models, monkeypatch):
    split, free = Tokenizer.split, []

    def split_beside_a_writer(tokenizer, text):
        with closing(sqlite3.connect("cobeam.db", timeout=5)) as other:
            free.append(other.execute("BEGIN IMMEDIATE"))
        return split(tokenizer, text)

    monkeypatch.setattr(Tokenizer, "split", split_beside_a_writer)
    Path("t.jsonl").write_text(json.dumps({"question": "Q", "traces": [{"text": "It is 5."}]}))
    cobeam("traces", "import", "t.jsonl", "--name=old")
    cobeam("run", "--traces-from=old", "--method=self-consistency", f"--model={tiny_models[0]}")
    assert len(free) == 1
