"""The check at loading: it must pass rounding at any depth, and catch each wrong computation."""

import pytest
import torch
from transformers.models.llama import modeling_llama

from cobeam.reasoning.errors import InputError
from cobeam.worker.engine import attention, forward, linear, parity
from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.forward import attention_backends
from cobeam.worker.engine.loaded_model import LoadedModel
from tests.support import tiny
from tests.support.tiny import DEEP

DTYPES = [torch.bfloat16, torch.float16, torch.float32]
needs_packing = pytest.mark.skipif(
    not linear.packable_layers(tiny.build("llama")[0]), reason="this CPU packs no weights"
)


def checked(architecture, dtype=torch.bfloat16, device=tiny.DEVICE, **overrides):
    model, words = tiny.build(architecture, **overrides)
    return LoadedModel("m", model.to(device, dtype), words, 8192)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_deep_model_gets_its_fastest_backend(dtype):
    loaded = checked("llama", dtype, **DEEP)
    assert (loaded.path, loaded.engine_path.attention) == (
        "tree",
        attention_backends(loaded.model)[0],
    )


@pytest.mark.parametrize(
    ("architecture", "overrides"),
    [
        ("llama", DEEP),
        ("gemma2", {"num_hidden_layers": 42, "sliding_window": 4096}),
        ("qwen3_moe", {"num_hidden_layers": 12, "num_experts": 32, "moe_intermediate_size": 16}),
    ],
)
def test_products_that_round_by_their_shape_as_on_a_gpu_pass(architecture, overrides, monkeypatch):
    def in_parts(layer, rows):
        parts = 2 if rows.shape[-2] % 4 else 4
        pairs = zip(rows.chunk(parts, -1), layer.weight.chunk(parts, -1), strict=True)
        return torch.stack([left @ right.T for left, right in pairs]).sum(0)

    monkeypatch.setattr(torch.nn.Linear, "forward", in_parts)
    assert checked(architecture, device="cpu", **overrides).path == "tree"


@pytest.mark.parametrize("initializer_range", [0.02, 0.25])
def test_a_wrong_mask_is_caught_in_a_deep_model(initializer_range, wrong_mask):
    overrides = DEEP | {"initializer_range": initializer_range}
    obstacle = checked("llama", device="cpu", **overrides).engine_path.obstacle
    assert "in model.layers.0.self_attn," in obstacle


@pytest.mark.gpu
@pytest.mark.parametrize(
    "mistake",
    [
        lambda scale, cap, window: Scores(scale, cap, None),
        lambda scale, cap, window: Scores(scale, cap, window and window + 1),
        lambda scale, cap, window: Scores(scale, cap, window or 20),
        lambda scale, cap, window: Scores(scale * 1.1, cap, window),
        lambda scale, cap, window: Scores(scale, None, window),
    ],
    ids=["no window", "window off by one", "window in every layer", "scale", "no cap"],
)
def test_a_wrong_window_scale_or_cap_is_caught(mistake, monkeypatch):
    shape = {"num_hidden_layers": 12, "sliding_window": 4096}
    loaded = checked("gemma2", **shape)
    assert (loaded.path, loaded.model.config.sliding_window) == ("tree", 4096)
    monkeypatch.setattr(attention, "Scores", lambda *own: mistake(*own[:3]))
    assert "the token tree differs" in checked("gemma2", **shape).engine_path.obstacle


def test_a_mistake_in_one_late_layer_is_caught_and_named(monkeypatch):
    monkeypatch.setattr(forward, "sliding_windows", lambda _: [None] * 47 + [90])
    assert "in model.layers.47.self_attn," in checked("llama", **DEEP).engine_path.obstacle


def test_a_model_that_counts_positions_itself_is_caught(monkeypatch):
    rotate = modeling_llama.LlamaRotaryEmbedding.forward

    def from_zero(self, states, position_ids):
        return rotate(self, states, torch.arange(states.shape[1], device=states.device)[None])

    model, words = tiny.build("llama", **DEEP)
    monkeypatch.setattr(modeling_llama.LlamaRotaryEmbedding, "forward", from_zero)
    engine_path = parity.choose_engine_path(model.bfloat16(), parity.Tokenizer(words), 1024)
    assert "in the queries of model.layers.0.self_attn," in engine_path.obstacle


def test_tokens_that_mix_outside_attention_are_caught(monkeypatch):
    monkeypatch.setattr(parity, "tree_obstacle", lambda _: None)
    assert "in model.layers.0," in checked("jamba").engine_path.obstacle


@needs_packing
def test_wrongly_packed_weights_cost_only_the_packing(monkeypatch, caplog):
    right = linear._packed
    monkeypatch.setattr(linear, "_packed", lambda weight: right(weight.flip(0)))
    loaded = checked("llama", torch.float32, "cpu")
    assert (loaded.path, loaded.engine_path.packed) == ("tree", False)
    assert not any(isinstance(each, linear.PackedLinear) for each in loaded.model.modules())
    assert "does without packed weights: the token tree differs" in caplog.text


@needs_packing
def test_the_check_leaves_weights_unpacked_for_a_lone_trace():
    loaded = checked("llama", torch.float32, "cpu")
    assert loaded.engine_path.packed
    assert not any(weight.is_mkldnn for weight in loaded.model.parameters())


def test_a_model_with_a_short_context_is_checked_within_it():
    assert LoadedModel("m", *tiny.build("gpt2", n_positions=12), 12).path == "tree"


def test_a_model_that_ignores_its_cache_is_refused():
    model, words = tiny.build("jamba")
    model.register_forward_pre_hook(
        lambda _, args, named: (args, named | {"cache": None}), with_kwargs=True
    )
    with pytest.raises(InputError, match="it ignores its cache"):
        LoadedModel("m", model, words, 1024)
