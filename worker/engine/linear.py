"""Lays a model's weights out for oneDNN once, instead of at every multiplication."""

import torch
from torch import Tensor, nn

# Some architectures read the weights of other layers, such as routers, without calling them.
_ONLY_CALLED = {
    *("q_proj", "k_proj", "v_proj", "qkv_proj", "o_proj", "lm_head"),
    *("gate_proj", "up_proj", "down_proj", "input_linear", "output_linear"),
}
_USUAL_ROWS = 64
_FEW_ROWS = 2  # So few are faster with the weights as they are.
_WIDER_PASSES = 8  # More than it takes to read the prompt of a lone trace.


class PackedLinear(nn.Linear):
    """It packs its weight once it has seen that several sequences share its passes."""

    wider_passes = 0

    def forward(self, input: Tensor) -> Tensor:
        if not self.weight.is_mkldnn:
            self.wider_passes += input.numel() > _FEW_ROWS * self.in_features
            if self.wider_passes <= _WIDER_PASSES:
                return super().forward(input)
            packed = torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), _USUAL_ROWS)
            self.weight = nn.Parameter(packed, requires_grad=False)
        if not input.numel():  # A pass that reads no logits.
            return input.new_empty(*input.shape[:-1], self.out_features)
        output: Tensor = torch.ops.mkldnn._linear_pointwise(
            input, self.weight, self.bias, "none", [], ""
        )
        return output


def pack_linear_layers(model: nn.Module) -> None:
    """In place, and only on an x86 CPU. A head that shares the embeddings gets its own copy."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return
    for name, layer in model.named_modules():
        plain = type(layer) is nn.Linear and name.rpartition(".")[2] in _ONLY_CALLED
        if plain and _can_pack(layer.weight):
            layer.__class__ = PackedLinear


def _can_pack(weight: Tensor) -> bool:
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if weight.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return weight.dtype == torch.float32
