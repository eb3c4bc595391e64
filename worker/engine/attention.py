"""Attention over a token tree, registered with transformers so that no model is re-implemented."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from cobeam.worker.engine.pool import KVPool
from cobeam.worker.engine.tiles import Tile

TREE_ATTENTION = "cobeam_tree"

_MOST_STACKED_KEYS = 1 << 18  # Bounds the copy of keys and values that a stack gathers.


class Stack:
    """Tiles padded to one shape, so that a single call attends to them all."""

    def __init__(self, tiles: Sequence[Tile], first_row: int, device: torch.device) -> None:
        counts = np.array([len(tile.query_positions) for tile in tiles])
        queries, keys = counts.max(), max(len(tile.key_slots) for tile in tiles)
        rows = np.empty((len(tiles), queries), np.int64)
        slots = np.empty((len(tiles), keys), np.int64)
        visible = np.zeros((len(tiles), queries, keys), np.bool_)
        query_positions, key_positions = np.empty_like(rows), np.empty_like(slots)
        for place, tile in enumerate(tiles):
            # Padding repeats the last real query or key: unwritten slots could hold NaN.
            query = np.arange(queries).clip(max=counts[place] - 1)
            key = np.arange(keys).clip(max=len(tile.key_slots) - 1)
            rows[place] = first_row + counts[:place].sum() + query
            slots[place] = tile.key_slots[key]
            query_positions[place] = tile.query_positions[query]
            key_positions[place] = tile.key_positions[key]
            visible[place, :, : len(tile.key_slots)] = tile.visible[query]
        real = np.flatnonzero(np.arange(queries) < counts[:, None])

        self.rows = torch.as_tensor(rows, device=device)  # [tiles, queries]
        self.real = torch.as_tensor(real, device=device)  # Which of `rows`, flat, are no padding.
        self.slots = torch.as_tensor(slots, device=device)  # [tiles, keys]
        self._visible = torch.as_tensor(visible, device=device)
        self._query_positions = torch.as_tensor(query_positions, device=device)
        self._key_positions = torch.as_tensor(key_positions, device=device)
        self._biases: dict[tuple[int | None, int], Tensor] = {}

    def bias(self, window: int | None, group: int, dtype: torch.dtype) -> Tensor:
        """The additive mask [tiles, 1, queries * group, keys], shared by all layers alike."""
        if (window, group) not in self._biases:
            visible = self._visible
            if window:
                reach = self._query_positions[:, :, None] - window
                visible = visible & (self._key_positions[:, None, :] > reach)
            bias = torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)
            self._biases[window, group] = bias.repeat_interleave(group, dim=1)[:, None]
        return self._biases[window, group]


def stack_tiles(tiles: Sequence[Tile], device: torch.device, *, together: bool) -> list[Stack]:
    """Stack tiles `together` to keep a GPU's launches constant; apart, nothing is padded."""
    widest = max(len(tile.key_slots) for tile in tiles)
    size = max(1, _MOST_STACKED_KEYS // widest) if together else 1
    stacks, row = [], 0
    for first in range(0, len(tiles), size):
        stacks.append(Stack(tiles[first : first + size], row, device))
        row += len(stacks[-1].real)
    return stacks


@dataclass(frozen=True)
class BatchPlan:
    pool: KVPool
    slots: Sequence[int]  # Where each fed token's keys and values go.
    tiles: Sequence[Tile]
    windows: Sequence[int | None]  # The sliding window of each layer.
    stack_together: bool
    _by_device: dict[torch.device, tuple[Tensor, list[Stack]]] = field(default_factory=dict)

    def on(self, device: torch.device) -> tuple[Tensor, list[Stack]]:
        """The slots and stacks as tensors. A large model has layers on several devices."""
        if device not in self._by_device:
            stacks = stack_tiles(self.tiles, device, together=self.stack_together)
            self._by_device[device] = torch.tensor(self.slots, device=device), stacks
        return self._by_device[device]


def tree_attention(
    module: Any,
    query: Tensor,  # [1, heads, tokens, dim]
    key: Tensor,  # [1, kv_heads, tokens, dim]
    value: Tensor,
    attention_mask: None,
    *,
    batch_plan: BatchPlan,
    scaling: float | None = None,
    softcap: float | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    slots, stacks = batch_plan.on(query.device)
    keys, values = batch_plan.pool.write(module.layer_idx, slots, key, value)
    window = batch_plan.windows[module.layer_idx]
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    outputs = [_attend(stack, query, keys, values, window, scale, softcap) for stack in stacks]
    return torch.cat(outputs)[None], None


def _attend(
    stack: Stack,
    query: Tensor,  # [tokens, heads, dim]
    keys: Tensor,  # [capacity, kv_heads, dim]
    values: Tensor,
    window: int | None,
    scale: float,
    softcap: float | None,
) -> Tensor:
    (tiles, queries), heads, kv_heads = stack.rows.shape, query.shape[1], keys.shape[1]
    group = heads // kv_heads

    # Heads that share a key head become extra queries, so keys and values are not repeated.
    q = query[stack.rows].view(tiles, queries, kv_heads, group, -1).transpose(1, 2).flatten(2, 3)
    k, v = (
        pool.index_select(0, stack.slots.flatten()).unflatten(0, (tiles, -1)).transpose(1, 2)
        for pool in (keys, values)
    )
    bias = stack.bias(window, group, q.dtype)
    if softcap:
        scores = torch.tanh(q @ k.mT * (scale / softcap)) * softcap + bias
        output = scores.softmax(-1, dtype=torch.float32).to(v.dtype) @ v
    else:
        output = scaled_dot_product_attention(q, k, v, bias, scale=scale)
    by_query: Tensor = output.unflatten(2, (queries, group)).transpose(1, 2)
    return by_query.reshape(tiles * queries, heads, -1)[stack.real]


AttentionInterface.register(TREE_ATTENTION, tree_attention)
