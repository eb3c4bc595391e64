"""Attention over a token tree, registered with transformers so that no model is re-implemented."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface

from cobeam.worker.engine.pool import KVPool

TREE_ATTENTION = "cobeam_tree"


class Scores(NamedTuple):
    """How a layer scores a key."""

    scale: float
    cap: float | None
    window: int | None


# From queries [rows, heads, dim] and a layer's pool to the output. Rows of padding give zeros.
Attend = Callable[[Tensor, Tensor, Scores], Tensor]


@dataclass(frozen=True)
class BatchPlan:
    pool: KVPool
    slots: Tensor  # Where each row's keys and values go.
    windows: Sequence[int | None]  # The sliding window of each layer.
    attention_on: Callable[[torch.device], Attend]  # A large model has layers on several devices.


def tree_attention(
    module: Any,
    query: Tensor,  # [1, heads, rows, dim]
    key: Tensor,  # [1, kv_heads, rows, dim]
    value: Tensor,
    attention_mask: None,
    *,
    batch_plan: BatchPlan,
    scaling: float | None = None,
    softcap: float | None = None,
    observe: Callable[[Any, Sequence[Tensor], Tensor], None] | None = None,  # For the check.
    **_: object,
) -> tuple[Tensor, None]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    pool = batch_plan.pool.write(module.layer_idx, batch_plan.slots.to(key.device), key, value)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    scores = Scores(scale, softcap, batch_plan.windows[module.layer_idx])
    output = batch_plan.attention_on(query.device)(query, pool, scores)
    if observe:
        observe(module, (query, key, value), output)
    return output[None], None


AttentionInterface.register(TREE_ATTENTION, tree_attention)
