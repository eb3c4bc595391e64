"""Layers with state on the token tree, through the functions that transformers lets be replaced."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from transformers.activations import ACT2FN

from cobeam.worker.engine.attention import BatchPlan


def _convolution(
    conv1d: nn.Conv1d,
    inputs: Tensor,  # [1, channels, rows]
    _cache: None,
    _layer_idx: int,
    activation: str | None = None,
    *,
    batch_plan: BatchPlan,
    **_: object,
) -> Tensor:
    output = batch_plan.scan_on(inputs.device).convolve(inputs[0].T, conv1d.weight[:, 0])
    if conv1d.bias is not None:
        output += conv1d.bias
    output = output.T[None].to(inputs.dtype)
    return ACT2FN[activation](output) if activation else output


def _mamba2(
    module: Any,
    inputs: Tensor,  # [1, rows, heads * dim]
    key: Tensor,  # [1, rows, groups * state], which Mamba calls B
    query: Tensor,  # The same, and C
    step: Tensor,  # [1, rows, heads]
    _cache: None,
    *,
    batch_plan: BatchPlan,
    **_: object,
) -> Tensor:
    x = inputs[0].reshape(-1, module.num_heads, module.head_dim).float()
    q, k = (each.reshape(len(x), module.n_groups, -1).float() for each in (query, key))
    dt = softplus(step[0] + module.dt_bias).clamp(*module.time_step_limit).float()
    log_decay = -module.A_log.float().exp() * dt
    output = batch_plan.scan_on(x.device).scan(q, k, x * dt[..., None], log_decay, None)
    return output.addcmul_(x, module.D[:, None]).flatten(1)[None]


def _gated_delta_rule(
    query: Tensor,  # [1, rows, heads, dim]
    key: Tensor,
    value: Tensor,
    *,
    g: Tensor,  # [1, rows, heads]: the log of the decay
    beta: Tensor,
    use_qk_l2norm_in_kernel: bool = False,
    batch_plan: BatchPlan,
    **_: object,
) -> tuple[Tensor, None]:
    q, k, v, log_decay, b = (each[0].float() for each in (query, key, value, g, beta))
    if use_qk_l2norm_in_kernel:
        q, k = (each * torch.rsqrt(each.square().sum(-1, keepdim=True) + 1e-6) for each in (q, k))
    output = batch_plan.scan_on(v.device).scan(q * q.shape[-1] ** -0.5, k, v, log_decay, b)
    return output[None].to(value.dtype), None


_RECURRENCES: dict[str, Callable[..., Any]] = {
    "mamba2_scan_forward": _mamba2,
    "torch_chunk_gated_delta_rule": _gated_delta_rule,
}
_ON_TREE: dict[str, Callable[..., Any]] = {"causal_conv1d_forward": _convolution, **_RECURRENCES}


class _Switch:
    """Stands in for a function of transformers, which still serves every pass but the tree's."""

    def __init__(self, own: Callable[..., Any], on_tree: Callable[..., Any]) -> None:
        self._own, self._on_tree = own, on_tree

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._on_tree if "batch_plan" in kwargs else self._own)(*args, **kwargs)


def replace_state_functions(model: nn.Module) -> None:
    for source in _sources(model):
        for name in _ON_TREE.keys() & vars(source):
            if not isinstance(own := getattr(source, name), _Switch):
                setattr(source, name, _Switch(own, _ON_TREE[name]))


def replaceable_layer_types(model: nn.Module) -> set[str]:
    """Name the kinds of layer with state whose functions this model's code lets be replaced."""
    names = {name for source in _sources(model) for name in _ON_TREE.keys() & vars(source)}
    if not names:
        return set()
    return {"conv", "linear_attention"} if names & _RECURRENCES.keys() else {"conv"}


def _sources(model: nn.Module) -> list[ModuleType]:
    names = {type(module).__module__ for module in model.modules()}
    return [sys.modules[name] for name in names if name.startswith("transformers.models.")]
