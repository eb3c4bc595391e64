"""Which prompt a problem gets."""

import json
from pathlib import Path

import pytest

from cobeam.reasoning.prompts import Prompt, load_template

SHEET = "question,answer,options\nA?,yes,\nB?,no,\nC?,2\\pi,\nD?,B,red|blue\nE?,Oslo,\n"
PROMPTS = "SELECT question, prompt FROM v_results WHERE run = '{}' ORDER BY problem_id"


@pytest.fixture
def run(cobeam, server, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    Path("p.csv").write_text(SHEET)
    command = ["run", "p.csv", "--method=self-consistency", "--set=traces=1", server.models[0]]
    return lambda name, *more: cobeam(*command, f"--name={name}", *more)


def test_each_problem_gets_the_prompt_and_the_room_of_its_kind(cobeam, run, server):
    run("mixed")
    cobeam("run", "--traces-from=mixed", "--method=esc", "--name=replayed")
    rows = cobeam.sql(PROMPTS.format("mixed"))
    names = ("yes-no", "yes-no", "math", "choice", "text")
    due = [Prompt(load_template(n)).render(r["question"]) for n, r in zip(names, rows, strict=True)]
    assert [row["prompt"] for row in rows] == due
    assert {"".join(map(chr, sent["prompt"][1:])) for sent in server.completions()} == set(due)
    assert cobeam.sql(PROMPTS.format("replayed")) == rows
    assert (
        json.loads(cobeam.sql("SELECT settings FROM v_runs")[0]["settings"])["max_tokens"] == 1024
    )


def test_in_a_chat_too(cobeam, run):
    run("chat", "--set=chat=true")
    prompts = [row["prompt"] for row in cobeam.sql(PROMPTS.format("chat"))]
    assert all(prompt.startswith("User: ") for prompt in prompts)
    assert ["letter of the right option" in prompt for prompt in prompts] == [0, 0, 0, 1, 0]


def test_a_prompt_that_the_user_names_is_for_every_problem(cobeam, run):
    run("named", "--set=prompt=yes-no")
    opening = Prompt(load_template("yes-no")).preamble
    assert all(row["prompt"].startswith(opening) for row in cobeam.sql(PROMPTS.format("named")))


def test_a_search_refuses_examples_without_steps(cobeam, server, problems):
    command = ["run", problems, "--limit=1", "--set=prompt=p.txt", server.models[0]]
    Path("p.txt").write_text("Q: 1 + 1?\nAnswer:\nIt is 2.\nQ: {question}\nAnswer:")
    assert "starts with 'Step', which prompt p.txt never has" in cobeam.error(
        *command, "--method=cbs"
    )
    cobeam(*command, "--method=greedy")
    Path("p.txt").write_text("Q: {question}\nAnswer:")
    assert "each solution is a single step" in cobeam(*command, "--method=beam").stderr
