"""The sources of a problem's traces: what they have in common, and the traces that replay reads."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from cobeam.reasoning.halts import Halt
from cobeam.reasoning.models import Model
from cobeam.reasoning.trail import Trace


class TraceSource(ABC):
    """Up to `count` traces of one problem, each drawn only as far as it is asked for."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.drawn: dict[int, Trace] = {}

    async def draw(self, indices: Iterable[int], halt: Halt | None = None) -> list[Trace]:
        """Start these traces, and take each to `halt` or to its end."""
        traces = await self._advance(list(indices), halt)
        self.drawn |= {trace.index: trace for trace in traces}
        return traces

    async def finish(self, indices: Iterable[int]) -> list[Trace]:
        """Take these drawn traces to their ends. All other halted traces are given up."""
        wanted = list(indices)
        await self.draw(index for index in wanted if self.drawn[index].stopped)
        return [self.drawn[index] for index in wanted]

    def turn_to(self, writer: Model) -> None:  # noqa: B027
        """Have this model write the traces drawn from now on, unless they are written already."""

    def complete(self, index: int) -> Trace | None:
        """Give the whole of a drawn trace, where that is known. Only oracles and measures may."""
        return None if self.drawn[index].stopped else self.drawn[index]

    @abstractmethod
    def unpruned_length(self) -> int:
        """Give the length of all `count` traces, had each been taken to its end."""

    @abstractmethod
    async def _advance(self, indices: list[int], halt: Halt | None) -> list[Trace]: ...


# Cuts a text into tokens, or words, that join up to it again.
Splitter = Callable[[str], list[str]]


@dataclass(frozen=True)
class Recording:
    traces: Sequence[Trace]
    split: Splitter

    def pieces(self, trace: Trace) -> Iterator[str]:
        """Give the text of each of a trace's tokens."""
        return iter(self.split(trace.text))

    def opening(self, trace: Trace, length: int) -> str:
        """Give the text of a trace's first tokens."""
        pieces = self.split(trace.text)
        # What a model wrote after the line with its answer is counted, but not stored.
        line_end = "\n" * (trace.finished and len(pieces) < length < trace.tokens)
        return "".join(pieces[:length]) + line_end


def split_words(text: str) -> list[str]:
    """Split a text into words, each with the space before it, as tokenizers have it."""
    body = text.rstrip()
    words = re.findall(r"\s*\S+", body)
    if words:
        words[-1] += text[len(body) :]
    return words
