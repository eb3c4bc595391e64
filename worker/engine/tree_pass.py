"""One forward pass over a token tree, from its launch to its results."""

import time
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from cobeam.worker.engine.batch import Batch, Branch
from cobeam.worker.engine.forward import Forward
from cobeam.worker.engine.requests import Generation, Pick, charge
from cobeam.worker.engine.sampling import Draw, Readout
from cobeam.worker.engine.tree import Node


class Drawn(NamedTuple):
    branch: Branch
    request: Generation
    picks: list[Pick]  # One after its last token, and one after each token of its draft.


class TreePass:
    def __init__(self, forward: Forward, batch: Batch, drafted: Collection[Node]) -> None:
        """Launch the pass. The device may work on it while the host goes on."""
        started, read = time.perf_counter(), batch.read
        self.batch, self._drafted = batch, drafted
        logits = forward(batch)
        self._known = [child for node in read for child in node.children.values()]
        self._ready = [
            (branch, request, branch.path[len(request.tokens) - 1 :])
            for branch in batch.branches
            if isinstance(request := branch.request, Generation) and branch.path[-1] in read
        ]
        draws = [
            Draw(read[node], request.sampling, place)
            for _, request, nodes in self._ready
            for place, node in enumerate(nodes, request.generated)
        ]
        known = [(row, token) for node, row in read.items() for token in node.children]
        self._readout = Readout(logits, known, draws)
        self._seconds = time.perf_counter() - started

    def wait(self) -> list[Drawn]:
        """Note the results in the tree. A drafted node counts only once its sample gets there."""
        started = time.perf_counter()
        log_probs, picks = self._readout.wait()
        usages = []
        for node, usage in zip(self.batch.fed, self.batch.usages, strict=True):
            if node not in self._drafted:
                node.computed = True
                usages.append(usage)
        charge(usages, self._seconds + time.perf_counter() - started)
        for child, log_prob in zip(self._known, log_probs, strict=True):
            child.log_prob = log_prob
        rest = iter(picks)
        return [Drawn(b, request, [*islice(rest, len(nodes))]) for b, request, nodes in self._ready]
