"""Lays a model's weights out for a CPU once, instead of at every multiplication."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor, nn

# Some architectures read the weights of other layers, such as routers, without calling them.
_ONLY_CALLED = {
    *("q_proj", "k_proj", "v_proj", "qkv_proj", "o_proj", "lm_head"),
    *("gate_proj", "up_proj", "down_proj", "input_linear", "output_linear"),
    *("gate_up_proj", "w1", "w2", "w3", "in_proj", "in_proj_qkv", "in_proj_z", "out_proj"),
}
_USUAL_ROWS = 64

# oneDNN compiles a routine for each shape of weight and number of rows, and both it and torch keep
# the last 1,024. At 0.4 MB each, they would fill up all night. A miss costs under 1 ms.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")


class PackedLinear(nn.Linear):
    """A layer whose weight is in panels for cobeam's product, or in bfloat16 packed for oneDNN."""

    scales: Tensor | None = None  # Of each output, where the weight is rounded to 8 bits.

    def forward(self, input: Tensor) -> Tensor:
        if not input.numel():  # A pass that reads no logits.
            return input.new_empty(*input.shape[:-1], self.out_features)
        if self.weight.is_mkldnn:
            onednn = torch.ops.mkldnn._linear_pointwise
            return cast(Tensor, onednn(input, self.weight, self.bias, "none", [], ""))
        from cobeam.worker.engine.kernels.cpu_matmul import multiply

        if self.scales is None:
            output = multiply(input.detach(), self.weight, self.out_features)
        else:
            panels = self.weight.view(torch.int8)
            output = multiply(input.detach(), panels, self.out_features).mul_(self.scales)
        return output if self.bias is None else output.add_(self.bias)


def pack_linear_layers(model: nn.Module, *, int8: bool = False) -> None:
    """Pack every layer that can be. A head that shares the embeddings gets its own copy."""
    for layer in packable_layers(model).values():
        weight = layer.weight.detach()
        if int8:
            layer.scales = scales = weight.abs().amax(1).clamp(min=1e-30) / 127
            weight = (weight / scales[:, None]).round_().to(torch.int8)
        layer.__class__, layer.weight = PackedLinear, _packed(weight)


def rows_come_cheap(model: nn.Module) -> bool:
    """Say whether a thin pass has room for more rows: most weights are in dense, fast layers."""
    dense = others = 0
    for layer in model.modules():
        if type(layer) is PackedLinear or (type(layer) is nn.Linear and layer.weight.is_cuda):
            dense += layer.in_features * layer.out_features
        else:
            others += sum(parameter.numel() for parameter in layer.parameters(recurse=False))
    return dense > others


@contextmanager
def some_packed(model: nn.Module) -> Iterator[None]:
    """Pack one layer of each role and shape for a while. The others would tell a check no more."""
    layers = {
        (name.rpartition(".")[2], layer.weight.shape): layer
        for name, layer in packable_layers(model).items()
    }
    weights = {layer: layer.weight for layer in layers.values()}
    try:
        for layer, weight in weights.items():
            layer.__class__, layer.weight = PackedLinear, _packed(weight)
        yield
    finally:
        for layer, weight in weights.items():
            layer.__class__, layer.weight = nn.Linear, weight


def packable_layers(model: nn.Module) -> dict[str, nn.Linear]:
    """Find the layers whose weights can be packed, which takes an x86 CPU."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return {}
    return {
        name: layer
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear
        and name.rpartition(".")[2] in _ONLY_CALLED
        and _can_pack(layer.weight)
    }


def _packed(weight: Tensor) -> nn.Parameter:
    if weight.dtype != torch.bfloat16:
        from cobeam.worker.engine.kernels.cpu_matmul import in_panels

        # Some models cast their states to a weight's dtype, so int8 is stored as float32's bytes.
        packed = in_panels(weight.detach()).view(torch.float32)
    else:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_ROWS)
    return nn.Parameter(packed, requires_grad=False)


def _can_pack(weight: Tensor) -> bool:
    if weight.is_cpu and weight.dtype == torch.bfloat16 and torch.backends.mkldnn.is_available():
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return weight.is_cpu and weight.dtype == torch.float32
