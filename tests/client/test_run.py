"""`cobeam run` with its embedded worker, on tiny models."""

import hashlib
import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from safetensors.torch import load_file, save_file

from cobeam.worker.solving.solver import Solver
from tests.support import tiny

TRAIL = """
    SELECT problem_id, round, text, authors, kept, chosen, step_score, path_score
    FROM v_candidates WHERE run = '{}' ORDER BY problem_id, candidate_id"""


def assert_same_trail(found, expected):
    """The same texts and selections, and scores within 1e-4."""
    assert expected
    for ours, theirs in zip(found, expected, strict=True):
        close = {key: pytest.approx(theirs[key], rel=1e-4) for key in ("step_score", "path_score")}
        assert ours == theirs | close


def test_a_search_lands_in_sql_with_its_whole_trail(
    cobeam, small_cbs, tiny_models, database_url, monkeypatch
):
    monkeypatch.setenv("COBEAM_DB", database_url)
    (summary,) = cobeam.rows("run", *small_cbs, "--name=first", "--offset=2", "--limit=3")
    assert (summary["problems"], summary["done"], summary["failed"]) == (3, 3, 0)

    results = {row["problem_id"]: row for row in cobeam.sql("SELECT * FROM v_results")}
    assert {key: row["gold"] for key, row in results.items()} == {"2": "6", "3": "12", "4": "20"}
    steps = {row["candidate_id"]: row for row in cobeam.sql("SELECT * FROM v_candidates")}

    def path(step):
        return [*path(steps[step["parent_id"]]), step] if step["parent_id"] else [step]

    references = dict(
        zip(tiny_models, [tiny.build("llama", "pieces"), tiny.build("qwen3")], strict=True)
    )
    scores = cobeam.sql("SELECT * FROM v_perplexities")
    assert len(scores) == 2 * len(steps) > 100
    for score in scores:
        *ancestors, step = path(steps[score["candidate_id"]])
        prefix = results[step["problem_id"]]["prompt"] + "".join(a["text"] for a in ancestors)
        expected = tiny.plain_perplexity(*references[score["model"]], prefix, step["text"])
        assert (score["tokens"], score["perplexity"]) == pytest.approx(expected, rel=1e-3)
        assert bool(score["authored"]) == (score["model"] in step["authors"].split(","))
        assert len(ancestors) == step["round"] - 1
        assert all(ancestor["kept"] for ancestor in ancestors)
        assert step["path_score"] == pytest.approx(fmean(s["step_score"] for s in path(step)))
    for key, result in results.items():
        chosen = cobeam.sql(
            f"SELECT text FROM v_candidates WHERE chosen AND problem_id = '{key}' ORDER BY round"
        )
        assert "".join(step["text"] for step in chosen) == result["output"]
    slots = "SELECT DISTINCT sum(quota) AS slots FROM v_quotas GROUP BY problem_id, round"
    assert cobeam.sql(slots) == [{"slots": 4}]
    assert "Round 3" in cobeam("show", "first", "2").stdout


def test_a_run_records_what_it_takes_to_repeat_it(cobeam, small_cbs, problems):
    cobeam("run", *small_cbs, "--limit=1", "--seed=7")
    (run,) = cobeam.sql("SELECT * FROM v_runs")
    assert run["seed"] == 7
    assert run["dataset_hash"] == hashlib.sha256(problems.read_bytes()).hexdigest()
    assert json.loads(run["settings"]).items() >= {"beam_width": 2, "top_p": 0.9}.items()
    assert json.loads(run["packages"]).keys() >= {"cobeam", "torch", "transformers"}
    models = cobeam.sql("SELECT * FROM v_models")
    assert len({model["revision"] for model in models}) == 2
    assert {(model["dtype"], model["engine_path"]) for model in models} == {("float32", "tree")}


def test_a_seed_gives_the_same_trail_with_one_problem_in_flight_as_with_eight(cobeam, small_cbs):
    for name, option in [("one", "--in-flight=1"), ("eight", "--in-flight=8"), ("new", "--seed=1")]:
        cobeam("run", *small_cbs, "--limit=8", "--name", name, option)
    one, eight, new = (cobeam.sql(TRAIL.format(name)) for name in ("one", "eight", "new"))
    assert_same_trail(eight, one)
    assert [row["text"] for row in new] != [row["text"] for row in one]
    totals = cobeam.sql(
        "SELECT run, sum(distinct_tokens) AS n FROM v_results GROUP BY 1 ORDER BY 1"
    )
    assert totals[0]["n"] == totals[2]["n"]


