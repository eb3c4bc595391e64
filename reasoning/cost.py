"""What a problem cost, in the same units for every method."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count, pairwise
from operator import add, ne
from typing import Any, Self


@dataclass(frozen=True)
class Cost:
    generated_tokens: int = 0
    scored_tokens: int = 0
    distinct_tokens: int = 0  # Nodes of the problem's token trees, beyond the shared preamble.
    computed_tokens: int = 0  # Really fed through a model; depends on the cache and the batch.
    unpruned_tokens: int = 0  # What finishing every trace would have generated.
    judge_prompts: int = 0
    judge_tokens: int = 0
    replayed_calls: int = 0  # Answered from the journal, wholly or in part.
    seconds: float = 0.0  # The problem's share, by tokens, of the forward passes that it was in.
    # Taken from stored traces. They count in `generated_tokens` and `seconds` as well.
    reused_traces: int = 0
    reused_tokens: int = 0
    reused_seconds: float = 0.0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))


def count_nodes(sequences: Iterable[Any]) -> int:
    """Count the nodes of the sequences' prefix tree."""
    # In sorted order, each sequence adds what it does not share with the one before.
    pairs = pairwise([(), *sorted(sequences)])
    return sum(len(sequence) - shared_length(before, sequence) for before, sequence in pairs)


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """Measure the longest prefix that both sequences have."""
    differences = compress(count(), map(ne, first, second))
    return next(differences, min(len(first), len(second)))
