"""Attention in plain torch, where no kernel runs. Segments of like size are padded and batched."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.segments import LEVELS, Segment, Segments

_MOST_KEYS = 1 << 14  # That are copied out of the pool at a time, unless one segment has more.
_MOST_ROWS = 64  # Of a segment at a time, as their scores are held in memory.
_NOTHING = -1e30  # Finite, as a window can hide a whole segment from a row.


class _Stack(NamedTuple):
    """Segments as tensors. A short one repeats its last row and its last slot."""

    rows: Tensor  # [segments, rows]
    parts: Tensor  # [segments, 1]
    slots: Tensor  # [segments, keys]
    distances: Tensor  # [segments, rows, keys]: from key to row; negative for one of padding


class TorchAttention:
    """Attends for one pass, on one device."""

    def __init__(
        self, positions: NDArray[np.int64], segments: Segments, device: torch.device
    ) -> None:
        self._stacks = []
        for table in _batches(segments.table):
            first_row, size, offset, first, end, part = table.T[..., None]
            rows = first_row + np.minimum(np.arange(size.max()), size - 1)
            keys = first + np.arange((end - first).max())
            slots = segments.key_slots[offset + np.minimum(keys, end - 1)]
            seen = np.where(keys < end, keys, np.iinfo(np.int32).max)
            arrays = rows, part, slots, positions[rows][..., None] - seen[:, None]
            self._stacks.append(_Stack(*(torch.as_tensor(a, device=device) for a in arrays)))

    def __call__(self, query: Tensor, pool: Tensor, scores: Scores) -> Tensor:
        (rows, heads, dim), kv_heads = query.shape, pool.shape[1]
        grouped = query.float().unflatten(1, (kv_heads, -1)) * scores.scale
        outputs: Tensor = grouped.new_zeros(rows, LEVELS + 1, heads, pool.shape[2] - dim)
        log_sum_exps = grouped.new_full((rows, LEVELS + 1, heads), _NOTHING)
        if scores.sinks is not None:
            log_sum_exps[:, LEVELS] = scores.sinks
        for own, parts, slots, distances in self._stacks:
            keys, values = pool[slots].float().tensor_split([dim], dim=-1)
            logits = torch.einsum("srhgd,skhd->srhgk", grouped[own], keys)
            if scores.cap:
                logits = torch.tanh(logits / scores.cap) * scores.cap
            hidden = (distances < 0) | (distances >= (scores.window or torch.inf))
            logits.masked_fill_(hidden[:, :, None, None], _NOTHING)
            output = torch.einsum("srhgk,skhd->srhgd", logits.softmax(-1), values)
            outputs[own, parts] = output.flatten(2, 3)
            log_sum_exps[own, parts] = logits.logsumexp(-1).flatten(2, 3)
        return outputs.mul_(log_sum_exps.softmax(1)[..., None]).sum(1).to(query.dtype)


def _batches(table: NDArray[np.int32]) -> Iterator[NDArray[np.int64]]:
    """Group the segments whose rows and keys are within a factor of two."""
    alike = defaultdict(list)
    for segment in map(Segment._make, table.tolist()):
        keys, end_row = segment.end_position - segment.first_position, sum(segment[:2])
        for row in range(segment.first_row, end_row, _MOST_ROWS) if keys else ():
            rows = min(_MOST_ROWS, end_row - row)
            alike[rows.bit_length(), keys.bit_length()].append((row, rows, *segment[2:]))
    for (_, key_bits), some in alike.items():
        size = max(1, _MOST_KEYS >> key_bits)
        for first in range(0, len(some), size):
            yield np.array(some[first : first + size])
