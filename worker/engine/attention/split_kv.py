"""Attention on a GPU, split over the keys: the same few launches a layer, whatever the batch.

A split is a few rows of queries and a stretch of their path. The kernel runs every split at once.
None needs a mask, as positions tell what a query sees.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.batch import Span, shared_prefix_length

_ROWS_THAT_FILL_A_GPU = 128


class Split(NamedTuple):
    first_row: int
    rows: int
    offset: int  # The key at position p has the slot `key_slots[offset + p]`.
    first_position: int
    end_position: int
    part: int  # No two splits of a row have the same one.


class SplitTable(NamedTuple):
    table: NDArray[np.int32]  # [2 * rows * per_path, 6]; those left over are empty.
    key_slots: NDArray[np.int32]


def splits_per_path(rows: int) -> int:
    """Say how often a path is cut, so that a few long traces still keep a GPU busy."""
    return max(1, _ROWS_THAT_FILL_A_GPU // rows)


def split_kv(spans: Sequence[Span], rows: int, split_rows: int) -> SplitTable:
    """Tabulate a pass's splits. The shape depends on `rows` alone, which counts padding."""
    per_path, prefix = splits_per_path(rows), shared_prefix_length(spans)

    def cut(queries: range, offset: int, keys: range, first_part: int) -> Iterator[Split]:
        length = max(1, -(-len(keys) // per_path))
        for row in queries[::split_rows]:
            count = min(split_rows, queries.stop - row)
            for part, first in enumerate(keys[::length], first_part):
                yield Split(row, count, offset, first, min(first + length, keys.stop), part)

    splits: list[Split] = []
    key_slots = [spans[0].slots[:prefix] if spans else np.empty(0, np.int64)]
    row = offset = 0
    for span in spans:
        queries = range(row, row + len(span.positions))
        splits += cut(queries, offset, range(prefix, len(span.slots)), first_part=0)
        key_slots.append(span.slots[prefix:])
        row, offset = queries.stop, offset + len(key_slots[-1])
    splits += cut(range(row), 0, range(prefix), first_part=per_path)

    table = np.zeros((2 * rows * per_path, len(Split._fields)), np.int32)
    table[: len(splits)] = np.reshape(splits, (-1, table.shape[1]))
    return SplitTable(table, np.concatenate(key_slots, dtype=np.int32))


QUERY_BLOCK = 32  # The rows of a split, times the query heads that share a key head.


@dataclass(frozen=True)
class KernelAttention:
    """Attends for one pass on one device. The host never reads these, so a graph can hold them."""

    positions: Tensor
    splits: Tensor
    key_slots: Tensor

    def __call__(self, query: Tensor, pool: Tensor, scores: Scores) -> Tensor:
        # Only a GPU's torch comes with Triton.
        from cobeam.worker.engine.attention.kernel import NOTHING, attend_splits

        (rows, heads, dim), kv_heads = query.shape, pool.shape[1]
        value_dim = pool.shape[2] - dim
        if heads // kv_heads > QUERY_BLOCK:
            raise NotImplementedError("the attention kernel does not take heads of this shape")
        parts = 2 * splits_per_path(rows)
        outputs = query.new_zeros(rows, heads, parts, value_dim, dtype=torch.float32)
        log_sum_exps = query.new_full((rows, heads, parts), NOTHING.value, dtype=torch.float32)
        with torch.cuda.device_of(query):
            attend_splits[len(self.splits), kv_heads](
                *(query.contiguous(), pool, self.positions, self.splits, self.key_slots),
                *(outputs, log_sum_exps, parts, scores.scale, scores.cap or 0, scores.window or 0),
                **kernel_shape(heads, kv_heads, dim, value_dim, query.itemsize),
                num_stages=2,
            )
        if scores.sinks is not None:
            log_sum_exps = torch.cat([log_sum_exps, scores.sinks.expand(rows, -1)[..., None]], -1)
        return outputs.mul_(log_sum_exps.softmax(-1)[..., :parts, None]).sum(2).to(query.dtype)


def kernel_shape(
    heads: int, kv_heads: int, dim: int, value_dim: int, itemsize: int
) -> dict[str, int]:
    """Choose blocks of keys small enough for the shared memory of any card since Ampere."""
    dim_block, value_block = (max(16, 1 << (n - 1).bit_length()) for n in (dim, value_dim))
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