def test_one_failing_problem_does_not_end_the_run(cobeam, small_cbs, monkeypatch):
    solve = Solver.solve

    async def fail_on_one(solver, run, problem, *rest):
        if problem.problem_id == "1":
            raise RuntimeError("no luck")
        return await solve(solver, run, problem, *rest)

    monkeypatch.setattr(Solver, "solve", fail_on_one)
    result = cobeam("run", *small_cbs, "--name=mixed", "--limit=4", expect=1)
    assert "3 of 4 done" in result.stdout
    assert "1 failed with RuntimeError: no luck" in result.stderr
    assert "failed: RuntimeError: no luck" in cobeam("show", "mixed", "1").stdout
    assert "mixed: 1 failed with RuntimeError: no luck" in cobeam("status").stdout

    monkeypatch.setattr(Solver, "solve", solve)
    assert cobeam.rows("retry", "mixed")[0]["done"] == 4
    assert [job["attempt"] for job in cobeam.sql("SELECT * FROM v_jobs ORDER BY 2")] == [1, 3, 1, 1]


def test_a_name_is_reused_only_by_the_same_run(cobeam, small_cbs):
    command = ["run", *small_cbs, "--name=once", "--limit=2"]
    assert cobeam.rows(*command) == cobeam.rows(*command)
    assert cobeam.sql("SELECT sum(attempt) AS n FROM v_jobs") == [{"n": 2}]
    assert "differs in seed, top_p" in cobeam.error(*command, "--seed=1", "--set=top_p=0.5")


def test_self_consistency_stores_its_traces_under_a_users_prompt(cobeam, problems, tiny_models):
    Path("mine.txt").write_text("Q: {question}\nA:")
    cobeam(
        *("run", problems, "--method=self-consistency", "--model", tiny_models[0], "--limit=1"),
        *("--set=traces=5", "--set=max_tokens=9", "--set=prompt=mine.txt", "--name=votes"),
    )
    assert cobeam.sql("SELECT prompt FROM v_results") == [{"prompt": "Q: What is 0 + 0?\nA:\n"}]
    assert [row["trace_index"] for row in cobeam.rows("show", "votes", "0")] == [0, 1, 2, 3, 4]
    assert "Votes:" in cobeam("show", "votes", "0").stdout


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("--method=cbz", "unknown method 'cbz'; did you mean 'cbs'?"),
        ("--method=greedy", "greedy takes one model, not 2"),
        ("--model=./no/such/folder", "unknown model './no/such/folder'"),
        ("--model=.", "has no config.json"),
        ("--set=beam_widht=2", "unknown cbs setting 'beam_widht'; did you mean 'beam_width'?"),
        ("--set=beam_width=3", "beam_width (3) must divide candidates_per_round (8)"),
        ("--set=top_p=high", "setting top_p=high"),
        ("--set=temperature=nan", "setting temperature=nan"),
        ("--set=top_p", "KEY=VALUE"),
        ("--set=prompt=gone.txt", "cannot read prompt gone.txt"),
        ("--set=prompt=problems.jsonl", "must contain {question}"),
        ("--offset=12", "skips all 12 problems"),
        ("--device=cuda:99", "there is no device cuda:99"),
        ("--device=gpu", "unknown device 'gpu'"),
        ("--name=a\nb", "printable"),
        ("--broker=amqp://host", "must be a Redis URL"),
    ],
)
def test_a_wrong_call_gets_one_line_and_enqueues_nothing(cobeam, small_cbs, extra, cause):
    assert cause in cobeam.error("run", *small_cbs, extra)
    assert cobeam.rows("status") == []


@pytest.mark.parametrize(
    ("dataset", "cause"),
    [
        (["gone.jsonl"], "cannot read gone.jsonl: No such file"),
        (["gsm8k", "--from=gone.jsonl"], "cannot read gone.jsonl: No such file"),
        (["gsm9k"], "did you mean 'gsm8k'?"),
    ],
)
def test_a_missing_dataset_is_named(cobeam, small_cbs, dataset, cause):
    assert cause in cobeam.error("run", *dataset, *small_cbs[1:])


@pytest.mark.parametrize("words", [2000, 200_000])
def test_a_prompt_longer_than_a_models_context_fails_alone(cobeam, small_cbs, problems, words):
    with problems.open("a") as file:
        file.write(json.dumps({"id": "epic", "question": "why " * words}))
    message = cobeam.error("run", *small_cbs, "--offset=12")
    assert "problem epic is too long" in message
    assert "is 1024 tokens" in message
    assert cobeam.rows("status") == []
    assert (
        "problem epic is too long" in cobeam("submit", *small_cbs, "--offset=10", "--name=r").stderr
    )
    (summary,) = cobeam.rows("resume", "r", expect=1)
    assert (summary["done"], summary["failed"]) == (2, 1)
    assert "problem epic is too long" in cobeam("status").stdout


def test_a_model_with_weights_missing_is_refused(cobeam, problems, tiny_models):
    weights = Path(shutil.copytree(tiny_models[0], "holed")) / "model.safetensors"
    tensors = {k: v.clone() for k, v in load_file(weights).items() if "up_proj" not in k}
    save_file(tensors, weights, {"format": "pt"})
    result = cobeam("run", problems, "--method=greedy", "--model=holed", expect=2)
    assert "cannot load model holed: its files lack 2 weights" in result.stderr
    assert cobeam.rows("status") == []
