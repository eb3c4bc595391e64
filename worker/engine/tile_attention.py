"""Attention in plain torch, a tile at a time. It serves a CPU, and a GPU without the kernel."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.span import Span, trunk_length
from cobeam.worker.engine.tiles import Tile, split_into_tiles, trunk_tile


class TileAttention:
    """For one pass, on one device."""

    def __init__(self, spans: Sequence[Span], device: torch.device) -> None:
        trunk = trunk_length(spans)
        self._trunk = _Block(trunk_tile(spans, trunk), device) if trunk else None
        self._blocks = [_Block(tile, device) for tile in split_into_tiles(spans, trunk)]

    def __call__(self, query: Tensor, pool: Tensor, scores: Scores) -> Tensor:
        (rows, heads, _), kv_heads = query.shape, pool.shape[1]
        group = heads // kv_heads
        sizes = [block.queries * group for block in self._blocks]
        real = sum(sizes) // group

        # Heads that share a key head become extra queries, so keys and values are not repeated.
        q = query[:real].unflatten(1, (kv_heads, group)).transpose(0, 1).flatten(1, 2)[None]
        parts = zip(self._blocks, q.split(sizes, dim=2), strict=True)
        outputs, masses = zip(*(b.attend(part, pool, scores) for b, part in parts), strict=True)
        output = torch.cat(outputs, dim=2)
        if self._trunk:
            shared, mass = self._trunk.attend(q, pool, scores)
            share = (mass - torch.cat(masses, dim=2)).sigmoid()[..., None]
            output = output.float().lerp_(shared.float(), share).to(query.dtype)
        output = output[0].unflatten(1, (real, group)).transpose(0, 1).flatten(1, 2)
        return pad(output, (0, 0, 0, 0, 0, rows - real))


class _Block:
    """A tile as tensors."""

    def __init__(self, tile: Tile, device: torch.device) -> None:
        self.queries = len(tile.query_positions)
        self._tile = tile
        self._slots = torch.as_tensor(tile.key_slots, device=device)
        self._biases: dict[tuple[int | None, int], Tensor | None] = {}

    def attend(self, q: Tensor, pool: Tensor, scores: Scores) -> tuple[Tensor, Tensor]:
        """The output, and the log of each query's softmax denominator over these keys."""
        cached = pool.index_select(0, self._slots).transpose(0, 1)[None]
        k, v = cached.tensor_split([q.shape[-1]], dim=-1)
        bias = self._bias(scores.window, q.shape[2] // self.queries, q.dtype)
        if q.is_cpu and not scores.cap and k.shape == v.shape:
            # The public function runs this one too, but drops the denominators.
            fused = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
            output, mass = fused(q, k, v, attn_mask=bias, scale=scores.scale)
            return output, mass
        logits = (q @ k.mT).float() * scores.scale
        if scores.cap:
            logits = torch.tanh(logits / scores.cap) * scores.cap
        if bias is not None:
            logits += bias
        return logits.softmax(-1).to(v.dtype) @ v, logits.logsumexp(-1)

    def _bias(self, window: int | None, group: int, dtype: torch.dtype) -> Tensor | None:
        """The additive mask [queries * group, keys], shared by all layers alike."""
        if (window, group) not in self._biases:
            tile, bias = self._tile, None
            hidden = ~tile.visible
            if window:
                hidden |= tile.key_positions <= tile.query_positions[:, None] - window
            if hidden.any():
                # Finite, as a window can hide the whole trunk from a query.
                mask = torch.as_tensor(hidden.repeat(group, axis=0), device=self._slots.device)
                bias = mask.to(dtype) * torch.finfo(dtype).min
            self._biases[window, group] = bias
        return self._biases[window, group]
