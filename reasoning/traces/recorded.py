"""Stored traces, revealed only as far as a live model would have written them."""

from itertools import chain, islice, repeat

from cobeam.reasoning.halts import Halt, TokenLimit, WholeWords, WordLimit
from cobeam.reasoning.models import Completion, Ending
from cobeam.reasoning.task import Task
from cobeam.reasoning.traces.live import read_sample
from cobeam.reasoning.traces.source import Recording, TraceSource
from cobeam.reasoning.trail import Trace


class RecordedTraces(TraceSource):
    def __init__(self, task: Task, recording: Recording, count: int, max_tokens: int) -> None:
        self._task, self._recording = task, recording
        self._whole = [self._cut(trace, max_tokens, "length") for trace in recording.traces[:count]]
        super().__init__(len(self._whole))

    def complete(self, index: int) -> Trace:
        return self._whole[index]

    def unpruned_length(self) -> int:
        return sum(trace.tokens for trace in self._whole)

    async def _advance(self, indices: list[int], halt: Halt | None) -> list[Trace]:
        traces = [self._whole[index] for index in indices]
        if halt is None:
            return traces
        return [self._cut(t, halting_length(t, halt, self._recording), "halt") for t in traces]

    def _cut(self, trace: Trace, length: int, ending: Ending) -> Trace:
        """Read the trace's first tokens as a live run would, which may find an answer in them."""
        if length >= trace.tokens:
            return trace
        text = trace.text and self._recording.opening(trace, length)
        tokens = trace.token_ids[:length]
        sample = Completion(text, length, ending, tokens, trace.confidences[:length])
        return read_sample(self._task, trace.model, trace.index, sample)


def halting_length(trace: Trace, halt: Halt, recording: Recording) -> int:
    """Count the trace's tokens up to where `halt` applies; all of them if it ends first."""
    if isinstance(halt, TokenLimit):
        return min(halt.tokens, trace.tokens)
    pieces = recording.pieces(trace) if isinstance(halt, WordLimit | WholeWords) else ()
    # Text that is encoded again can have fewer tokens than were sampled.
    tokens = zip(chain(pieces, repeat("")), chain(trace.confidences, repeat(0.0)), strict=True)
    watch = halt.watcher()
    halts = (n for n, token in enumerate(islice(tokens, trace.tokens), 1) if watch(*token))
    return next(halts, trace.tokens)
