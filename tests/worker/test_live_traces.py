"""Methods that sample whole traces, through the queue, on tiny models."""

import asyncio
import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from cobeam.reasoning.halts import TokenLimit
from cobeam.reasoning.judge import CausalJudge, JudgeSettings
from cobeam.reasoning.models import Sampling
from tests.support import tiny
from tests.worker.engine.test_engine import PREAMBLE, PROMPTS, SAMPLINGS, cost, engine_for, lend

CHAT = "{% for m in messages %}User: {{ m.content }}\n{% endfor %}Model: <think>\n"
TRACES = "SELECT * FROM v_traces WHERE run = '{}' ORDER BY problem_id, trace_index"


@pytest.fixture
def sample(cobeam, problems, tiny_models):
    def run(name, method, *settings, **options):
        return cobeam.rows(
            *("run", problems, f"--model={tiny_models[1]}", "--dtype=float32", "--limit=3"),
            *(f"--name={name}", f"--method={method}", "--set=traces=8", "--set=max_tokens=30"),
            *(f"--set={setting}" for setting in (*settings, "reuse=false")),
            **options,
        )[0]

    return run


@pytest.mark.parametrize("architecture", ["llama", "jamba"])
def test_a_halted_sample_goes_on_as_if_it_had_not_halted(architecture):
    with engine_for(architecture) as engine, lend(engine, PREAMBLE) as model:
        first = [replace(each, halt=TokenLimit(7)) for each in SAMPLINGS]
        halted = asyncio.run(model.generate(PROMPTS[0], first))
        before = cost(model).computed_tokens
        rest = [replace(each, resume=h) for each, h in zip(SAMPLINGS, halted, strict=True)]
        resumed = asyncio.run(model.generate(PROMPTS[0], rest))
        computed = cost(model).computed_tokens - before
        assert resumed == asyncio.run(model.generate(PROMPTS[0], SAMPLINGS))
    assert {(sample.tokens, sample.ending) for sample in halted} == {(7, "halt")}
    if architecture == "llama":  # The prefix is cached, so only the new tokens are fed.
        assert computed <= len(SAMPLINGS) * (24 - 7)


def test_a_confidence_is_minus_the_mean_of_the_top_log_probabilities():
    reference, words = tiny.build("llama")
    with engine_for() as engine, lend(engine, PREAMBLE) as model:
        (found,) = asyncio.run(model.generate(PROMPTS[0], [Sampling(9, 0.6, confidence_top_k=20)]))
    logits = reference(torch.tensor([[*words.encode(PROMPTS[0]), *found.token_ids]])).logits
    expected = -logits[0, -10:-1].log_softmax(-1).topk(20).values.mean(-1)
    assert list(found.confidences) == pytest.approx(expected.tolist(), rel=1e-3)


def test_pruning_really_stops_traces_and_the_rest_are_those_of_a_plain_vote(cobeam, sample):
    plain = sample("all", "self-consistency")
    pruned = sample("few", "prune", "pause_tokens=6", "probe_tokens=3", "fallback_traces=2")
    whole, cut = (cobeam.sql(TRACES.format(name)) for name in ("all", "few"))
    for full, trace in zip(whole, cut, strict=True):
        assert trace["tokens"] == (6 if trace["stopped"] else full["tokens"])
        assert trace["stopped"] or trace["text"] == full["text"]
    assert sum(trace["stopped"] for trace in cut) >= 15
    assert pruned["judge_prompts"] == sum(trace["probe_text"] is not None for trace in cut) > 20
    assert pruned["computed_tokens"] < plain["computed_tokens"]
    assert pruned["saved_share"] > pruned["net_saved_share"]
    assert "Cluster 0" in cobeam("show", "few", "0").stdout


@pytest.mark.parametrize(
    ("method", "settings"),
    [("deepconf", ["window_tokens=4", "keep=0.5"]), ("esc", []), ("adaptive-consistency", [])],
)
def test_a_replay_decides_as_the_live_method_does(cobeam, sample, method, settings):
    sample("all", "self-consistency")
    live = sample("live", method, *settings)
    (again,) = cobeam.rows(
        *("run", "--traces-from=all", f"--method={method}", "--name=again"),
        *(f"--set={setting}" for setting in settings),
    )
    first, second = (
        [(t["tokens"], t["vote_weight"] is None) for t in cobeam.sql(TRACES.format(n))]
        for n in ("live", "again")
    )
    assert first == second
    assert (live["tokens_saved"] > 0) == (method == "deepconf")
    assert (again["generated_tokens"], again["computed_tokens"]) == (live["generated_tokens"], 0)


def test_a_causal_judge_is_read_from_the_probabilities_of_its_labels():
    reference = tiny.build("llama")
    pairs = [("6 * 35 = {second}", "210 books"), ("The shelves " * 600, "210 books")]
    with engine_for() as engine, lend(engine, "") as model:
        judge = CausalJudge(
            model, "A: {first}\nB: {second}\n", JudgeSettings(same_label="a", different_label="b")
        )
        short, long = asyncio.run(judge.compare(pairs))
    prompt = "A: 6 * 35 = {second}\nB: 210 books\n"
    a, b = (
        math.pow(p, -n) for n, p in (tiny.plain_perplexity(*reference, prompt, t) for t in "ab")
    )
    assert short.probability == pytest.approx(a / (a + b), rel=1e-3)
    assert (short.cut, long.cut) == (False, True)
    assert long.tokens <= 1024


def test_a_causal_judge_is_gated_and_its_tokens_are_counted(cobeam, sample, tiny_models):
    summary = sample("judged", "prune", "pause_tokens=6", f"judge={tiny_models[0]}")
    verdicts = cobeam.sql("SELECT * FROM v_judgements")
    assert summary["judge_prompts"] == len(verdicts) >= 21
    assert summary["judge_tokens"] == sum(verdict["tokens"] for verdict in verdicts)
    assert summary["fallback_rate"] is not None
    assert all(verdict["same"] == (verdict["probability"] > 0.5) for verdict in verdicts)


def test_a_reasoning_model_is_prompted_through_its_chat_template(cobeam, problems):
    folder = tiny.save("chatty", "qwen3")
    command = [
        "run",
        problems,
        "--method=prune",
        f"--model={folder}",
        "--limit=1",
        "--set=chat=true",
    ]
    assert "no chat template" in cobeam.error(*command)
    Path(folder, "chat_template.jinja").write_text(CHAT)
    cobeam(*command, "--set=traces=3", "--set=max_tokens=12", "--set=pause_tokens=4")
    (result,) = cobeam.sql("SELECT prompt, verdict FROM v_results")
    assert result["prompt"].startswith("User: What is 0 + 0?")
    assert result["verdict"] == "unparsed"  # It never stopped thinking.
    assert all("</think>" in trace["probe_text"] for trace in cobeam.sql("SELECT * FROM v_traces"))
