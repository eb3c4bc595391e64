"""The GPU's backends through a model. On a CPU, the kernel is interpreted and graphs are mocked."""

import asyncio
import sys
from functools import partial

import pytest
import torch

from bench.operations import WAITING, count_pass
from cobeam.reasoning.models import Sampling
from cobeam.worker.engine import forward, fusion, graphs, parity
from cobeam.worker.engine.attention import split_kv
from cobeam.worker.engine.forward import AttentionBackend
from cobeam.worker.engine.kernels import gpu_attention as kernel
from cobeam.worker.engine.loaded_model import LoadedModel
from tests.support import tiny
from tests.worker.engine.test_engine import PREAMBLE, PROMPTS, STEPS, engine_for, lend

pytestmark = pytest.mark.gpu

ON_A_GPU = [each for each in AttentionBackend if each is not AttentionBackend.NUMBA]


@pytest.fixture
def launches(monkeypatch):
    """Offer every backend. Like a graph, its mock sees a batch only through the buffers."""
    calls, real = [], graphs.recorder

    def recorder(device):
        record = real(device) if device.type == "cuda" else lambda action: action

        def counted(action):
            launch = record(action)
            return lambda: calls.append(launch())

        return counted

    monkeypatch.setattr(graphs, "recorder", recorder)
    if tiny.DEVICE.type == "cpu":
        monkeypatch.setattr(parity, "attention_backends", lambda _: ON_A_GPU)
        monkeypatch.setattr(fusion, "_compiled", lambda function: function)
        monkeypatch.setattr(parity, "packable_layers", lambda _: {})
        monkeypatch.setattr(parity, "_PATH_TOKENS", 32)  # The interpreter is slow.
        monkeypatch.setattr(parity, "_STEP_TOKENS", 16)
        monkeypatch.setattr(forward, "_MOST_GRAPH_ROWS", 32)
        monkeypatch.setattr(split_kv, "_ROWS_THAT_FILL_A_GPU", 32)
    return calls


def checked_llama():
    model, words = tiny.build("llama", num_hidden_layers=1, num_attention_heads=2)
    return LoadedModel("m", model.to(tiny.DEVICE), words, 1024)


def test_graphs_and_the_kernel_give_the_samples_and_scores_of_a_cpu(request):
    async def work(model):
        samples = await model.generate(PROMPTS[0], [Sampling(3, 1.0, 0.9, n) for n in range(3)])
        return samples, [each.perplexity for each in await model.score(PROMPTS[0], STEPS[:3])]

    with engine_for("gemma2") as engine, lend(engine, PREAMBLE) as model:
        samples, scores = asyncio.run(work(model))
    launches = request.getfixturevalue("launches")
    with engine_for("gemma2", device=tiny.DEVICE) as engine, lend(engine, PREAMBLE) as model:
        assert engine.loaded_models["m"].engine_path.attention is AttentionBackend.FUSED_GRAPHS
        launches.clear()
        assert asyncio.run(work(model)) == (samples, pytest.approx(scores, rel=1e-4))
    assert len(launches) >= 2


@pytest.mark.parametrize("architecture", ["llama", "mistral", "gemma2", "qwen3", "deepseek_v3"])
def test_a_pass_launches_the_same_for_any_batch_and_never_waits(architecture):
    model = tiny.build(architecture)[0].to(tiny.DEVICE)
    few, many = count_pass(model, 2), count_pass(model, 40)
    assert few == many
    assert many["kernel"] == 4
    assert not many.keys() & WAITING


def test_a_model_whose_graphs_are_wrong_keeps_the_kernel(launches, monkeypatch, caplog):
    monkeypatch.setattr(graphs, "recorder", lambda _: lambda _action: lambda: None)
    assert checked_llama().engine_path.attention is AttentionBackend.KERNEL
    assert "without the attention kernel in CUDA graphs: the token tree differs" in caplog.text


def test_without_triton_a_model_keeps_the_tree(launches, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, kernel.__name__, None)
    loaded = checked_llama()
    assert (loaded.path, loaded.engine_path.attention) == ("tree", AttentionBackend.TORCH)
    assert "does without the attention kernel: it failed" in caplog.text


def test_a_model_whose_layers_do_not_compile_keeps_its_graphs(launches, monkeypatch, caplog):
    monkeypatch.setattr(fusion, "_compiled", lambda _: lambda *_: 1 / 0)
    assert checked_llama().engine_path.attention is AttentionBackend.GRAPHS
    assert "without the attention kernel and fused layers in CUDA graphs" in caplog.text


@torch.inference_mode()
def test_each_norm_rope_and_gated_layer_is_one_compiled_call_and_only_for_a_while(monkeypatch):
    calls = []

    def counted(graph, _inputs):
        return lambda *tensors: calls.append(graph) or graph(*tensors)

    monkeypatch.setattr(fusion, "_compiled", partial(torch.compile, backend=counted, dynamic=True))
    model, tokens = tiny.build("llama")[0], torch.arange(3, 19)[None]
    with fusion.fused(model):
        found = model(tokens).logits
    assert torch.equal(found, model(tokens).logits)
    assert len(calls) == 4 * model.config.num_hidden_layers + 1
