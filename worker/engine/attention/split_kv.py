"""Attention on a GPU, split over the keys: the same few launches a layer, whatever the batch.

A split is a few rows of a segment and a stretch of its keys. The kernel runs every split at once.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.segments import LEVELS

QUERY_BLOCK = 32  # The rows of a split, times the query heads that share a key head.
_ROWS_THAT_FILL_A_GPU = 128


def splits_per_path(rows: int) -> int:
    """Say how often a segment's keys are cut, so that a few long traces still keep a GPU busy."""
    return max(1, _ROWS_THAT_FILL_A_GPU // rows)


def split_kv(
    segments: NDArray[np.int32], rows: int, split_rows: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Cut segments into splits, and count each row's parts.

    The shapes depend on `rows` alone, which counts padding. The splits left over have no rows.
    """
    pieces = splits_per_path(rows)
    counts = -(-segments[:, 1] // split_rows) * pieces
    first_row, size, offset, first, end, level = segments.repeat(counts, axis=0).T
    run, piece = np.divmod(np.arange(len(size)) - (counts.cumsum() - counts).repeat(counts), pieces)
    length = -(-(end - first) // pieces)
    table = np.zeros((LEVELS * rows * pieces, segments.shape[1]), np.int32)
    table[: len(size)].T[:] = (
        first_row + run * split_rows,
        np.minimum(split_rows, size - run * split_rows),
        offset,
        first + piece * length,
        np.minimum(end, first + (piece + 1) * length),
        level * pieces + piece,
    )
    opened = np.bincount(segments[:, 0], minlength=rows + 1)
    closed = np.bincount(segments[:, 0] + segments[:, 1], minlength=rows + 1)
    return table, pieces * (opened - closed).cumsum(dtype=np.int32)[:rows]


@dataclass(frozen=True)
class KernelAttention:
    """Attends for one pass on one device. The host never reads these, so a graph can hold them."""

    positions: Tensor
    splits: Tensor
    part_counts: Tensor
    key_slots: Tensor

    def __call__(self, query: Tensor, pool: Tensor, scores: Scores) -> Tensor:
        # Only a GPU's torch comes with Triton.
        from cobeam.worker.engine.kernels.gpu_attention import attend_splits, merge_parts

        (rows, heads, dim), kv_heads = query.shape, pool.shape[1]
        value_dim = pool.shape[2] - dim
        if heads // kv_heads > QUERY_BLOCK:
            raise NotImplementedError("the attention kernel does not take heads of this shape")
        parts = LEVELS * splits_per_path(rows)
        outputs = query.new_empty(rows, heads, parts, value_dim, dtype=torch.float32)
        log_sum_exps = query.new_empty(rows, heads, parts, dtype=torch.float32)
        merged, has_sinks = query.new_empty(rows, heads, value_dim), scores.sinks is not None
        with torch.cuda.device_of(query):
            attend_splits[len(self.splits), kv_heads](
                *(query.contiguous(), pool, self.positions, self.splits, self.key_slots),
                *(outputs, log_sum_exps, parts, scores.scale, scores.cap or 0, scores.window or 0),
                **kernel_shape(heads, kv_heads, dim, value_dim, query.itemsize),
                num_stages=2,
            )
            merge_parts[rows, heads](
                *(outputs, log_sum_exps, self.part_counts, scores.sinks if has_sinks else merged),
                *(merged, has_sinks, heads, parts, value_dim, _block(parts, 1), _block(value_dim)),
                num_warps=1,
            )
        return merged


def kernel_shape(
    heads: int, kv_heads: int, dim: int, value_dim: int, itemsize: int
) -> dict[str, int]:
    """Choose blocks of keys small enough for the shared memory of any card since Ampere."""
    dim_block, value_block = _block(dim), _block(value_dim)
    return {
        "kv_heads": kv_heads,
        "group": heads // kv_heads,
        "dim": dim,
        "value_dim": value_dim,
        "query_block": QUERY_BLOCK,
        "key_block": max(16, min(64, 16384 // (max(dim_block, value_block) * itemsize))),
        "dim_block": dim_block,
        "value_block": value_block,
    }


def _block(size: int, least: int = 16) -> int:
    """Round up to a power of two."""
    return max(least, 1 << (size - 1).bit_length())
