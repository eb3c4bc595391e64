"""Today's architectures on the token tree, against plain transformers."""

import asyncio
from dataclasses import replace

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.halts import TokenLimit
from cobeam.reasoning.models import Sampling
from cobeam.worker.engine import forward
from cobeam.worker.engine.architecture import rope_switch
from cobeam.worker.engine.forward import AttentionBackend
from cobeam.worker.engine.loaded_model import LoadedModel
from cobeam.worker.engine.requests import Scoring, Usage, work_off
from cobeam.worker.engine.states import scan
from cobeam.worker.engine.tree_runner import TreeRunner
from tests.support import tiny
from tests.worker.engine.test_engine import (
    PREAMBLE,
    PROMPTS,
    SAMPLINGS,
    STEPS,
    assert_same_work,
    cost,
    engine_for,
    lend,
    work,
    work_together,
)
from tests.worker.engine.test_parity import checked

HYBRIDS = ["qwen3_5_text", "granitemoehybrid", "lfm2"]
FAMILIES = [*HYBRIDS, "gpt_oss", "phi3", "deepseek_v3", "gemma4_text"]


@pytest.mark.gpu
@pytest.mark.parametrize("architecture", FAMILIES)
def test_scores_and_greedy_text_equal_plain_transformers(architecture):
    """The paths pass the windows and Phi-3's threshold, and one step spans several chunks."""
    reference = tiny.build(architecture)
    with engine_for(architecture, device=tiny.DEVICE) as engine, lend(engine, PREAMBLE) as model:
        assert engine.loaded_models["m"].engine_path.obstacle is None
        for prompt in (PROMPTS[0], PREAMBLE, PROMPTS[7]):
            (greedy,) = asyncio.run(model.generate(prompt, [Sampling(24)]))
            assert greedy.text == tiny.plain_greedy(*reference, prompt, 24)
            texts = [*STEPS, greedy.text]
            for text, score in zip(texts, asyncio.run(model.score(prompt, texts)), strict=True):
                expected = tiny.plain_perplexity(*reference, prompt, text)
                assert (score.tokens, score.perplexity) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("architecture", FAMILIES)
def test_rounding_keeps_no_family_off_the_tree(architecture):
    assert checked(architecture, torch.bfloat16).engine_path.obstacle is None


def test_a_trace_that_crosses_longropes_threshold_is_computed_anew_beside_shorter_ones():
    reference, words = tiny.build("phi3")
    prompts = [PREAMBLE, PREAMBLE[:20]]
    lengths = [len(words.encode(prompt)) for prompt in prompts]
    assert max(lengths[1] + 24, lengths[0]) < tiny.ROPE_SWITCH < lengths[0] + 24

    async def together(model):
        return await asyncio.gather(*(model.generate(each, [Sampling(24)]) for each in prompts))

    with engine_for("phi3") as engine, lend(engine, "") as model:
        found = asyncio.run(together(model))
    for prompt, (sample,) in zip(prompts, found, strict=True):
        tokens = words.encode(prompt)
        for token in sample.token_ids:
            assert token == reference(torch.tensor([tokens])).logits[0, -1].argmax()
            tokens.append(token)


@pytest.mark.parametrize("architecture", FAMILIES)
def test_batching_and_eviction_change_nothing(architecture):
    with engine_for(architecture) as engine:
        expected = [asyncio.run(work(engine, prompt)) for prompt in PROMPTS[:3]]
    with engine_for(architecture, slots=160) as engine:
        found = work_together(engine, PROMPTS[:3])
        runner, loaded = engine.runners["m"], engine.loaded_models["m"]
        pools = (*runner.pool._layers.values(), *runner.state_pool._layers.values())
        assert sum(layer.nbytes for layer in pools) <= 161 * loaded.bytes_per_token
    assert_same_work(found, expected)
    computed = [sum(cost.computed_tokens for *_, cost in run) for run in (found, expected)]
    assert computed[0] > computed[1]


@pytest.fixture(scope="module")
def qwen():
    return tiny.build("qwen3_5_text")[0], tiny.build("qwen3_5_text")[0]


@settings(max_examples=15, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(st.lists(st.integers(2, 3), min_size=2, max_size=12), st.integers(1, 11)),
        min_size=1,
        max_size=8,
    ),
    st.integers(1, 6),
    st.integers(1, 12),
)
@torch.inference_mode()
def test_any_tree_is_scored_right_with_any_number_of_states(qwen, texts, states, step_tokens):
    model, reference = qwen
    runner = TreeRunner(model, AttentionBackend.NUMBA, 200, step_tokens, states)
    requests = [Scoring(Usage(), tokens, min(start, len(tokens) - 1)) for tokens, start in texts]
    for request in requests:  # They arrive while others run.
        runner.add([request])
        runner.launch()()
    work_off(runner)
    for request in requests:
        log_probs = reference(torch.tensor([request.tokens])).logits[0].log_softmax(-1)
        expected = [log_probs[n - 1, token].item() for n, token in enumerate(request.tokens)]
        assert request.log_probs == pytest.approx(expected[request.start :], abs=1e-3)


