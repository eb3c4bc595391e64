"""Count the operations of a GPU's pass, and those that make the host wait, without a GPU.

    python -m bench.operations

The model has an 8B Llama's 32 layers, made narrow. Views are left out, as they launch nothing.
"""

from collections import Counter
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from transformers import AutoModelForCausalLM, LlamaConfig

from cobeam.reasoning.models import Sampling
from cobeam.worker.engine import fusion
from cobeam.worker.engine.attention import KVPool
from cobeam.worker.engine.batch import Branch, pack
from cobeam.worker.engine.forward import AttentionBackend, Forward
from cobeam.worker.engine.kernels import gpu_attention
from cobeam.worker.engine.requests import Generation, Usage
from cobeam.worker.engine.tree import TokenTree
from cobeam.worker.engine.tree_pass import TreePass

WAITING = {"item", "_local_scalar_dense", "is_nonzero", "nonzero", "_unique2"}
_FREE = {"empty", "new_empty", "lift_fresh", "split", "split_with_sizes", "unbind"}


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, _types, arguments=(), named=None):
        name, result = operation.overloadpacket.__name__, operation(*arguments, **named or {})
        tensors = [each for each in (result, *arguments[:1]) if isinstance(each, torch.Tensor)]
        is_view = len(tensors) == 2 and torch._C._is_alias_of(*tensors) and not name.endswith("_")
        if not (is_view or name in _FREE):
            self.counts[name] += 1
        return result

    def __getitem__(self, _grid):
        """Stand in for a Triton kernel."""
        return lambda *_, **__: self.counts.update(["kernel"])

    def as_compiled(self, function):
        def call(*arguments, **named):
            self.counts["compiled"] += 1
            with _disable_current_modes():
                return function(*arguments, **named)

        return call


@contextmanager
def counting():
    with (
        Operations() as operations,
        patch.multiple(gpu_attention, attend_splits=operations, merge_parts=operations),
        patch.object(fusion, "_compiled", operations.as_compiled),
    ):
        yield operations.counts


@torch.inference_mode()
def count_pass(model, samples, *, fuse=False):
    """Count a pass's launch and its draws. Its samples share a prompt and part after it."""
    forward, tree = Forward(model, KVPool(999), AttentionBackend.KERNEL, 512), TokenTree(999)
    paths = [[*range(5, 20), 20 + n] for n in range(samples)]
    sampling = Sampling(9, 0.6, 0.9, confidence_top_k=20)
    requests = [Generation(Usage(), path, len(path), sampling, (), print) for path in paths]
    branches = [Branch(request, tree.pin(request.tokens)) for request in requests]
    with (
        patch("cobeam.worker.engine.sampling._CPU_ROWS", 512),
        counting() as counts,
        fusion.fused(model) if fuse else nullcontext(),
    ):
        TreePass(forward, pack(branches, 512), ())
    return counts


def main():
    config = LlamaConfig(hidden_size=128, intermediate_size=128, num_key_value_heads=8)
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    for fuse in (False, True):
        counts = count_pass(model, 256, fuse=fuse)
        compiled, waits = counts.pop("compiled", 0), sum(counts[name] for name in WAITING)
        print(
            f"{counts.total()} operations and {compiled} compiled calls; {waits} wait for the card"
        )


if __name__ == "__main__":
    main()
