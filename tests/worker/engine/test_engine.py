"""The engine against plain transformers, on tiny random models."""

import asyncio
import weakref
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import torch
from accelerate import dispatch_model
from accelerate.utils import send_to_device

from cobeam.reasoning.models import Sampling
from cobeam.worker.engine.attention import KVPool
from cobeam.worker.engine.batch import Branch, pack
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.forward import AttentionBackend, Forward
from cobeam.worker.engine.loaded_model import LoadedModel
from cobeam.worker.engine.requests import Scoring, Usage
from cobeam.worker.engine.tokenizer import Tokenizer
from cobeam.worker.engine.tree import TokenTree
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal
from cobeam.worker.solving.metered_model import MeteredModel
from tests.support import tiny
from tests.support.servers import wait_until

PREAMBLE = "Solve each problem step by step, and end with the final answer.\nQuestion:"
PROMPTS = [f"{PREAMBLE} {'What is ' * n}{n} * 35?\nAnswer:\nStep 1: The shel" for n in range(1, 9)]
STEPS = ["ves start with 210 books.\n", "ves start with 6 * 35.\n", "f", " is 75.\nStep 2: " * 40]
SAMPLINGS = [Sampling(24, 1.0, 0.9, seed) for seed in range(6)]


@contextmanager
def engine_for(
    architecture="llama", family="bytes", slots=None, context=1024, device="cpu", **overrides
):
    model, words = tiny.build(architecture, family, **overrides)
    loaded = LoadedModel("m", model.to(device), words, context)
    budget = slots * loaded.bytes_per_token if slots else 2**26
    with closing(Engine([loaded], budget)) as engine:
        yield engine


@contextmanager
def lend(engine, preamble, journal=None, budget=None):
    backend = engine.backend("m", preamble)
    handle = MeteredModel(backend, preamble, journal or Journal(), budget or TokenBudget())
    try:
        yield handle
    finally:
        handle.retain([])


def cost(model):
    return asyncio.run(model.cost())


async def work(engine, prompt):
    with lend(engine, PREAMBLE) as model:
        samples = await model.generate(prompt, SAMPLINGS)
        scores = await model.score(prompt, [sample.text for sample in samples] + STEPS[:3])
    return samples, [score and score.perplexity for score in scores], await model.cost()


def work_together(engine, prompts):
    async def together():
        return await asyncio.gather(*(work(engine, p) for p in prompts), return_exceptions=True)

    return asyncio.run(together())


def assert_same_work(found, expected):
    for (samples, scores, cost), (same, close, price) in zip(found, expected, strict=True):
        assert samples == same
        assert scores == pytest.approx(close, rel=1e-4)
        assert cost.distinct_tokens == price.distinct_tokens


@pytest.fixture(scope="module")
def one_at_a_time():
    with engine_for() as engine:
        return [asyncio.run(work(engine, prompt)) for prompt in PROMPTS]


@pytest.mark.gpu
@pytest.mark.parametrize("family", ["bytes", "pieces"])
@pytest.mark.parametrize(
    ("architecture", "path"),
    [
        *((name, "tree") for name in ("llama", "mistral", "gemma2", "qwen3", "gpt2")),
        ("jamba", "plain"),
    ],
)
def test_scores_and_greedy_text_equal_plain_transformers(architecture, path, family):
    reference = tiny.build(architecture, family)
    with (
        engine_for(architecture, family, device=tiny.DEVICE) as engine,
        lend(engine, PREAMBLE) as model,
    ):
        assert engine.loaded_models["m"].path == path
        for prompt in PROMPTS[:2]:
            (greedy,) = asyncio.run(model.generate(prompt, [Sampling(40)]))
            assert greedy.text == tiny.plain_greedy(*reference, prompt, 40)
            texts = [*STEPS, greedy.text]
            for text, score in zip(texts, asyncio.run(model.score(prompt, texts)), strict=True):
                expected = tiny.plain_perplexity(*reference, prompt, text)
                assert (score.tokens, score.perplexity) == pytest.approx(expected, rel=1e-3)


def test_the_plain_path_recomputes_when_longrope_switches(wrong_mask):
    model, words = tiny.build("phi3")
    tokens = words.encode(PREAMBLE)
    start = len(tokens)
    assert start < tiny.ROPE_SWITCH
    for _ in range(60 - start):
        tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
    with engine_for("phi3") as engine, lend(engine, "") as handle:
        assert engine.loaded_models["m"].path == "plain"
        (greedy,) = asyncio.run(handle.generate(PREAMBLE, [Sampling(60 - start)]))
        assert greedy.text == engine.loaded_models["m"].tokenizer.decode_from(tokens, start)