@pytest.mark.parametrize("architecture", HYBRIDS)
def test_a_paused_trace_goes_on_from_its_state(architecture):
    with engine_for(architecture) as engine, lend(engine, PREAMBLE) as model:
        first = [replace(each, halt=TokenLimit(7)) for each in SAMPLINGS]
        halted = asyncio.run(model.generate(PROMPTS[0], first))
        before = cost(model)
        rest = [replace(each, resume=h) for each, h in zip(SAMPLINGS, halted, strict=True)]
        resumed = asyncio.run(model.generate(PROMPTS[0], rest))
        assert cost(model).computed_tokens - before.computed_tokens <= len(SAMPLINGS) * (24 - 7)
        assert resumed == asyncio.run(model.generate(PROMPTS[0], SAMPLINGS))


def test_a_search_computes_little_more_than_a_llama_does(cobeam, problems, tmp_path):
    def overhead(architecture):
        run = cobeam.rows(
            *("run", problems, f"--model={tiny.save(tmp_path / architecture, architecture)}"),
            *(f"--model={tiny.save(tmp_path / 'other', 'llama', 'pieces')}", "--method=cbs"),
            *(f"--name={architecture}", "--limit=3", "--dtype=float32", "--set=max_steps=3"),
            *("--set=max_step_tokens=16", "--set=candidates_per_round=8", "--set=beam_width=2"),
        )[0]
        return run["computed_tokens"] / run["distinct_tokens"]

    llama = overhead("llama")
    assert max(map(overhead, HYBRIDS)) < 1.15 * llama  # One of the two models is always a Llama.


def test_doctor_and_the_summary_say_which_path_and_why(cobeam, problems, tmp_path):
    hybrid, other = (tiny.save(tmp_path / name, name) for name in ("qwen3_5_text", "jamba"))
    models, lacking = (f"--model={hybrid}", f"--model={other}"), "as it has linear_attention layers"
    first, second = cobeam.rows("doctor", *models)[-1]["detail"].split("; ")
    assert "takes the tree path" in first
    assert f"takes the plain path, {lacking}" in second
    cobeam(
        "run",
        problems,
        *models,
        "--name=r",
        "--limit=1",
        "--method=cbs",
        "--set=max_steps=1",
        "--set=max_step_tokens=2",
    )
    (summary,) = cobeam.rows("results", "r")
    assert summary["engine_paths"][0].startswith(f"{other}: plain path, {lacking}")
    assert summary["engine_paths"][1].startswith(f"{hybrid}: tree path, as it passed the check")
    assert "tree path" in cobeam("results", "r").stdout


def test_a_pass_that_fails_halfway_spoils_no_state():
    with engine_for("qwen3_5_text") as engine:
        expected, passes = work_together(engine, PROMPTS[:2]), []

        def fail_now_and_then(_module, inputs):
            passes.append(1)
            if len(passes) % 7 == 0 and inputs[0].shape[1] > 1:
                torch.empty(2**60, dtype=torch.uint8)

        engine.loaded_models["m"].model.lm_head.register_forward_pre_hook(fail_now_and_then)
        assert_same_work(work_together(engine, PROMPTS[:2]), expected)
    assert len(passes) > 21


def test_a_cache_too_small_for_one_state_is_refused():
    with pytest.raises(InputError, match=r"one state of m takes .* raise --cache-gb"):
        LoadedModel("m", *tiny.build("qwen3_5_text"), 1024).new_runner(8)


@pytest.mark.parametrize("architecture", HYBRIDS)
def test_the_check_catches_a_lost_state(architecture, monkeypatch):
    monkeypatch.setattr(scan._Slots, "read", lambda self, layer: layer[self._sources].zero_())
    assert "in model.layers.0," in checked(architecture).engine_path.obstacle


def test_the_check_reaches_past_a_distant_threshold_and_puts_it_back(monkeypatch):
    distant = {"original_max_position_embeddings": 512}
    shape = distant | {"rope_parameters": tiny.ARCHITECTURES["phi3"]["rope_parameters"] | distant}
    loaded = checked("phi3", **shape)
    assert (loaded.path, rope_switch(loaded.model)) == ("tree", 512)
    monkeypatch.setattr(forward, "longrope_modules", lambda _: [])
    assert "in the queries of" in checked("phi3", **shape).engine_path.obstacle
