"""Stored traces, revealed only as far as a live model would have written them."""

from dataclasses import replace
from itertools import chain, islice, repeat

from cobeam.reasoning.halts import Halt
from cobeam.reasoning.recording import Recording, Splitter
from cobeam.reasoning.traces.source import TraceSource
from cobeam.reasoning.trail import Trace


class RecordedTraces(TraceSource):
    def __init__(self, recording: Recording, count: int, max_tokens: int) -> None:
        self._split = split = recording.split
        self._whole = [
            _shorten(trace, split(trace.text), max_tokens) if trace.tokens > max_tokens else trace
            for trace in recording.traces[:count]
        ]
        super().__init__(len(self._whole))

    def complete(self, index: int) -> Trace:
        return self._whole[index]

    def unpruned_length(self) -> int:
        return sum(trace.tokens for trace in self._whole)

    async def _advance(self, indices: list[int], halt: Halt | None) -> list[Trace]:
        traces = [self._whole[index] for index in indices]
        return [halt_trace(trace, halt, self._split) for trace in traces] if halt else traces


def halt_trace(trace: Trace, halt: Halt, split: Splitter) -> Trace:
    """The trace as it stood when `halt` applied; all of it if it ends first."""
    pieces, watch = split(trace.text), halt.watcher()
    # Text that is encoded again can have fewer tokens than were sampled.
    tokens = zip(chain(pieces, repeat("")), chain(trace.confidences, repeat(0.0)), strict=True)
    for length, token in enumerate(islice(tokens, max(trace.tokens - 1, 0)), 1):
        if watch(*token):
            return replace(_shorten(trace, pieces, length), stopped=True)
    return trace


def _shorten(trace: Trace, pieces: list[str], length: int) -> Trace:
    text, confidences = "".join(pieces[:length]), trace.confidences[:length]
    return Trace(trace.index, trace.model, text, length, False, None, confidences=confidences)
