"""Speeds up a model's linear layers on a CPU."""

import torch
from torch import Tensor, nn

_MOST_ROWS = 512


class WeightFirstLinear(nn.Linear):
    """With the weights on the left, BLAS is up to twice as fast on a few dozen rows."""

    def forward(self, input: Tensor) -> Tensor:
        rows = input.flatten(end_dim=-2)
        if not 1 < len(rows) <= _MOST_ROWS:
            return super().forward(input)
        output = (self.weight @ rows.T).T.contiguous().view(*input.shape[:-1], -1)
        return output if self.bias is None else output.add_(self.bias)


def tune_linear_layers(model: nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype == torch.float32:
            layer.__class__ = WeightFirstLinear
