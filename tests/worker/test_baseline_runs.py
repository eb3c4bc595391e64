"""The baselines through the queue, and the loading of reward models, rankers and fusers."""

import asyncio
from pathlib import Path

import pytest

from cobeam.reasoning.steps import split_steps
from cobeam.worker.solving.solver import Solver
from tests.support import tiny_specialists

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FUSER = "google/flan-t5-small"
STEPS = "max_steps=2 max_step_tokens=5"
BEAM = f"{STEPS} beam_width=2 candidates_per_round=4"
SMALL = {
    "best-of-n": (1, "traces=3 max_tokens=8"),
    "beam": (1, BEAM),
    "cbs-prm": (2, f"{BEAM} reward_model=shepherd"),
    "panel": (1, f"{STEPS} candidates_per_round=3 max_critique_tokens=4 temperature=2"),
    "moa": (2, "max_tokens=5"),
    "sweetspan": (2, "max_tokens=8 span_words=2"),
    "le-mcts": (2, f"{STEPS} iterations=5 expansions=2 reward_model=shepherd"),
    "llm-blender": (2, f"max_tokens=6 ranker=ranker fuser={FUSER}"),
}


def command(method, problems, models, settings):
    Path("short.txt").write_text(
        "Question: What is 1 + 1?\nAnswer:\nStep 1: 2.\nQuestion: {question}\nAnswer:"
    )
    return [
        *("run", problems, f"--method={method}", "--offset=3", "--limit=1", "--dtype=float32"),
        *(f"--model={model}" for model in models),
        *(f"--set={setting}" for setting in ["prompt=short.txt", *settings.split()]),
    ]


@pytest.mark.parametrize("method", SMALL)
def test_a_baseline_runs_on_a_real_model_and_resumes_without_computing_again(
    cobeam, problems, tiny_models, monkeypatch, method
):
    tiny_specialists.shepherd("shepherd")
    tiny_specialists.pair_rm("ranker")
    solve, attempts = Solver.solve, []

    async def interrupted_once(solver, *arguments):
        attempts.append(await solve(solver, *arguments))
        if len(attempts) == 1:
            raise asyncio.CancelledError  # Its journal is saved, and its result is lost.
        return attempts[-1]

    monkeypatch.setattr(Solver, "solve", interrupted_once)
    size, settings = SMALL[method]
    arguments = command(method, problems, [REAL, tiny_models[1]][:size], settings)
    (summary,) = cobeam.rows(*arguments, "--name=it")
    first, second = attempts
    assert (second.outcome, second.events) == (first.outcome, first.events)
    assert second.cost.computed_tokens == 0 < first.cost.computed_tokens
    assert summary["distinct_tokens"] == first.cost.distinct_tokens > 0
    assert summary["generated_tokens"] == first.cost.generated_tokens > 0
    assert bool(summary["scored_tokens"]) == (method not in ("panel", "moa"))
    assert len(cobeam.rows("show", "it", "3")) > 1
    assert ("Round 1" if method != "best-of-n" else "score") in cobeam("show", "it", "3").stdout
    cobeam("verify", "it")


@pytest.mark.parametrize("method", ["best-of-n", "prune --set=pause_tokens=20"])
def test_a_replay_that_asks_the_writer_costs_what_a_live_run_does(cobeam, problems, method):
    live = [problems, f"--model={REAL}", "--dtype=float32", "--offset=3", "--limit=1"]
    live += ["--set=traces=4", "--set=max_tokens=30", "--set=reuse=false"]
    cobeam("run", *live, "--method=self-consistency", "--name=all")
    again, anew = (
        cobeam.rows("run", *source, *f"--method={method}".split())[0]["distinct_tokens"]
        for source in (["--traces-from=all", "--dtype=float32"], live)
    )
    assert again == pytest.approx(anew, rel=0.15)


@pytest.mark.parametrize("build", [tiny_specialists.shepherd, tiny_specialists.qwen_prm])
def test_stored_rewards_equal_a_plain_forward(cobeam, problems, tiny_models, build):
    reference = build("prm")
    cobeam(
        *command(
            "cbs-prm",
            problems,
            tiny_models,
            f"{BEAM} candidates_per_round=8 temperature=2 reward_model=prm",
        )
    )
    steps = cobeam.sql("""
        SELECT parent.text AS before, c.text, c.step_score, c.path_score
        FROM v_candidates c JOIN v_candidates parent ON parent.candidate_id = c.parent_id""")
    assert len({step["step_score"] for step in steps}) > 2
    for step in steps:
        rewards = reference("What is 3 + 9?", [step["before"], step["text"]])
        expected = pytest.approx((rewards[-1], min(rewards)), rel=1e-3)
        assert (step["step_score"], step["path_score"]) == expected
    assert cobeam.sql("SELECT DISTINCT engine_path FROM v_models") == [{"engine_path": "tree"}]


def test_a_rankers_scores_are_the_row_means_of_its_margins(cobeam, problems, tiny_models):
    margin = tiny_specialists.pair_rm("ranker")
    settings = "traces=3 max_tokens=9 reward_model=ranker"
    cobeam(*command("best-of-n", problems, tiny_models[:1], settings))
    traces = cobeam.sql("SELECT text, score FROM v_traces")
    texts = ["\n".join(map(str.strip, split_steps(trace["text"]))) for trace in traces]
    question = "What is 3 + 9?"
    expected = [sum(margin(question, a, b) - margin(question, b, a) for b in texts) for a in texts]
    assert [3 * trace["score"] for trace in traces] == pytest.approx(expected, abs=1e-4)
    assert max(expected) > 0.01


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        ("cbs-prm", "", "cbs-prm needs the setting reward_model"),
        ("le-mcts", "reward_model=ranker", "ranks whole answers"),
        ("cbs-prm", "reward_model={1}", "no single token for ' ки'"),
        ("llm-blender", "ranker=ranker fuser={0}", "not a sequence-to-sequence model"),
        ("moa", "aggregator=ranker", "is a pair ranker, not a causal language model"),
        ("moa", "synthesis_prompt=short.txt", "must contain {answers}"),
    ],
)
def test_a_model_in_the_wrong_role_is_refused(
    cobeam, problems, tiny_models, method, settings, cause
):
    tiny_specialists.pair_rm("ranker")
    arguments = command(method, problems, tiny_models, settings.format(*tiny_models))
    assert cause in cobeam.error(*arguments)
    assert cobeam.rows("status") == []
