"""Splits a packed batch into tiles: runs of queries that attend to mostly the same keys.

One dense mask over a whole batch would cost all queries times all keys.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.batch import Indices, Span

_MOST_QUERIES = 64
# Measured on a CPU, in units of one query attending to one key.
_COST_OF_A_TILE = 1400
_COST_OF_FETCHING_A_KEY = 9


@dataclass(frozen=True)
class Tile:
    query_positions: Indices  # [queries]
    key_slots: Indices  # [keys]
    key_positions: Indices  # [keys]
    visible: NDArray[np.bool_]  # [queries, keys]: the key is the query or one of its ancestors


def prefix_tile(spans: Sequence[Span], prefix: int) -> Tile:
    """Make the tile of every query, with the first `prefix` keys."""
    positions = np.concatenate([span.positions for span in spans])
    visible = np.broadcast_to(np.True_, (len(positions), prefix))
    return Tile(positions, spans[0].slots[:prefix], np.arange(prefix), visible)


def split_into_tiles(spans: Iterable[Span], prefix: int) -> list[Tile]:
    """Cover the spans' queries in order, with their keys beyond the shared prefix."""
    tiles: list[Tile] = []
    members: list[Span] = []
    keys: Indices = np.empty(0, np.int64)
    queries = 0
    for span in _pieces(spans):
        own, more = span.slots[prefix:], len(span.positions)
        merged = np.concatenate([keys, own[~np.isin(own, keys)]])
        if members and not _worth_joining((queries, len(keys)), (more, len(own)), len(merged)):
            tiles.append(_tile(members, np.sort(keys), prefix))
            members, merged, queries = [], own, 0
        members.append(span)
        keys, queries = merged, queries + more
    return [*tiles, _tile(members, np.sort(keys), prefix)]


def _worth_joining(tile: tuple[int, int], span: tuple[int, int], keys: int) -> bool:
    """Say whether a span makes a tile's queries cheaper, given each one's queries and keys."""
    queries = tile[0] + span[0]
    cost = _cost(queries, keys)
    cheaper = cost <= _cost(*tile) + _cost(*span) and cost / queries <= _cost(*tile) / tile[0]
    return cheaper and queries <= _MOST_QUERIES


def _cost(queries: int, keys: int) -> int:
    return _COST_OF_A_TILE + keys * (_COST_OF_FETCHING_A_KEY + queries)


def _pieces(spans: Iterable[Span]) -> Iterator[Span]:
    for span in spans:
        for first in range(0, len(span.positions), _MOST_QUERIES):
            positions = span.positions[first : first + _MOST_QUERIES]
            yield Span(positions, span.slots[: positions[-1] + 1])


def _tile(spans: Sequence[Span], key_slots: Indices, prefix: int) -> Tile:
    query_positions = np.concatenate([span.positions for span in spans])
    key_positions = np.empty_like(key_slots)
    visible = np.zeros((len(query_positions), len(key_slots)), np.bool_)
    row = 0
    for span in spans:
        columns = np.searchsorted(key_slots, span.slots[prefix:])
        key_positions[columns] = path = np.arange(prefix, len(span.slots))
        visible[row : row + len(span.positions), columns] = path <= span.positions[:, None]
        row += len(span.positions)
    return Tile(query_positions, key_slots, key_positions, visible)
