"""The benchmarks by name. Most of these tests need copies of their files."""

import gzip
import hashlib
import json
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.prompts import Prompt, load_template
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS
from cobeam.scheduler.datasets.defaults import default_settings
from tests.support.servers import http_server

FILES = {
    "gsm8k": "gsm8k/test.jsonl",
    "math500": "math500/test.jsonl",
    "prontoqa": "prontoqa/dev.json",
    "proofwriter": "proofwriter/dev.json",
    "strategyqa": "strategyqa/dev.json",
    "date": "bbh/date_understanding.json",
    "aime2024": "aime2024/test.jsonl",
    "aime2025": "aime2025/test.jsonl",
    "gpqa": "gpqa/INVENTED-not-real-gpqa.csv",
}


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        """It would write to the stderr that the test reads."""


def read_lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def verdicts(cobeam, rows):
    Path("rows.json").write_text(json.dumps(rows))
    return [row["verdict"] == "correct" for row in cobeam.rows("grade", "rows.json")]


@pytest.mark.parametrize(
    ("name", "rows"), list(zip(FILES, [1319, 500, 500, 600, 229, 250, 30, 30, 4], strict=True))
)
def test_every_gold_answer_stated_as_a_reply_grades_correct(cobeam, data, name, rows):
    file = data / "benchmarks" / FILES[name]
    problems = cobeam.rows("datasets", "preview", name, "--from", file)
    assert len(problems) == rows
    assert BENCHMARKS[name].sha256 in (None, hashlib.sha256(file.read_bytes()).hexdigest())
    replies = []
    for problem in problems:
        gold, choices = problem["gold"], problem["choices"]
        spellings = [gold, rf"$\boxed{{{gold}}}$", f"${gold}$"]
        spellings += [choices[ord(gold) - ord("A")]] if choices else []
        replies += [problem | {"output": f"The final answer is {text}."} for text in spellings]
    found = verdicts(cobeam, replies)
    assert [reply["output"] for reply, right in zip(replies, found, strict=True) if not right] == []


def test_every_reference_solution_of_math500_grades_correct(cobeam, data):
    rows = read_lines(data / "benchmarks" / FILES["math500"])
    found = verdicts(
        cobeam, [{"kind": "math", "output": r["solution"], "gold": r["answer"]} for r in rows]
    )
    assert [row["answer"] for row, right in zip(rows, found, strict=True) if not right] == []


@pytest.mark.parametrize("name", ["grading-cases.jsonl", "grading-cases-2.jsonl"])
def test_every_grading_case(cobeam, data, name):
    cases = read_lines(data / name)
    found = verdicts(cobeam, cases)
    assert [c["why"] for c, right in zip(cases, found, strict=True) if right != c["correct"]] == []


@pytest.mark.parametrize(
    ("name", "kind", "disagreements"),
    [
        ("gsm8k-gpt3-4.jsonl", "number", 0),
        ("aime2024-skyt1-16.jsonl.gz", "number", 0),
        ("aime-open-reasoners.jsonl.gz", "number", 0),
        ("math-qwen-8.jsonl", "math", 9),
    ],
)
def test_grades_agree_with_those_that_came_with_traces(cobeam, data, name, kind, disagreements):
    rows = [
        {"kind": kind, "output": trace["text"], "gold": line["answer"], "flag": trace["correct"]}
        for line in read_lines(data / "traces" / name)
        for trace in line["traces"]
    ]
    found = verdicts(cobeam, rows)
    assert (
        sum(row["flag"] != right for row, right in zip(rows, found, strict=True)) == disagreements
    )


def test_gpqas_options_are_shuffled_the_same_way_wherever_a_problem_stands():
    header = "Record ID,Question,Correct Answer," + ",".join(f"Incorrect Answer {n}" for n in "123")
    lines = [f"r{n},Which is {n}?,right,x,y,z" for n in range(40)]
    readings = []
    for order in (lines, lines[::-1]):
        Path("gpqa.csv").write_text("\n".join([header, *order]))
        readings.append(read_dataset("gpqa", Path("gpqa.csv")).problems)
    assert readings[0] == readings[1][::-1]
    assert {problem.gold for problem in readings[0]} == set("ABCD")
    assert all(f"({problem.gold}) right" in problem.question for problem in readings[0])


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_has_a_three_shot_prompt_and_a_chat_prompt(name):
    kind = BENCHMARKS[name].kind
    few_shot, chat = (default_settings(name, kind, chat=chat)["prompt"] for chat in (False, True))
    shots = Prompt(load_template(few_shot)).preamble.split("Answer:\n")[1:]
    assert len(shots) == 3
    assert all(shot.startswith("Step 1") and extract_answer(shot, kind) for shot in shots)
    assert load_template(chat).startswith("{question}")


def test_a_benchmark_is_downloaded_once_and_a_failure_names_its_source(
    cobeam, problems, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with http_server(partial(QuietFiles, directory=tmp_path)) as url:
        source = replace(BENCHMARKS["gsm8k"], url=f"{url}/{problems.name}")
        monkeypatch.setitem(BENCHMARKS, "gsm8k", source)
        message = cobeam.error("datasets", "preview", "gsm8k")  # Its checksum is another file's.
        assert source.url in message
        assert "--from FILE" in message
        digest = hashlib.sha256(problems.read_bytes()).hexdigest()
        monkeypatch.setitem(BENCHMARKS, "gsm8k", replace(source, sha256=digest))
        assert len(cobeam.rows("datasets", "preview", "gsm8k")) == 12
    assert len(cobeam.rows("datasets", "preview", "gsm8k")) == 12
