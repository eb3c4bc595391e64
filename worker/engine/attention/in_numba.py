"""Attention on a CPU, through its kernel."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cobeam.worker.engine.attention import Scores
from cobeam.worker.engine.attention.segments import Segments

_NO_WINDOW = 1 << 24


@dataclass(frozen=True)
class NumbaAttention:
    positions: NDArray[np.int64]
    segments: Segments

    def __call__(self, query: Tensor, pool: Tensor, scores: Scores) -> Tensor:
        # On a GPU, the engine needs no more than torch and transformers.
        from cobeam.worker.engine.kernels.cpu_attention import attend_segments
        from cobeam.worker.engine.kernels.simd import launch

        rows, heads, dim = query.shape
        sinks = np.full(heads, -np.inf, np.float32)
        if scores.sinks is not None:
            sinks[:] = scores.sinks.detach().float().numpy()
        output = np.zeros((rows, heads, pool.shape[2] - dim), np.float32)
        launch(
            attend_segments,
            np.multiply(query.float().numpy(), scores.scale, order="C", dtype=np.float32),
            (pool.view(torch.int16) if pool.dtype == torch.bfloat16 else pool).numpy(),
            *(self.positions, *self.segments, sinks),
            *(float(scores.cap or 0), scores.window or _NO_WINDOW, output),
        )
        return torch.from_numpy(output).to(query.dtype)
