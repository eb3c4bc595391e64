"""The KV pool, and attention over it. It is registered with transformers, whose models run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface

if TYPE_CHECKING:
    from cobeam.worker.engine.states.scan import TreeScan


_HIDDEN_STATES = -1  # They lie beside the layers, if a verifier wants them.


class KVPool:
    """Holds a tensor for each layer, allocated whole when its first write tells its shape."""

    def __init__(self, capacity: int) -> None:
        self.spare_slot = capacity  # No token's. Rows of padding write here.
        self._layers: dict[int, Tensor] = {}

    @property
    def bytes_per_token(self) -> int:
        return sum(tensor[0].nbytes for tensor in self._layers.values())

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Store [rows, heads, dim] keys and values, and return the layer's whole pool.

        Each head's value follows its key, so one read fetches both.
        """
        return self._write(layer, slots, torch.cat([key, value], dim=-1))

    def write_hidden_states(self, slots: Tensor, states: Tensor) -> None:
        self._write(_HIDDEN_STATES, slots, states)

    def hidden_states(self, slots: Sequence[int]) -> Tensor:
        return self._layers[_HIDDEN_STATES][list(slots)]

    def _write(self, layer: int, slots: Tensor, rows: Tensor) -> Tensor:
        if layer not in self._layers:
            self._layers[layer] = rows.new_empty(self.spare_slot + 1, *rows.shape[1:])
        return self._layers[layer].index_copy_(0, slots, rows)

    def free(self) -> None:
        self._layers.clear()


TREE_ATTENTION = "cobeam_tree"


class Scores(NamedTuple):
    """How a layer scores a key."""

    scale: float
    cap: float | None
    window: int | None
    sinks: Tensor | None = None  # [heads]: a score that takes its share, and has no value.


# From queries [rows, heads, dim] and a layer's pool to the output. Rows of padding give zeros.
Attend = Callable[[Tensor, Tensor, Scores], Tensor]


@dataclass(frozen=True)
class BatchPlan:
    pool: KVPool
    slots: Tensor  # Where each row's keys and values go.
    windows: Sequence[int | None]  # The sliding window of each layer.
    attention_on: Callable[[torch.device], Attend]  # A large model has layers on several devices.
    scan_on: Callable[[torch.device], "TreeScan"]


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
    s_aux: Tensor | None = None,
    observe: Callable[[Any, Sequence[Tensor], Tensor], None] | None = None,  # For the check.
    **_: object,
) -> tuple[Tensor, None]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    pool = batch_plan.pool.write(module.layer_idx, batch_plan.slots.to(key.device), key, value)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    scores = Scores(scale, softcap, batch_plan.windows[module.layer_idx], s_aux)
    output = batch_plan.attention_on(query.device)(query, pool, scores)
    if observe:
        observe(module, (query, key, value), output)
    return output[None], None


AttentionInterface.register(TREE_ATTENTION, tree_attention)
