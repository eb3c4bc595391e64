"""The order in which runners on one device get their passes, and the packing of weights."""

from contextlib import closing

import pytest
import torch

from cobeam.worker.engine.linear import PackedLinear, pack_linear_layers
from cobeam.worker.engine.loop import DeviceLoop
from tests.support import tiny
from tests.support.servers import wait_until


class Runner:
    def __init__(self, size, order):
        self.size, self.order, self.passes = size, order, 0

    @property
    def backlog(self):
        return self.size if self.passes else 0

    def step(self):
        self.passes -= 1
        self.order.append(self.size)

    def close(self):
        self.passes = 0


def test_the_fullest_runner_goes_first_and_none_starves():
    order = []
    thin, full = Runner(8, order), Runner(16, order)

    def give_work():
        thin.passes, full.passes = 2, 100

    with closing(DeviceLoop([thin, full])) as loop:
        loop.call(give_work)
        wait_until(lambda: len(order) == 102)
    assert order[:34] == ([16] * 16 + [8]) * 2


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.1)])
@torch.inference_mode()
def test_weights_are_packed_after_some_wide_passes_and_give_the_same_logits(dtype, error):
    model = tiny.build("llama", "bytes", attention_bias=True)[0].to(dtype)
    tokens = torch.arange(3, 40)[None]
    expected = model(tokens).logits
    pack_linear_layers(model)
    if not isinstance(model.lm_head, PackedLinear):
        pytest.skip("oneDNN does not serve this type on this CPU")
    for width, packed in ((1, False), (5, True)):
        for _ in range(10):
            model(tokens[:, :width])
        assert model.lm_head.weight.is_mkldnn == packed
    assert (model(tokens).logits - expected).abs().max() <= error * expected.abs().max()
    assert model(tokens, logits_to_keep=tokens[0, :0]).logits.shape[1] == 0
