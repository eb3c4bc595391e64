"""Chooses the tokens of one forward pass."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cobeam.worker.engine.branch import Branch
from cobeam.worker.engine.requests import Account
from cobeam.worker.engine.span import Span
from cobeam.worker.engine.tree import Node


@dataclass
class Batch:
    fed: dict[Node, int] = field(default_factory=dict)  # Node to its row of the input.
    read: dict[Node, int] = field(default_factory=dict)  # Node to its row of the logits.
    spans: list[Span] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)  # Who pays for each row of the input.


def pack(branches: Iterable[Branch], most_tokens: int) -> Batch:
    """Take pending tokens, oldest branch first. A node that branches share is fed once."""
    batch = Batch()
    for branch in branches:
        positions = []
        for position in branch.pending():
            node = branch.path[position]
            if node not in batch.fed:
                if len(batch.fed) == most_tokens:
                    break
                batch.fed[node] = len(batch.fed)
                batch.accounts.append(branch.request.account)
                positions.append(position)
            if branch.needs_logits(position):
                batch.read.setdefault(node, len(batch.read))
        if positions:
            batch.spans.append(branch.span(positions))
    return batch
