"""Attention on a GPU: the same few launches for each layer, whatever is in the batch."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.split_kv import splits_per_path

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
        if pool.shape[2] != 2 * dim or heads // kv_heads > QUERY_BLOCK:
            raise NotImplementedError("the attention kernel does not take heads of this shape")
        parts = 2 * splits_per_path(rows)
        outputs = query.new_zeros(rows, heads, parts, dim, dtype=torch.float32)
        log_sum_exps = query.new_full((rows, heads, parts), NOTHING.value, dtype=torch.float32)
        with torch.cuda.device_of(query):
            attend_splits[len(self.splits), kv_heads](
                *(query.contiguous(), pool, self.positions, self.splits, self.key_slots),
                *(outputs, log_sum_exps, parts, scores.scale, scores.cap or 0, scores.window or 0),
                **kernel_shape(heads, kv_heads, dim, query.itemsize),
                num_stages=2,
            )
        return outputs.mul_(log_sum_exps.softmax(-1)[..., None]).sum(2).to(query.dtype)


def kernel_shape(heads: int, kv_heads: int, dim: int, itemsize: int) -> dict[str, int]:
    """Choose blocks of keys small enough for the shared memory of any card since Ampere."""
    dim_block = max(16, 1 << (dim - 1).bit_length())
    return {
        "kv_heads": kv_heads,
        "group": heads // kv_heads,
        "dim": dim,
        "query_block": QUERY_BLOCK,
        "key_block": max(16, min(64, 16384 // (dim_block * itemsize))),
        "dim_block": dim_block,
    }
