"""Keeps what a model's middle layers make of each token, for a verifier to read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import PreTrainedModel

from cobeam.reasoning.errors import InputError

_DEPTHS = 0.4, 0.7  # Of the first and the last layer that count.


def middle_layers(model: PreTrainedModel) -> list[nn.Module]:
    count = model.config.get_text_config().num_hidden_layers
    stacks = (m for m in model.get_decoder().modules() if isinstance(m, nn.ModuleList))
    if not (layers := next((stack for stack in stacks if len(stack) == count), None)):
        raise InputError(f"a verifier cannot find the layers of a {type(model).__name__}")
    first, last = (int(depth * count) for depth in _DEPTHS)
    return list(layers)[first : last + 1]


@contextmanager
def averaging(layers: list[nn.Module], device: torch.device) -> Iterator[list[Tensor]]:
    """Give a list that, after a pass in this block, holds the mean of these layers' outputs."""
    mean: list[Tensor] = []

    def add(_layer: nn.Module, _inputs: Any, output: Any) -> None:
        states = (output[0] if isinstance(output, tuple) else output).to(device)
        if mean:
            mean[0].add_(states, alpha=1 / len(layers))
        else:
            mean.append(states.float() / len(layers))

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(add))
        yield mean


def summarise_states(states: Tensor) -> NDArray[np.float32]:
    """Reduce a trace's [tokens, width] to [2 * width]: their mean, and the last."""
    return torch.cat([states.float().mean(0), states[-1].float()]).cpu().numpy()
