"""Attention in plain torch, a tile at a time. It serves a CPU, and a GPU without the kernel."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.tiles import Tile, prefix_tile, split_into_tiles
from cobeam.worker.engine.batch import Indices, Span, shared_prefix_length

_MOST_SCORED = 256  # Queries at a time, where their scores are held in memory.

# The output, and the log of each query's softmax denominator.
Attended = tuple[Tensor, Tensor]


class TileAttention:
    """Attends for one pass, on one device."""

    def __init__(self, spans: Sequence[Span], device: torch.device) -> None:
        prefix = shared_prefix_length(spans)
        self._prefix = _Block(prefix_tile(spans, prefix), device) if prefix else None
        self._blocks = [_Block(tile, device) for tile in split_into_tiles(spans, prefix)]

    def __call__(self, query: Tensor, pool: Tensor, scores: Scores) -> Tensor:
        (rows, heads, _), kv_heads = query.shape, pool.shape[1]
        group = heads // kv_heads
        sizes = [block.queries * group for block in self._blocks]
        real = sum(sizes) // group

        # Heads that share a key head become extra queries, so keys and values are not repeated.
        q = query[:real].unflatten(1, (kv_heads, group)).transpose(0, 1).flatten(1, 2)[None]
        parts = zip(self._blocks, q.split_with_sizes(sizes, dim=2), strict=True)
        output, own = _joined([block.attend(part, pool, scores) for block, part in parts])
        if self._prefix:
            shared, prefix_lse = self._prefix.attend(q, pool, scores)
            share = (prefix_lse - own).sigmoid()[..., None]
            output = output.float().lerp_(shared.float(), share)
            own = own.logaddexp(prefix_lse)
        if scores.sinks is not None:
            sinks = scores.sinks.view(kv_heads, group).repeat(1, real)
            output = output * (own - sinks).sigmoid()[..., None]
        output = output[0].to(query.dtype).unflatten(1, (real, group)).transpose(0, 1).flatten(1, 2)
        return output if rows == real else pad(output, (0, 0, 0, 0, 0, rows - real))


class _Block:
    """A tile as tensors."""

    def __init__(self, tile: Tile, device: torch.device) -> None:
        self.queries = len(tile.query_positions)
        self._tile, self._device = tile, device
        self._slots = _index(tile.key_slots, device)
        self._biases: dict[tuple[int | None, int], Tensor | None] = {}

    def attend(self, q: Tensor, pool: Tensor, scores: Scores) -> Attended:
        slots = self._slots
        cached = pool[slots] if isinstance(slots, slice) else pool.index_select(0, slots)
        k, v = cached.transpose(0, 1)[None].tensor_split([q.shape[-1]], dim=-1)
        bias = self._bias(scores.window, q.shape[2] // self.queries, q.dtype)
        if q.is_cpu and not scores.cap and k.shape == v.shape:
            # The public function runs this one too, but drops the denominators.
            fused = torch._scaled_dot_product_flash_attention_for_cpu
            return fused(q, k, v, attn_mask=bias, scale=scores.scale)
        parts = q.split(_MOST_SCORED, dim=2)
        biases = repeat(None) if bias is None else bias.split(_MOST_SCORED)
        return _joined(
            [_by_scores(*each, k, v, scores) for each in zip(parts, biases, strict=False)]
        )

    def _bias(self, window: int | None, group: int, dtype: torch.dtype) -> Tensor | None:
        """Make the additive mask [queries * group, keys], shared by all layers alike."""
        if (window, group) not in self._biases:
            tile, bias = self._tile, None
            hidden = ~tile.visible
            if window:
                hidden |= tile.key_positions <= tile.query_positions[:, None] - window
            if hidden.any():
                # Finite, as a window can hide the whole prefix from a query.
                mask = torch.as_tensor(hidden.repeat(group, axis=0), device=self._device)
                bias = mask.to(dtype) * torch.finfo(dtype).min
            self._biases[window, group] = bias
        return self._biases[window, group]


def _index(slots: Indices, device: torch.device) -> slice | Tensor:
    """Index the pool. Slots in a row, as a prompt's often are, are read without a copy."""
    if (np.diff(slots) == 1).all():
        return slice(slots[0], slots[-1] + 1)
    return torch.as_tensor(slots, device=device)


def _by_scores(q: Tensor, bias: Tensor | None, k: Tensor, v: Tensor, scores: Scores) -> Attended:
    logits = q.float() @ k.float().mT * scores.scale
    if scores.cap:
        logits = torch.tanh(logits / scores.cap) * scores.cap
    if bias is not None:
        logits += bias
    return logits.softmax(-1).to(v.dtype) @ v, logits.logsumexp(-1)


def _joined(parts: Sequence[Attended]) -> Attended:
    if len(parts) == 1:
        return parts[0]
    outputs, log_sum_exps = zip(*parts, strict=True)
    return torch.cat(outputs, dim=2), torch.cat(log_sum_exps, dim=2)
