"""Compiles a model's own norms, RoPE and gated activations, so that each is one kernel.

Only a graph gains from it. Elsewhere a compiled call costs the host more than it saves the card.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import nn

_ROPE = "apply_rotary_pos_emb"


@contextmanager
def fused(model: nn.Module) -> Iterator[None]:
    """Use the compiled functions for a while. A graph that is recorded meanwhile keeps them."""
    with ExitStack() as restore:
        for module in filter(_is_fusable, model.modules()):
            vars(module)["forward"] = partial(_compiled(type(module).forward), module)
            restore.callback(vars(module).pop, "forward")
        for source in {sys.modules[type(module).__module__] for module in model.modules()}:
            if rope := vars(source).get(_ROPE):
                restore.callback(setattr, source, _ROPE, rope)
                setattr(source, _ROPE, _compiled(rope))
        yield


def _is_fusable(module: nn.Module) -> bool:
    is_gated = type(getattr(module, "gate_proj", None)) is nn.Linear and hasattr(module, "act_fn")
    return (is_gated or type(module).__name__.endswith("RMSNorm")) and "forward" not in vars(module)


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # The option keeps the model's own roundings, which fusing would otherwise skip.
    return torch.compile(function, dynamic=True, options={"emulate_precision_casts": True})
