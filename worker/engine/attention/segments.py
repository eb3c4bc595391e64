"""Finds what the paths of a pass share, so that each shared level is attended to once.

Levels are, for instance, the few-shot prefix, the question and the beam. A segment needs no mask:
its keys are on the path of all its rows, and positions tell which of them a row sees.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.batch import Span

LEVELS = 4  # The last is a span's own.
_LEAST_SHARED = 8  # Fewer keys are not worth a level.


class Segment(NamedTuple):
    """Consecutive rows, and a stretch of the path that they share."""

    first_row: int
    rows: int
    offset: int  # The key at position p has the slot `key_slots[offset + p]`.
    first_position: int
    end_position: int
    part: int  # A row's segments count up from 0.


class Segments(NamedTuple):
    table: NDArray[np.int32]  # [segments, 6]
    key_slots: NDArray[np.int32]


def find_segments(spans: Sequence[Span]) -> Segments:
    """Cover each row's path once. Only neighbours are compared, as a problem's come together."""
    first_rows = [0, *accumulate(span.rows for span in spans)]
    shared = [_shared_length(*pair) for pair in pairwise(spans)]
    table: list[int] = []
    key_slots = bytearray()

    def cover(first: int, end: int, position: int, level: int) -> None:
        """Cover the paths of `spans[first:end]`, from a position up to which they are covered."""
        for start, stop in _groups(shared, first, end, position, level):
            reach = min(shared[start : stop - 1], default=spans[start].end)
            row, offset = first_rows[start], len(key_slots) // 4 - position
            table.extend((row, first_rows[stop] - row, offset, position, reach, level))
            key_slots.extend(spans[start].slots[position:reach])
            if stop - start > 1:
                cover(start, stop, reach, level + 1)

    cover(0, len(spans), 0, 0)
    rows = np.array(table, np.int32).reshape(-1, len(Segment._fields))
    return Segments(rows, np.frombuffer(key_slots, np.int32))


def _groups(
    shared: Sequence[int], first: int, end: int, position: int, level: int
) -> Iterable[tuple[int, int]]:
    """Cut a run of spans wherever two neighbours share little beyond the position."""
    is_last = level == LEVELS - 1
    cuts = (n for n in range(first + 1, end) if is_last or shared[n - 1] < position + _LEAST_SHARED)
    return pairwise([first, *cuts, end] if end else [])


def _shared_length(first: Span, second: Span) -> int:
    """Count the slots that agree. They are the first ones, as paths that part never meet again."""
    a, b = first.slots, second.slots
    return bisect_left(range(min(first.end, second.end)), True, key=lambda n: a[n] != b[n])
