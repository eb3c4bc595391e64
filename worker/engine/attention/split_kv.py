"""Cuts a pass's attention into strips: a few rows of queries, and a stretch of their path.

The kernel runs every strip at once. No strip needs a mask, as positions tell what a query sees.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.attention.span import Span, trunk_length

_ROWS_THAT_FILL_A_GPU = 128


class Strip(NamedTuple):
    first_row: int
    rows: int
    offset: int  # The key at position p has the slot `key_slots[offset + p]`.
    first_position: int
    end_position: int
    part: int  # No two strips of a row have the same one.


class Strips(NamedTuple):
    table: NDArray[np.int32]  # [2 * rows * stretches, 6]; those left over are empty.
    key_slots: NDArray[np.int32]


def stretches_for(rows: int) -> int:
    """How often a path is cut, so that a few long traces still keep a GPU busy."""
    return max(1, _ROWS_THAT_FILL_A_GPU // rows)


def cut_into_strips(spans: Sequence[Span], rows: int, strip_rows: int) -> Strips:
    """The table's shape depends on `rows` alone, which counts padding."""
    stretches, trunk = stretches_for(rows), trunk_length(spans)

    def cut(queries: range, offset: int, keys: range, first_part: int) -> Iterator[Strip]:
        length = max(1, -(-len(keys) // stretches))
        for row in queries[::strip_rows]:
            count = min(strip_rows, queries.stop - row)
            for part, first in enumerate(keys[::length], first_part):
                yield Strip(row, count, offset, first, min(first + length, keys.stop), part)

    strips: list[Strip] = []
    key_slots = [spans[0].slots[:trunk] if spans else np.empty(0, np.int64)]
    row = offset = 0
    for span in spans:
        queries = range(row, row + len(span.positions))
        strips += cut(queries, offset, range(trunk, len(span.slots)), first_part=0)
        key_slots.append(span.slots[trunk:])
        row, offset = queries.stop, offset + len(key_slots[-1])
    strips += cut(range(row), 0, range(trunk), first_part=stretches)

    table = np.zeros((2 * rows * stretches, len(Strip._fields)), np.int32)
    table[: len(strips)] = np.reshape(strips, (-1, table.shape[1]))
    return Strips(table, np.concatenate(key_slots, dtype=np.int32))
