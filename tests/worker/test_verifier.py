"""The probe on a writer's hidden states: in the engine, in training and in the methods."""

import asyncio
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Trace
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.hidden_states import middle_layers
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal
from cobeam.worker.solving.metered_model import MeteredModel
from cobeam.worker.training.probe import fit_probe, measure_probe
from cobeam.worker.training.states import MarkedStates
from tests.support import tiny
from tests.worker.engine.test_engine import PROMPTS, SAMPLINGS, engine_for


@pytest.mark.gpu
@pytest.mark.parametrize("architecture", ["llama", "jamba"])
def test_the_states_equal_a_plain_forward_and_on_the_tree_take_no_pass(architecture):
    reference, words = tiny.build(architecture)
    with engine_for(architecture) as plain:
        (loaded,) = plain.loaded_models.values()

    def lend(engine):
        backend = engine.backend(loaded.name, "")
        return backend, MeteredModel(backend, "", Journal(), TokenBudget(), question=PROMPTS[0])

    with closing(Engine([loaded], 10**7, [loaded.name])) as engine:
        backend, model = lend(engine)
        samples = asyncio.run(model.generate(PROMPTS[0], SAMPLINGS))
        traces = [
            Trace(0, "", s.text, s.tokens, True, None, token_ids=s.token_ids) for s in samples
        ]
        before, fresh = backend.spent.computed_tokens, asyncio.run(model.read_states(traces))
        assert (backend.spent.computed_tokens == before) == (loaded.path == "tree")
    with closing(Engine([loaded], 10**7, [loaded.name])) as engine:
        stored = asyncio.run(lend(engine)[1].read_states(traces))

    prompt, outputs = words.encode(PROMPTS[0]), []
    for layer in middle_layers(reference):
        layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output))
    for trace, *found in zip(traces, fresh, stored, strict=True):
        outputs.clear()
        reference(torch.tensor([[*prompt, *trace.token_ids[:-1]]]))
        states = torch.stack(outputs).mean(0)[0, len(prompt) - 1 :].detach()
        for each in found:
            assert each == pytest.approx(torch.cat([states.mean(0), states[-1]]).numpy(), abs=2e-3)


def test_a_probe_learns_a_direction_and_its_scores_are_log_odds():
    random = np.random.default_rng(0)

    def problem():
        right = random.random(6) < 0.4
        states = random.normal(50, 3, (6, 16)) + 3 * np.outer(right, np.eye(16)[2]) * 1.5
        return MarkedStates("", states.astype("f"), right, [int(each) for each in right])

    probe, unseen = fit_probe([problem() for _ in range(150)]), [problem() for _ in range(150)]
    found = measure_probe(probe, unseen)
    assert found["ranked_rightly"] == pytest.approx(0.85, abs=0.04)  # The best that can be done.
    assert found["weighted_vote"] > found["vote"] + 0.2
    chances = [1 / (1 + np.exp(-probe.score(row))) for each in unseen for row in each.states]
    assert np.mean(chances) == pytest.approx(0.4, abs=0.05)


def test_a_verifier_is_trained_measured_and_used(cobeam, tiny_models, server, monkeypatch):
    for reader in (Task, Prompt):  # A tiny model gives no answers of its own.
        monkeypatch.setattr(reader, "answer_in", lambda _, text, *a, **k: str(len(text) % 2))
    rows = (json.dumps({"question": f"What is {n}?", "answer": 1}) for n in range(16))
    Path("p.jsonl").write_text("\n".join(rows))
    Path("p.txt").write_text("Question: {question}")
    own = ["p.jsonl", "--set=prompt=p.txt", "--set=max_tokens=8", "--dtype=float32"]
    mine, other = (f"--model={model}" for model in tiny_models[::-1])
    result = cobeam("calibrate", *own, mine, "--limit=10", "--verifier=first", "--format=json")
    assert result.stderr.endswith("--set=verifier=first\n")

    cobeam("run", *own, mine, "--method=self-consistency", "--set=traces=4", "--name=votes")
    (held_out,) = cobeam.rows("verifier", "train", "votes", "-o", "v")
    assert cobeam.rows("verifier", "eval", "v", "votes") == [pytest.approx(held_out)]
    assert cobeam.rows("verifier", "eval", "first", "votes")[0]["problems"] == 6

    best = ["--method=best-of-n", "--set=reward_model=v", "--unseen-by=v", "--set=traces=4"]
    (live,) = cobeam.rows("run", *own, mine, *best, "--set=reuse=false", "--name=live")
    assert (live["done"], live["accuracy"]) == (held_out["problems"], held_out["best_of_n"])
    cobeam("run", "--traces-from=votes", *best, "--name=replay")
    auto = ["--method=auto", "--set=verifier=v", "--unseen-by=v", "--set=traces=4", "--set=lead=9"]
    cobeam("run", *own, mine, *auto, "--name=reusing")
    query = "SELECT score FROM v_traces WHERE run = '{}' ORDER BY problem_id, trace_index"
    due = [pytest.approx(row, abs=1e-2) for row in cobeam.sql(query.format("live"))]
    for run in ("replay", "reusing"):
        assert cobeam.sql(query.format(run)) == due
        cobeam("verify", run)

    for models, cause in [
        ([other], "has other weights"),
        ([mine, other], "the states of one model, not 2"),
        (server.models[:1], "which the server of"),
    ]:
        assert cause in cobeam.error("submit", *own, *models, *auto)
    assert "not empty" in cobeam.error("verifier", "train", "votes", "-o", "v")
    assert "only best-of-n and auto" in cobeam.error(
        "submit", *own, mine, "--method=cbs-prm", "--set=reward_model=v", "--set=max_steps=1"
    )
    Path("v/verifier.safetensors").write_bytes(b"broken")
    assert "cannot read verifier v" in cobeam.error("submit", *own, mine, *auto)
