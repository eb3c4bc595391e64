"""Decides at which nodes of a token tree a state is kept. It holds slots, not tensors.

A layer with state cannot go on from any computed token, as attention can. A path goes on from its
nearest state, and the tokens since then are fed again. Losing a state thus costs time alone.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from cobeam.worker.engine.batch import Batch, Branch, Chunk, pack
from cobeam.worker.engine.requests import Generation
from cobeam.worker.engine.tree import Node

_MOST_CHUNK_ROWS = 128  # A chunk's scan costs the square of its rows.


class Worth(IntEnum):
    """Why a state is kept. The least worth is evicted first."""

    TIP = 0  # A path got this far. The state moves along with it.
    PROMPT = 1  # Samples and scored texts start here.
    FORK = 2  # Prompts part here.


class _Held(NamedTuple):
    slot: int
    worth: Worth


class StateStore:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._held: dict[Node, _Held] = {}  # The least recently used first.
        self._unwritten: dict[Node, _Held] = {}

    def __contains__(self, node: Node) -> bool:
        return node in self._held

    @property
    def most_branches(self) -> int:
        """Each running branch needs a state. The rest are for prompts and forks."""
        return max(1, self.capacity * 3 // 4)

    def pack(self, branches: Iterable[Branch], most_tokens: int) -> Batch:
        """Pack a batch whose rows all follow on from a state, and give slots to its new states."""
        self._held = {node: held for node, held in self._held.items() if not node.is_pruned}
        plan = _Plan(self)
        batch = pack(branches, most_tokens, plan.take)
        for node, worth in plan.wanted.items():
            if held := self._held.pop(node, None):
                self._held[node] = _Held(held.slot, max(held.worth, worth))
        for source, chunk in plan.chunks.items():
            chunk.source = self._held[source].slot if source else None
        self._unwritten = dict(self._place(plan))
        for node, held in self._unwritten.items():
            source, index = plan.places[node]
            plan.chunks[source].saves[index] = held.slot
        batch.chunks = list(plan.chunks.values())
        return batch

    def commit(self) -> None:
        """Trust the last batch's new states. A pass that fails may leave them half written."""
        self._held |= self._unwritten

    def _place(self, plan: "_Plan") -> Iterator[tuple[Node, _Held]]:
        """Find a slot for each new state, those that branches need first.

        Chunks are scanned in turn, so only a state's own chunk may write over it.
        """
        used = {held.slot for held in self._held.values()}
        free = (slot for slot in range(self.capacity) if slot not in used)
        idle = [node for node in self._held if node not in plan.wanted]
        idle.sort(key=lambda node: self._held[node].worth)
        new = [node for node in plan.wanted if node not in self._held]
        new.sort(key=lambda node: (0, 0) if node in plan.needed else (1, -plan.wanted[node]))
        for node in new:
            worth, is_needed = plan.wanted[node], node in plan.needed
            source, _ = plan.places[node]
            own = self._held.get(source) if source and source not in plan.needed else None
            if source and own and own.worth is Worth.TIP:
                slot = self._held.pop(source).slot
            elif (unused := next(free, None)) is not None:
                slot = unused
            elif idle and (is_needed or self._held[idle[0]].worth <= worth):
                slot = self._held.pop(idle.pop(0)).slot
            elif source and own and is_needed:
                slot = self._held.pop(source).slot
            else:
                continue
            yield node, _Held(slot, worth)


class _Plan:
    """One pass's chunks, and the states that it reads or would like to write."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self.chunks: dict[Node | None, Chunk] = {}  # By the node whose state they start from.
        self.places: dict[Node, tuple[Node | None, int]] = {}  # Each fed node's chunk and index.
        self.wanted: dict[Node, Worth] = {}
        self.needed: set[Node] = set()  # A branch goes on from these in a later pass.

    def take(self, branch: Branch, room: int) -> range:
        """Choose a branch's positions: an unbroken run from its nearest state or fed node."""
        pending, path = list(islice(branch.pending(), _MOST_CHUNK_ROWS)), branch.path
        if not pending:
            return range(0)
        first = pending[0]
        while first and not (path[first - 1] in self.places or path[first - 1] in self._store):
            first -= 1
        end, full = first, len(self.places) + room
        while end <= pending[-1] and (
            path[end] in self.places
            or (len(self.places) < full and self._feed(path[end], path[end - 1] if end else None))
        ):
            end += 1
        for position in range(max(0, first - 1), end):
            node, worth = path[position], _worth(branch, position)
            if worth or position == end - 1 or node in self._store:
                self.wanted[node] = max(worth, self.wanted.get(node, worth))
        if end and (isinstance(branch.request, Generation) or end < branch.request.input_length):
            self.needed.add(path[end - 1])
        return range(first, end)

    def _feed(self, node: Node, parent: Node | None) -> bool:
        """Add a node to its parent's chunk; False if that is full."""
        source, above = self.places.get(parent, (parent, -1)) if parent else (None, -1)
        chunk = self.chunks.setdefault(source, Chunk())
        if len(chunk.rows) == _MOST_CHUNK_ROWS:
            return False
        chunk.parents.append(above)
        chunk.rows.append(len(self.places))
        self.places[node] = source, len(chunk.rows) - 1
        return True


def _worth(branch: Branch, position: int) -> Worth:
    # A prompt's last token is fed again whenever its logits are wanted, so the state is before it.
    node, before_last = branch.path[position], branch.request.start - 2
    if position <= before_last and (len(node.children) > 1 or node.keepers):
        return Worth.FORK
    return Worth.PROMPT if position == before_last else Worth.TIP
