"""A request that has been admitted to a token tree."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from cobeam.worker.engine.requests import Generation, Request
from cobeam.worker.engine.span import Span
from cobeam.worker.engine.tree import Node


class Branch:
    def __init__(self, request: Request, path: list[Node]) -> None:
        self.request = request
        self.path = path
        self._slots = array("q")
        computed = bisect_left(path, True, key=lambda node: not node.computed)
        self._settled = min(computed, request.start - 1)  # Earlier positions need nothing more.

    def pending(self) -> Iterator[int]:
        """The positions that must still go through the model, in order."""
        # A scored sequence's last token predicts nothing, so it is never fed.
        end = len(self.path) - (not isinstance(self.request, Generation))
        for position in range(self._settled, end):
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
