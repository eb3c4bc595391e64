"""Cuts a pass's attention into splits: a few rows of queries, and a stretch of their path.

The kernel runs every split at once. No split needs a mask, as positions tell what a query sees.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.attention.span import Span, shared_prefix_length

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
