"""Chooses the tokens of one forward pass, and finds the text that all its paths share."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cobeam.worker.engine.requests import Generation, Request, Usage
from cobeam.worker.engine.tree import Node

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Span:
    """Tokens to feed from one path: their ascending positions, and its slots up to the last."""

    positions: Indices
    slots: Indices


def shared_prefix_length(spans: Sequence[Span]) -> int:
    """Count the keys before every query, on every path. They are read once for all."""
    if len(spans) < 2:
        return 0
    length = int(min(span.positions[0] for span in spans))
    for span in spans:
        # Paths that have parted never meet again, so the slots that agree are the first ones.
        length = int(np.count_nonzero(span.slots[:length] == spans[0].slots[:length]))
    return length


class Branch:
    def __init__(self, request: Request, path: list[Node], *, is_long: bool = False) -> None:
        self.request = request
        self.path = path
        self.is_long = is_long  # Past LongRoPE's threshold.
        self._slots = array("q")
        computed = bisect_left(path, True, key=lambda node: not node.computed)
        self._settled = min(computed, request.start - 1)  # Earlier positions need nothing more.

    def pending(self) -> Iterator[int]:
        """Give the positions that must still go through the model, in order."""
        for position in range(self._settled, self.request.input_length):
            if not self.path[position].computed or self.needs_logits(position):
                yield position
            elif position == self._settled:
                self._settled += 1

    def needs_logits(self, position: int) -> bool:
        following = position + 1
        if isinstance(self.request, Generation):
            return following == len(self.path)
        return following >= self.request.start and self.path[following].log_prob is None

    def span(self, positions: Sequence[int]) -> Span:
        self._slots.extend(node.slot for node in self.path[len(self._slots) :])
        return Span(np.array(positions), np.array(self._slots[: positions[-1] + 1]))


@dataclass
class Chunk:
    """Rows that descend from one state, in a model whose layers have one."""

    source: int | None = None  # The state's slot. A sequence's first token has none.
    rows: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # Indices of `rows`, or -1 for the source.
    saves: dict[int, int] = field(default_factory=dict)  # From an index to the slot for its state.


@dataclass
class Batch:
    fed: dict[Node, int] = field(default_factory=dict)  # Node to its row of the input.
    read: dict[Node, int] = field(default_factory=dict)  # Node to its row of the logits.
    spans: list[Span] = field(default_factory=list)
    usages: list[Usage] = field(default_factory=list)  # Who pays for each row of the input.
    long_rows: list[bool] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)


def pack(
    branches: Iterable[Branch],
    most_tokens: int,
    choose: Callable[[Branch, int], Iterable[int]] = lambda branch, _room: branch.pending(),
) -> Batch:
    """Take the chosen positions, oldest branch first. A node that branches share is fed once."""
    batch = Batch()
    for branch in branches:
        positions = []
        for position in choose(branch, most_tokens - len(batch.fed)):
            node = branch.path[position]
            if node not in batch.fed:
                if len(batch.fed) == most_tokens:
                    break
                batch.fed[node] = len(batch.fed)
                batch.usages.append(branch.request.usage)
                batch.long_rows.append(branch.is_long)
                positions.append(position)
            if branch.needs_logits(position):
                batch.read.setdefault(node, len(batch.read))
        if positions:
            batch.spans.append(branch.span(positions))
    return batch
