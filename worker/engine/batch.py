"""Chooses the tokens of one forward pass."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cobeam.worker.engine.requests import Generation, Request, Scoring, Usage
from cobeam.worker.engine.tree import Node


class Span(NamedTuple):
    """Consecutive rows of a pass that lie on one path."""

    rows: int
    end: int  # The position after the last row's.
    slots: "array[int]"  # Of the path, at least that far.


class Branch:
    """A running request and its path. During a pass, a sample's path may end in a draft."""

    def __init__(self, request: Request, path: list[Node], *, is_long: bool = False) -> None:
        self.request = request
        self.path = path
        self.is_long = is_long  # Past LongRoPE's threshold.
        self.is_sample = isinstance(request, Generation)
        self._slots = array("i")
        computed = bisect_left(path, True, key=lambda node: not node.computed)
        self._settled = min(computed, request.start - 1)  # Earlier positions need nothing more.

    def pending(self) -> Iterable[int]:
        """Give the positions that must still go through the model, in order."""
        path, first = self.path, self._settled
        end = len(path) if self.is_sample else self.request.input_length
        while first < end and path[first].computed and not self.needs_logits(first):
            first += 1
        self._settled = first
        if self.is_sample:
            return range(first, end)
        return (n for n in range(first, end) if not path[n].computed or self.needs_logits(n))

    def next_node(self) -> Node | None:
        """Find the first node that must still go through the model."""
        return next((self.path[position] for position in self.pending()), None)

    def needs_logits(self, position: int) -> bool:
        following = position + 1
        if self.is_sample:
            return following >= len(self.request.tokens)
        is_scored = following >= self.request.start and isinstance(self.request, Scoring)
        return is_scored and self.path[following].log_prob is None

    def span(self, rows: int, end: int) -> Span:
        slots = self._slots
        slots.fromlist([node.slot for node in self.path[len(slots) : end]])
        return Span(rows, end, slots)

    def forget_from(self, position: int) -> None:
        """Note that the path has been cut back."""
        del self._slots[position:]


@dataclass
class Chunk:
    """Rows that descend from one state, in a model whose layers have one."""

    source: int | None = None  # The state's slot. A sequence's first token has none.
    rows: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # Indices of `rows`, or -1 for the source.
    saves: dict[int, int] = field(default_factory=dict)  # From an index to the slot for its state.


@dataclass
class Batch:
    branches: list[Branch] = field(default_factory=list)  # Those that had their turn.
    fed: dict[Node, int] = field(default_factory=dict)  # Node to its row of the input.
    read: dict[Node, int] = field(default_factory=dict)  # Node to its row of the logits.
    positions: list[int] = field(default_factory=list)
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
    fed, read = batch.fed, batch.read
    for branch in branches:
        before = len(fed)
        # Once it is full, only the same problem's branches are likely to have their nodes in it.
        if before == most_tokens and branch.request.usage is not batch.usages[-1]:
            break
        batch.branches.append(branch)
        for position in choose(branch, most_tokens - before):
            node = branch.path[position]
            if node not in fed:
                if len(fed) == most_tokens:
                    break
                fed[node] = len(fed)
                batch.positions.append(position)
                batch.usages.append(branch.request.usage)
                batch.long_rows.append(branch.is_long)
            if branch.needs_logits(position):
                read.setdefault(node, len(read))
        if len(fed) > before:
            batch.spans.append(branch.span(len(fed) - before, batch.positions[-1] + 1))
    return batch
