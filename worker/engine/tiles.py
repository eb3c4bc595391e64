"""Splits a packed batch into tiles: runs of queries that attend to mostly the same keys.

One dense mask over a whole batch would cost all queries times all keys.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

_MOST_QUERIES = 64
_MOST_KEYS_PER_PATH_TOKEN = 2


@dataclass(frozen=True)
class Span:
    """Tokens to feed from one path: their ascending positions, and its slots up to the last."""

    positions: Indices
    slots: Indices


@dataclass(frozen=True)
class Tile:
    query_positions: Indices  # [queries]
    key_slots: Indices  # [keys]
    key_positions: Indices  # [keys]
    visible: NDArray[np.bool_]  # [queries, keys]: the key is the query or one of its ancestors


def split_into_tiles(spans: Iterable[Span]) -> list[Tile]:
    """Tiles that cover the spans' queries, in order."""
    tiles: list[Tile] = []
    members: list[Span] = []
    keys: Indices = np.empty(0, np.int64)
    queries = longest = 0
    for span in _pieces(spans):
        merged = np.union1d(keys, span.slots)
        queries, longest = queries + len(span.positions), max(longest, len(span.slots))
        if queries > _MOST_QUERIES or len(merged) > _MOST_KEYS_PER_PATH_TOKEN * longest:
            tiles.append(_tile(members, keys))
            members, merged = [], np.sort(span.slots)
            queries, longest = len(span.positions), len(span.slots)
        members.append(span)
        keys = merged
    return [*tiles, _tile(members, keys)]


def _pieces(spans: Iterable[Span]) -> Iterator[Span]:
    for span in spans:
        for first in range(0, len(span.positions), _MOST_QUERIES):
            positions = span.positions[first : first + _MOST_QUERIES]
            yield Span(positions, span.slots[: positions[-1] + 1])


def _tile(spans: Sequence[Span], key_slots: Indices) -> Tile:
    query_positions = np.concatenate([span.positions for span in spans])
    key_positions = np.empty_like(key_slots)
    visible = np.zeros((len(query_positions), len(key_slots)), np.bool_)
    row = 0
    for span in spans:
        columns, path = np.searchsorted(key_slots, span.slots), np.arange(len(span.slots))
        key_positions[columns] = path
        visible[row : row + len(span.positions), columns] = path <= span.positions[:, None]
        row += len(span.positions)
    return Tile(query_positions, key_slots, key_positions, visible)
