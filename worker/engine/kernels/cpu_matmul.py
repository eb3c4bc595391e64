"""A float32 matrix product that fetches the next weights while it multiplies these.

The libraries' products first wait for memory and then compute, which in a thin pass take as long
as each other. Here a row's result is also the same in any batch, to the last bit.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from cobeam.worker.engine.kernels.simd import LINE, full, launch, load, prefetch, store

# The sums of six rows by a panel's columns fill most of the registers.
_ROWS = 6
_PANEL = 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 16

Floats = NDArray[np.float32]


def in_panels(weight: Tensor, width: int = _PANEL) -> Tensor:
    """Lay [outputs, inputs] out as [panels, inputs, width], padded with zeros."""
    whole = pad(weight, (0, 0, 0, -len(weight) % width)) if len(weight) % width else weight
    return whole.unflatten(0, (-1, width)).mT.contiguous()


def multiply(rows: Tensor, panels: Tensor, outputs: int) -> Tensor:
    """Multiply [..., inputs] by a weight in panels, of float32 or int8."""
    count, depth, width = panels.shape
    flat = np.ascontiguousarray(rows.numpy()).reshape(rows.shape[:-1].numel(), depth)
    product = rows.new_empty(*rows.shape[:-1], count * width)
    launch(_kernel(width), flat, panels.numpy(), product.numpy().reshape(-1))
    return product if count * width == outputs else product[..., :outputs].contiguous()


@cache
def _kernel(width: int) -> Callable[..., None]:
    def kernel(rows: Floats, panels: NDArray[Any], product: Floats) -> None:
        (count, depth), columns = rows.shape, len(panels) * width
        blocks = -(-count // _ROWS)
        stride = -(-width // max(1, blocks))  # The blocks share the fetching of the next panel.
        for panel in numba.prange(len(panels)):
            column = np.intp(panel) * width
            for block in range(blocks):
                a, b, c, d, e, f = _block_rows(block, count)
                ahead = (column + width + block * stride) * depth
                sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = full(0, width)
                for k in range(depth):
                    for line in range(0, width, LINE):
                        prefetch(panels, ahead + k * stride + line)
                    weights = load(panels, column * depth + k * width, width)
                    sum_a += weights * rows[a, k]
                    sum_b += weights * rows[b, k]
                    sum_c += weights * rows[c, k]
                    sum_d += weights * rows[d, k]
                    sum_e += weights * rows[e, k]
                    sum_f += weights * rows[f, k]
                store(product, a * columns + column, sum_a)
                store(product, b * columns + column, sum_b)
                store(product, c * columns + column, sum_c)
                store(product, d * columns + column, sum_d)
                store(product, e * columns + column, sum_e)
                store(product, f * columns + column, sum_f)

    return numba.njit(kernel, parallel=True, nogil=True, cache=True)


@numba.njit(forceinline=True)
def _block_rows(block: int, count: int) -> tuple[int, ...]:
    """Give a block's rows. The last block repeats the last row."""
    a, last = block * _ROWS, count - 1
    return (
        a,
        min(a + 1, last),
        min(a + 2, last),
        min(a + 3, last),
        min(a + 4, last),
        min(a + 5, last),
    )
