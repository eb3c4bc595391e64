"""Convolutions and linear recurrences over the rows of a pass, which form trees and not a line."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import threshold

from cobeam.worker.engine.batch import Chunk

_CPU_BLOCK_ROWS = 4  # So that the states of a block stay in the processor's cache.
_GPU_BLOCK_ROWS = 256
_LEAST_LOG_DECAY = -50.0  # Less counts as nothing, since denormal numbers slow a CPU down.


class StatePool:
    """Holds a tensor for each convolution and recurrence, allocated whole at its first use."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._layers: dict[tuple[torch.device, int], Tensor] = {}

    @property
    def bytes_per_state(self) -> int:
        return sum(tensor[0].nbytes for tensor in self._layers.values())

    def layer(self, number: int, like: Tensor, *shape: int) -> Tensor:
        if (like.device, number) not in self._layers:
            self._layers[like.device, number] = like.new_empty(self._capacity, *shape)
        return self._layers[like.device, number]

    def free(self) -> None:
        self._layers.clear()


class TreeScan:
    """Serves one pass on one device. It tells layers apart by the order of their calls."""

    def __init__(self, pool: StatePool, chunks: Sequence[Chunk], device: torch.device) -> None:
        self._pool, self._chunks, self._calls = pool, chunks, count()
        self._slots = _Slots(chunks, device)
        self._saved_rows = [chunk.rows[index] for chunk in chunks for index in chunk.saves]
        self._taps: dict[int, Tensor] = {}
        by_size = defaultdict(list)
        for chunk in chunks:
            by_size[len(chunk.rows)].append(chunk)
        most = _CPU_BLOCK_ROWS if device.type == "cpu" else _GPU_BLOCK_ROWS
        self._blocks = [
            _Block(alike[first : first + step], device)
            for size, alike in by_size.items()
            for step in [max(1, most // size)]
            for first in range(0, len(alike), step)
        ]

    def convolve(self, inputs: Tensor, weight: Tensor) -> Tensor:
        """Convolve [rows, channels] along each path with [channels, width], in float32."""
        (rows, channels), width = inputs.shape, weight.shape[1]
        tails = self._pool.layer(next(self._calls), inputs, width - 1, channels)
        known = torch.cat([inputs, self._slots.read(tails).flatten(0, 1)])
        if width not in self._taps:
            self._taps[width] = torch.as_tensor(
                _taps(self._chunks, rows, width), device=known.device
            )
        taps = self._taps[width]
        self._slots.write(tails, known[taps[1:, self._saved_rows].T])
        output = inputs.new_zeros(rows, channels, dtype=torch.float32)
        for tap, factors in zip(taps, weight.T.contiguous(), strict=True):
            output.addcmul_(known.index_select(0, tap), factors)
        return output

    def scan(
        self, query: Tensor, key: Tensor, value: Tensor, log_decay: Tensor, beta: Tensor | None
    ) -> Tensor:
        """Run `S = decay * S + key ⊗ value` along each path, and give each `query @ S`.

        With `beta` this is the delta rule: a value is `beta * (value - key @ S)`, after the decay.
        All are float32 [rows, heads, ...]. Heads may share queries and keys.
        """
        heads = value.shape[1]
        query, key = (each.repeat_interleave(heads // key.shape[1], 1) for each in (query, key))
        states = self._pool.layer(next(self._calls), value, heads, key.shape[2], value.shape[2])
        output = torch.zeros_like(value)
        for block in self._blocks:
            output[block.rows] = block.scan(states, query, key, value, log_decay, beta)
        return output


class _Slots:
    """Where some chunks' states come from and go to."""

    def __init__(self, chunks: Sequence[Chunk], device: torch.device) -> None:
        self._fresh = [n for n, chunk in enumerate(chunks) if chunk.source is None]
        self._sources = _indices([chunk.source or 0 for chunk in chunks], device)
        self._targets = _indices([s for chunk in chunks for s in chunk.saves.values()], device)

    def read(self, layer: Tensor) -> Tensor:
        states = layer.index_select(0, self._sources)
        for number in self._fresh:
            states[number] = 0
        return states

    def write(self, layer: Tensor, states: Tensor) -> None:
        layer.index_copy_(0, self._targets, states)


class _Block:
    """Chunks of one size, which are scanned together."""

    def __init__(self, chunks: Sequence[Chunk], device: torch.device) -> None:
        self.rows = _indices([chunk.rows for chunk in chunks], device)
        self._slots = _Slots(chunks, device)
        owners = [n for n, chunk in enumerate(chunks) for _ in chunk.saves]
        self._owners = _indices(owners, device)
        self._saved = _indices([index for chunk in chunks for index in chunk.saves], device)
        self._saves_one_each = owners == list(range(len(chunks)))
        ancestors = np.tile(np.eye(len(chunks[0].rows)), (len(chunks), 1, 1))
        for matrix, chunk in zip(ancestors, chunks, strict=True):
            for index, parent in enumerate(chunk.parents):
                if parent >= 0:
                    matrix[index] += matrix[parent]
        # [chunks, row, ancestor]. In float32, the difference of two long sums would be coarse.
        self._ancestors = torch.as_tensor(ancestors, device=device)
        self._unrelated = self._ancestors[:, None] == 0

    def scan(
        self,
        states: Tensor,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        log_decay: Tensor,
        beta: Tensor | None,
    ) -> Tensor:
        """The chunked form of the recurrence, with a row's ancestors in place of all before it."""
        q, k, v, g = (each[self.rows].transpose(1, 2) for each in (query, key, value, log_decay))
        start = self._slots.read(states)  # [chunks, heads, key, value]
        total = g.double() @ self._ancestors.mT
        since_start = _exp(total.float())[..., None]
        gaps = (total[..., None] - total[..., None, :]).float()
        decay = _exp(gaps.masked_fill_(self._unrelated, -torch.inf))
        if beta is not None:
            b = beta[self.rows].transpose(1, 2)[..., None]
            v = b * (v - since_start * (k @ start))
            if self.rows.shape[1] > 1:
                system = k @ k.mT * decay * b
                v = torch.linalg.solve_triangular(system, v, upper=False, unitriangular=True)
        output = since_start * (q @ start) + (q @ k.mT * decay) @ v

        owners, saved = self._owners, self._saved
        if not self._saves_one_each:
            start, k, v = start[owners], k[owners], v[owners]
        start *= since_start[owners, :, saved, None]
        weighted = k * decay[owners, :, saved][..., None]
        start.flatten(0, 1).baddbmm_(weighted.mT.flatten(0, 1), v.flatten(0, 1))
        self._slots.write(states, start)
        return output.transpose(1, 2)


def _taps(chunks: Sequence[Chunk], rows: int, width: int) -> np.ndarray:
    """Tabulate [width, rows]: each row's inputs, oldest first, in the rows and then the tails."""
    tail = width - 1
    previous = np.arange(rows + len(chunks) * tail) - 1
    previous[:rows] += 1  # A row of padding follows itself.
    for number, chunk in enumerate(chunks, 1):
        previous[chunk.rows] = np.array([*chunk.rows, rows + number * tail - 1])[chunk.parents]
    taps = [np.arange(rows)]
    for _ in range(tail):
        taps.insert(0, previous[taps[0]])
    return np.stack(taps)


def _exp(log_decay: Tensor) -> Tensor:
    return threshold(log_decay, _LEAST_LOG_DECAY, -torch.inf, inplace=True).exp_()


def _indices(values: object, device: torch.device) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int64, device=device)
