"""The Numba kernel that attends over segments. It reads keys and values where they lie.

A task is one key head and a run of rows. Its lanes are those rows' query heads. Each block of a
segment's keys is fetched once, and all the segment's lanes attend to it while it is in the cache.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.kernels.simd import (
    LINE,
    exp,
    full,
    load,
    prefetch,
    store,
    sum_each,
    swap_halves,
)

_TASK_LANES = 128
_BLOCK = 32  # Keys
_HIDDEN = 1e30  # Taken from a score for each position that its key is out of sight.
_NO_PEAK = -1e29

Floats = NDArray[np.float32]
Integers = NDArray[np.integer]


class _Task(NamedTuple):
    """Widths are padded to whole lines. A vector of scores holds four lanes by two keys."""

    queries: Floats  # [lanes, dim]
    positions: Floats  # [lanes]
    peaks: Floats  # [lanes]: the largest score so far
    totals: Floats  # [lanes]: the sum of e ** (score - peak)
    outputs: Floats  # [lanes, value_dim]: the values, summed by those weights
    keys: Floats  # [block, dim]
    values: Floats  # [block, value_dim]
    scores: Floats  # [block, 4]
    small: Floats  # [3, 8]: the four lanes' peaks, totals, and distances or decays


@numba.njit(parallel=True, nogil=True, cache=True)
def attend_segments(
    query: Floats,  # [rows, heads, dim], scaled
    pool: NDArray[Any],  # [slots, kv_heads, dim + value_dim]
    positions: Integers,  # [rows], less those of padding
    segments: Integers,  # [segments, 6]
    key_slots: Integers,
    sinks: Floats,  # [heads]
    cap: float,  # 0 for none
    window: int,
    output: Floats,  # [rows, heads, value_dim]
) -> None:
    kv_heads, rows = pool.shape[1], len(positions)
    runs = -(-rows * (query.shape[1] // kv_heads) // _TASK_LANES)
    for number in numba.prange(kv_heads * runs):
        kv_head, run = divmod(np.intp(number), runs)
        first_row, end_row = run * rows // runs, (run + 1) * rows // runs
        arrays = query, pool, positions, segments, key_slots, sinks, output
        _run_task(kv_head, first_row, end_row, cap, window, *arrays)


@numba.njit(error_model="numpy")
def _run_task(
    kv_head: int,
    first_row: int,
    end_row: int,
    cap: float,
    window: int,
    query: Floats,
    pool: NDArray[Any],
    positions: Integers,
    segments: Integers,
    key_slots: Integers,
    sinks: Floats,
    output: Floats,
) -> None:
    group, dim, value_dim = query.shape[1] // pool.shape[1], query.shape[2], output.shape[2]
    lanes = (end_row - first_row) * group
    task = _new_task(lanes, dim + -dim % LINE, value_dim + -value_dim % LINE)
    for lane in range(lanes):
        row, head = first_row + lane // group, kv_head * group + lane % group
        _copy(query, (row * query.shape[1] + head) * dim, task.queries, lane, dim)
        task.positions[lane] = positions[row]
        task.peaks[lane], task.totals[lane] = max(sinks[head], _NO_PEAK), sinks[head] > _NO_PEAK

    for n in range(len(segments)):  # Its columns are a `Segment`'s.
        low, high = max(segments[n, 0], first_row), min(segments[n, 0] + segments[n, 1], end_row)
        if low >= high:
            continue
        first = max(segments[n, 3], positions[low:high].min() - window + 1)
        end = min(segments[n, 4], positions[low:high].max() + 1)
        for start in range(first, end, _BLOCK):
            count, entry = min(_BLOCK, end - start), segments[n, 2] + start
            _fetch(task, pool, key_slots, entry, count, kv_head, dim)
            for lane in range((low - first_row) * group, (high - first_row) * group, 4):
                last = (high - first_row) * group - 1  # It is repeated to make up four.
                four = lane, min(lane + 1, last), min(lane + 2, last), min(lane + 3, last)
                _score(task, four, count)
                _weigh(task, four, start, count, cap, window)
                _add_values(task, four, count)

    for lane in range(lanes):
        row, head = first_row + lane // group, kv_head * group + lane % group
        share = np.float32(1) / task.totals[lane]
        for d in range(value_dim):
            output[row, head, d] = task.outputs[lane, d] * share


@numba.njit
def _new_task(lanes: int, dim: int, value_dim: int) -> _Task:
    state = np.zeros((3, lanes), np.float32)
    return _Task(
        np.zeros((lanes, dim), np.float32),
        state[0],
        state[1],
        state[2],
        np.zeros((lanes, value_dim), np.float32),
        np.zeros((_BLOCK, dim), np.float32),
        np.zeros((_BLOCK, value_dim), np.float32),
        np.zeros((_BLOCK, 4), np.float32),
        np.zeros((3, 8), np.float32),
    )


@numba.njit(forceinline=True)
def _copy(source: NDArray[Any], index: int, target: Floats, row: int, count: int) -> None:
    whole, start = count - count % LINE, row * target.shape[1]
    for d in range(0, whole, LINE):
        store(target, start + d, load(source, index + d, LINE))
    for d in range(whole, count):
        store(target, start + d, load(source, index + d, 1))


@numba.njit(forceinline=True)
def _fetch(
    task: _Task, pool: NDArray[Any], slots: Integers, entry: int, count: int, head: int, dim: int
) -> None:
    """Copy a block into one piece of float32, and ask for the next. In the pool, it is spread."""
    kv_heads, width = pool.shape[1:]
    for key in range(count):
        ahead = (slots[min(entry + key + _BLOCK, len(slots) - 1)] * kv_heads + head) * width
        for line in range(0, width, LINE):
            prefetch(pool, ahead + line)
        index = (slots[entry + key] * kv_heads + head) * width
        _copy(pool, index, task.keys, key, dim)
        _copy(pool, index + dim, task.values, key, width - dim)


@numba.njit(forceinline=True)
def _score(task: _Task, four: tuple[int, ...], count: int) -> None:
    queries, keys, dim = task.queries, task.keys, task.keys.shape[1]
    for key in range(0, count, 2):
        other = min(key + 1, count - 1)
        a = b = c = d = e = f = g = h = full(0, 8)
        for i in range(0, dim, 8):
            one, two = load(keys, key * dim + i, 8), load(keys, other * dim + i, 8)
            q = load(queries, four[0] * dim + i, 8)
            a, e = a + q * one, e + q * two
            q = load(queries, four[1] * dim + i, 8)
            b, f = b + q * one, f + q * two
            q = load(queries, four[2] * dim + i, 8)
            c, g = c + q * one, g + q * two
            q = load(queries, four[3] * dim + i, 8)
            d, h = d + q * one, h + q * two
        store(task.scores, 4 * key, sum_each((a, b, c, d, e, f, g, h)))


@numba.njit(forceinline=True)
def _weigh(
    task: _Task, four: tuple[int, ...], start: int, count: int, cap: float, window: int
) -> None:
    """Turn scores into weights under each lane's new peak. Leave the old sums' decay in `small`."""
    scores, small = task.scores, task.small
    for n in range(8):
        small[0, n], small[1, n] = task.peaks[four[n % 4]], task.totals[four[n % 4]]
        small[2, n] = task.positions[four[n % 4]] - (start + n // 4)
    old_peak = peak = load(small, 0, 8)
    distance = load(small, 16, 8)
    for key in range(0, count, 2):
        score = load(scores, 4 * key, 8)
        if cap:  # cap * tanh(score / cap)
            score = cap - 2 * cap / (1 + exp(0 - max(-80, score * (-2 / cap))))
        hidden = max(max(key - distance, distance - (key + window - 1)), 0)
        store(scores, 4 * key, score - hidden * _HIDDEN)
    if count % 2:
        store(scores, 4 * count, full(-_HIDDEN, 4))
    for key in range(0, count, 2):
        peak = max(load(scores, 4 * key, 8), peak)
    peak, total = max(peak, swap_halves(peak)), full(0, 8)
    for key in range(0, count, 2):
        weight = exp(load(scores, 4 * key, 8) - peak)
        store(scores, 4 * key, weight)
        total += weight
    decay = exp(old_peak - peak)
    store(small, 0, peak)
    store(small, 8, load(small, 8, 8) * decay + total + swap_halves(total))
    store(small, 16, decay)
    for n in range(4):
        task.peaks[four[n]], task.totals[four[n]] = small[0, n], small[1, n]


@numba.njit(forceinline=True)
def _add_values(task: _Task, four: tuple[int, ...], count: int) -> None:
    outputs, weights, small, dim = task.outputs, task.scores, task.small, task.values.shape[1]
    for i in range(0, dim, LINE):
        a = load(outputs, four[0] * dim + i, LINE) * small[2, 0]
        b = load(outputs, four[1] * dim + i, LINE) * small[2, 1]
        c = load(outputs, four[2] * dim + i, LINE) * small[2, 2]
        d = load(outputs, four[3] * dim + i, LINE) * small[2, 3]
        for key in range(count):
            value = load(task.values, key * dim + i, LINE)
            a += value * weights[key, 0]
            b += value * weights[key, 1]
            c += value * weights[key, 2]
            d += value * weights[key, 3]
        store(outputs, four[0] * dim + i, a)
        store(outputs, four[1] * dim + i, b)
        store(outputs, four[2] * dim + i, c)
        store(outputs, four[3] * dim + i, d)