def test_on_the_plain_path_samples_that_leave_do_not_disturb_the_rest():
    samplings = [replace(each, max_tokens=3 + 5 * each.seed % 17) for each in SAMPLINGS]
    with engine_for("jamba") as engine, lend(engine, PREAMBLE) as model:
        alone = [asyncio.run(model.generate(PROMPTS[0], [each]))[0] for each in samplings]
        assert asyncio.run(model.generate(PROMPTS[0], samplings)) == alone


def test_batching_problems_changes_nothing(one_at_a_time):
    with engine_for() as engine:
        assert_same_work(work_together(engine, PROMPTS), one_at_a_time)


def test_a_small_budget_costs_recomputation_and_changes_nothing(one_at_a_time):
    with engine_for(slots=160) as engine:
        found = work_together(engine, PROMPTS)
    assert_same_work(found, one_at_a_time)
    computed = [sum(cost.computed_tokens for *_, cost in run) for run in (found, one_at_a_time)]
    assert computed[0] > computed[1]


def test_models_of_different_sizes_get_room_for_as_many_tokens():
    small, large = (
        LoadedModel(str(n), *tiny.build("llama", num_hidden_layers=n), 99) for n in (1, 3)
    )
    with closing(Engine([small, large], 400 * small.bytes_per_token)) as engine:
        assert [runner.tree.capacity for runner in engine.runners.values()] == [100, 100]


def test_a_closed_engine_holds_no_cache_though_it_is_still_referred_to():
    with engine_for() as engine:
        asyncio.run(work(engine, PROMPTS[0]))
        cache = [weakref.ref(layer) for layer in engine.runners["m"].pool._layers.values()]
    assert cache
    assert not any(layer() is not None for layer in cache)


def test_a_trace_larger_than_the_cache_fails_and_says_so():
    with engine_for(slots=60) as engine, lend(engine, PREAMBLE) as model:
        with pytest.raises(MemoryError, match="--cache-gb"):
            asyncio.run(model.generate(PREAMBLE, [Sampling(200)]))
        assert asyncio.run(model.generate(PREAMBLE, [Sampling(3)]))[0].tokens == 3


def test_shared_text_is_computed_once_and_only_the_preamble_outlives_a_problem():
    words = tiny.tokenizer("bytes")
    preamble, prompt = len(words.encode(PREAMBLE)), len(words.encode(PROMPTS[0]))
    with engine_for() as engine:
        for cached in (0, preamble):
            with lend(engine, PREAMBLE) as model:
                asyncio.run(model.generate(PROMPTS[0], [Sampling(10)] * 5))
            spent = cost(model)
            assert spent.generated_tokens == 50
            assert spent.distinct_tokens == prompt - preamble + 10
            assert spent.computed_tokens == prompt - cached + 9
            wait_until(lambda: engine.runners["m"].tree.size == preamble)


def test_scoring_again_computes_nothing():
    with engine_for() as engine, lend(engine, PREAMBLE) as model:
        first = asyncio.run(model.score(PROMPTS[0], STEPS)), cost(model).computed_tokens
        assert (asyncio.run(model.score(PROMPTS[0], STEPS)), cost(model).computed_tokens) == first


def test_a_stop_string_can_end_inside_a_token():
    with engine_for(family="pieces") as engine, lend(engine, PREAMBLE) as model:
        (whole,) = asyncio.run(model.generate(PROMPTS[0], [Sampling(30)]))
        stops = [whole.text[end - 3 : end] for end in range(3, 30)]
        cut = asyncio.run(model.generate(PROMPTS[0], [Sampling(30, stop=(s,)) for s in stops]))
    assert [c.text for c in cut] == [whole.text[: whole.text.index(s) + 3] for s in stops]
    assert {c.ending for c in cut} == {"stop"}


@pytest.mark.parametrize("family", ["bytes", "pieces"])
def test_no_token_that_completes_a_stop_string_is_passed_over(family):
    tokenizer = Tokenizer(tiny.tokenizer(family))
    tokens = tokenizer.encode("Step 1: the café sells 3 x 5.\nQuestion: 答案 is" + PREAMBLE)
    passed_over = 0
    for end in range(2, len(tokens) + 1):
        added = tokenizer.decode_from(tokens[:end], end - 1)
        assert all(tokenizer.may_complete(tokens[end - 1], ("~", f"a{c}")) for c in added)
        passed_over += not tokenizer.may_complete(tokens[end - 1], ("\nStep",))
    assert passed_over > len(tokens) / 2


