"""A tolerance, several accepted answers, and a model as the grader."""

import json
from pathlib import Path

import pytest

from cobeam.reasoning.grading import GradingSettings, read_verdict
from cobeam.scheduler.datasets import read_dataset
from cobeam.scheduler.datasets.layout import Layout
from tests.support.scripted_server import text_of

VERDICTS = "SELECT verdict, graded_by, grader_reply FROM v_results ORDER BY problem_id"


@pytest.mark.parametrize(
    ("tolerance", "answer", "gold", "is_close"),
    [
        ("0.01", "3.15", "3.14", True),
        ("0.01", "3.151", "3.14", False),
        ("1%", "-1,010", "-1000", True),
        ("1 %", "1011", "1000", False),
        ("5%", "0.001", "0", False),
        (1e-05, "0.33333", r"\frac{1}{3}", True),
        ("9", "x", "1", False),
        ("", "1.0001", "1", False),
    ],
)
def test_a_tolerance_is_a_distance_or_a_share(tolerance, answer, gold, is_close):
    assert GradingSettings(tolerance=tolerance).is_close(answer, gold) == is_close


def test_a_graders_reply_must_open_with_its_verdict():
    replies = {"**Yes**, it is.": True, "Verdict: incorrect": False, "No.": False}
    replies |= dict.fromkeys(["Yes or no?", "Nothing fits.", "I would say yes", "yes/no", ""])
    assert {reply: read_verdict(reply) for reply in replies} == replies


def test_accepted_answers_are_read_as_people_list_them():
    cells = ["NYC|New York", '"[""1,000"", ""5""]"', "2|x| + 1 | y^2", "Oslo"]
    Path("p.csv").write_text("question,answer\n" + "".join(f"Q?,{cell}\n" for cell in cells))
    found = read_dataset("p.csv", layout=Layout(accepted_column="answer")).problems
    due = [["NYC", "New York"], ["1,000", "5"], ["2|x| + 1", "y^2"], ["Oslo"]]
    assert [problem.golds for problem in found] == due
    row = {"question": "Q?", "choices": ["p", "q", "r"], "answer": "p", "accepted_answers": ["r"]}
    Path("p.jsonl").write_text(json.dumps(row))
    assert read_dataset("p.jsonl").problems[0].golds == ["A", "C"]


def test_a_run_is_graded_and_regraded_within_a_tolerance(cobeam, server):
    server.says = "The final answer is 3.14."
    rows = [{"answer": 3.1416}, {"answer": 7, "accepted_answers": [3.14]}, {"answer": 3.2}]
    Path("p.jsonl").write_text("\n".join(json.dumps({"question": "Q?"} | row) for row in rows))
    call = ["run", "p.jsonl", "--method=self-consistency", "--set=traces=2", server.models[0]]
    assert "a distance, such as" in cobeam.error(*call, "--set=tolerance=-1")
    assert cobeam.rows(*call, "--name=r", "--set=tolerance=0.01")[0]["correct"] == 2
    for tolerance, right in {"2%": 3, "": 1}.items():
        assert cobeam.rows("regrade", "r", f"--set=tolerance={tolerance}")[0]["correct"] == right
        assert cobeam.sql("SELECT sum(correct) AS n FROM v_traces") == [{"n": 2 * right}]
        cobeam("verify", "r")
    assert "regrade cannot change traces" in cobeam.error("regrade", "r", "--set=traces=1")
    Path("g.jsonl").write_text("\n".join(json.dumps({"output": "3.14"} | row) for row in rows))
    graded = cobeam.rows("grade", "g.jsonl", "--tolerance=0.01")
    assert [row["verdict"] for row in graded] == ["correct", "correct", "wrong"]


@pytest.fixture
def free_text(server):
    replies = {"hidden light": "Yes, the same.", "hidden dark": "No.", "hidden fog": "Hmm"}
    server.says = "The final answer is the glow."
    server.chat_reply = lambda body: {
        "message": {"content": next(r for g, r in replies.items() if g in str(body["messages"]))}
    }
    rows = ({"question": "What?", "answer": gold} for gold in ("glow", *replies))
    Path("p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    grader = server.endpoints[1]
    due = [("correct", None, None), ("correct", grader, "Yes, the same."), ("wrong", grader, "No.")]
    return ["run", "p.jsonl", "--method=greedy", server.models[0], "--name=r"], [
        *due,
        ("wrong", None, "Hmm"),
    ]


def test_a_model_grades_free_text_and_only_it_sees_the_gold(cobeam, server, free_text, problems):
    (call, due), grader = free_text, f"--set=grader={server.endpoints[1]}"
    shown = cobeam(*call, grader).stdout
    assert "2 verdicts are a model's" in shown
    assert "1 replies gave none" in shown
    assert [tuple(row.values()) for row in cobeam.sql(VERDICTS)] == due
    assert not any("hidden" in text_of(body["prompt"]) for body in server.completions())
    assert len({row["distinct_tokens"] for row in cobeam.rows("export", "r")}) == 1
    assert "correct, says the model openai:b" in cobeam("show", "r", "1").stdout
    cobeam("verify", "r")
    assert "0 verdicts changed" in cobeam("regrade", "r").stderr
    assert len(server.chats()) == 3
    assert "no problem has one" in cobeam.error("run", problems, *call[2:4], grader)


def test_regrade_can_bring_in_a_grader_and_take_it_out(cobeam, server, free_text, tiny_models):
    call, due = free_text
    cobeam(*call)
    assert (
        "1 verdicts changed" in cobeam("regrade", "r", f"--set=grader={server.endpoints[1]}").stderr
    )
    assert [tuple(row.values()) for row in cobeam.sql(VERDICTS)] == due
    (summary,) = cobeam.rows("regrade", "r", f"--set=grader={tiny_models[1]}")
    assert summary["model_graded"] + summary["unclear_grades"] == 3
    assert cobeam.rows("regrade", "r", "--set=grader=")[0]["correct"] == 1
    earlier = "SELECT grader_reply FROM v_earlier_verdicts WHERE grading = 2 AND problem_id = '2'"
    assert cobeam.sql(earlier) == [{"grader_reply": "No."}]
    assert cobeam.rows(*call)[0]["done"] == 4
