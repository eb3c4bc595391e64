"""Packed weights, and the CPU's matrix product."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cobeam.reasoning.errors import InputError
from cobeam.worker.engine.kernels.cpu_matmul import in_panels, multiply
from cobeam.worker.engine.linear import PackedLinear, pack_linear_layers, rows_come_cheap
from cobeam.worker.engine.loaded_model import LoadedModel
from tests.support import tiny


@settings(max_examples=30)
@given(st.integers(1, 40), st.integers(1, 70), st.integers(1, 150), st.sampled_from([16, 64]))
def test_a_product_is_right_and_a_row_is_the_same_in_any_batch(count, inputs, outputs, width):
    random = torch.Generator().manual_seed(0)
    weight = torch.randn(outputs, inputs, generator=random)
    rows, panels = torch.randn(inputs, count, generator=random).T, in_panels(weight, width)
    found = multiply(rows, panels, outputs)
    torch.testing.assert_close(found, rows @ weight.T, atol=1e-4, rtol=0)
    assert torch.equal(found[-1], multiply(rows[-1], panels, outputs))


def test_a_kernel_keeps_to_the_threads_that_torch_was_given():
    script = """if True:
        import numba, torch
        from cobeam.worker.engine.kernels.cpu_matmul import in_panels, multiply
        multiply(torch.ones(3, 4), in_panels(torch.ones(4, 4)), 4)
        print(torch.get_num_threads(), numba.get_num_threads())"""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1 1\n"


@pytest.mark.parametrize(
    ("dtype", "int8", "error"),
    [(torch.float32, False, 1e-5), (torch.float32, True, 0.1), (torch.bfloat16, False, 0.1)],
)
@torch.inference_mode()
def test_packed_weights_give_the_same_logits(dtype, int8, error):
    model = tiny.build("llama", "bytes", attention_bias=True)[0].to(dtype)
    model.model.layers[0].self_attn.v_proj.bias.fill_(0.5)
    tokens = torch.arange(3, 40)[None]
    expected = model(tokens).logits
    assert not rows_come_cheap(model)
    pack_linear_layers(model, int8=int8)
    if not isinstance(model.lm_head, PackedLinear):
        pytest.skip("this type is not packed on this CPU")
    assert rows_come_cheap(model)
    assert model.lm_head.weight.dtype == dtype
    assert (model.lm_head.weight.numel() < model.get_input_embeddings().weight.numel()) == int8
    assert (model(tokens).logits - expected).abs().max() <= error * expected.abs().max()
    assert model(tokens, logits_to_keep=tokens[0, :0]).logits.shape[1] == 0


def test_a_run_in_int8_says_so_and_the_plain_path_refuses_it(
    cobeam, problems, tiny_models, request
):
    run = ["run", problems, "--method=greedy", f"--model={tiny_models[0]}", "--set=max_tokens=4"]
    cobeam(*run, "--dtype=int8", "--device=cpu")
    assert cobeam.sql("SELECT dtype FROM v_models") == [{"dtype": "int8"}]
    request.getfixturevalue("wrong_mask")
    with pytest.raises(InputError, match="use another --dtype"):
        LoadedModel("m", *tiny.build("llama"), 99, int8=True)