def test_the_context_cuts_generation_and_refuses_scoring():
    length = len(tiny.tokenizer("bytes").encode(PROMPTS[0]))
    with engine_for("gpt2", context=length + 4) as engine, lend(engine, "") as model:
        (cut,) = asyncio.run(model.generate(PROMPTS[0], [Sampling(99)]))
        (none,) = asyncio.run(model.generate(PROMPTS[7], [Sampling(99)]))
        scores = asyncio.run(model.score(PROMPTS[0], ["", STEPS[3], "f"]))
    assert [(s.tokens, s.ending) for s in (cut, none)] == [(4, "length"), (0, "length")]
    assert [score is None for score in scores] == [True, True, False]


def test_a_problem_that_breaks_a_pass_fails_alone():
    with engine_for() as engine:
        expected = work_together(engine, PROMPTS[:2])
        poison = tiny.tokenizer("bytes").encode("~")[0]

        def spoil(_module, inputs, output):
            # Only where the prompt has it, three in a row: a random model also samples it.
            ids = inputs[0][0] == poison
            return output * torch.nan if (ids[2:] & ids[1:-1] & ids[:-2]).any() else output

        engine.loaded_models["m"].model.get_input_embeddings().register_forward_hook(spoil)
        first, spoilt, second = work_together(engine, [PROMPTS[0], f"{PREAMBLE}~~~", PROMPTS[1]])
    assert isinstance(spoilt, FloatingPointError)
    assert_same_work([first, second], expected)


def test_a_cancelled_call_leaves_the_engine():
    async def give_up(model):
        endless = [Sampling(900, 1.0, 1.0, seed) for seed in range(8)]
        call = asyncio.create_task(model.generate(PROMPTS[0], endless))
        while not (await model.cost()).computed_tokens:
            await asyncio.sleep(0.001)
        call.cancel()

    with engine_for(eos_token_id=None) as engine, lend(engine, PREAMBLE) as model:
        asyncio.run(give_up(model))
        wait_until(lambda: not engine.runners["m"].backlog)
        assert cost(model).computed_tokens < 900


def test_a_model_that_the_tree_gets_wrong_takes_the_plain_path_and_says_so(wrong_mask, caplog):
    reference = tiny.build("gemma2")
    with engine_for("gemma2") as engine, lend(engine, PREAMBLE) as model:
        (score,) = asyncio.run(model.score(PROMPTS[0], STEPS[:1]))
    assert "m takes the slower plain path: the token tree differs" in caplog.text
    _, expected = tiny.plain_perplexity(*reference, PROMPTS[0], STEPS[0])
    assert score.perplexity == pytest.approx(expected, rel=1e-3)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(one_at_a_time):
    with engine_for(device="cuda") as engine:
        loaded = engine.loaded_models["m"]
        assert loaded.engine_path.attention is AttentionBackend.FUSED_GRAPHS
        assert_same_work(work_together(engine, PROMPTS), one_at_a_time)


@pytest.mark.gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_a_model_on_two_cards_agrees_with_the_cpu(one_at_a_time):
    model, words = tiny.build("llama")
    first = dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "model.layers.0"], 0)
    dispatch_model(model, first | dict.fromkeys(["model.layers.1", "model.norm", "lm_head"], 1))
    loaded = LoadedModel("m", model, words, 1024)
    assert (loaded.path, loaded.engine_path.attention) == ("tree", AttentionBackend.KERNEL)
    with closing(Engine([loaded], 2**26)) as engine:
        assert_same_work(work_together(engine, PROMPTS), one_at_a_time)


def test_the_rows_to_read_stay_off_the_first_device_of_a_model_that_is_spread_out():
    def as_accelerate_does(_model, args, named):
        """It moves every tensor to the first device. Here that is one without data."""
        return args, named | {"logits_to_keep": send_to_device(named["logits_to_keep"], "meta")}

    model, _ = tiny.build("llama")
    expected = model(torch.tensor([[5, 6, 7, 8]])).logits[0, 2:]
    model.lm_head.elsewhere = torch.nn.Parameter(torch.empty(1, device="meta"))
    model.register_forward_pre_hook(as_accelerate_does, with_kwargs=True)
    request, tree = Scoring(Usage(), [5, 6, 7, 8, 9], start=3), TokenTree(9)
    batch = pack([Branch(request, tree.pin(request.tokens))], 9)
    torch.testing.assert_close(
        Forward(model, KVPool(9), AttentionBackend.TORCH, 9)(batch), expected
    )
