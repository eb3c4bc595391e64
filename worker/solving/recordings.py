"""Reads a stored run's traces for replay, and counts them as their writer would have."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from cobeam.reasoning.cost import count_nodes, shared_length
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.task import Task
from cobeam.reasoning.tokens import MOST_TOKENS_OF_A_CHARACTER, longest_whole
from cobeam.reasoning.traces.source import Recording, Splitter, split_words
from cobeam.reasoning.trail import Trace
from cobeam.scheduler.models.checkpoints import open_checkpoint
from cobeam.scheduler.models.folders import locate
from cobeam.scheduler.planning.replay import has_tokenizer
from cobeam.storage.problems import Problem
from cobeam.storage.runs import Member, RunRecord
from cobeam.storage.traces import load_traces
from cobeam.worker.engine.tokenizer import LocalTokenizer, Tokenizer
from cobeam.worker.grading.regrading import read_again
from cobeam.worker.solving.encoding import Encoder


@dataclass(frozen=True)
class TokenRecording(Recording):
    """Traces whose writer's tokenizer is at hand. Those that kept their tokens are cut by them."""

    tokenizer: Tokenizer

    def pieces(self, trace: Trace) -> Iterator[str]:
        if not trace.token_ids:
            return super().pieces(trace)
        tokens, start = self._after_a_line(trace.token_ids)
        return (self.tokenizer.decode_from(tokens, n, n + 1) for n in range(start, len(tokens)))

    def opening(self, trace: Trace, length: int) -> str:
        if not trace.token_ids:
            return super().opening(trace, length)
        tokens, start = self._after_a_line(trace.token_ids[:length])
        ends = range(len(tokens), len(tokens) - MOST_TOKENS_OF_A_CHARACTER, -1)
        return longest_whole(self.tokenizer.decode_from(tokens, start, end) for end in ends)

    def _after_a_line(self, token_ids: Sequence[int]) -> tuple[list[int], int]:
        line = self.tokenizer.encode("\n")
        return [*line, *token_ids], len(line)


class Recordings:
    def __init__(self, source_id: int, source: RunRecord, writer: Member | None) -> None:
        """Measure lengths in the tokens of `writer`, or without its tokenizer in words."""
        self._source_id, self._source = source_id, source
        self._tokenizer = None
        if writer and has_tokenizer(writer):
            tokenizer = open_checkpoint(locate(writer.name, writer.path), writer.revision).tokenizer
            if tokenizer is None:
                raise InputError(
                    f"the tokenizer of {writer.name} takes its own code; no replay runs that"
                )
            self._tokenizer = Tokenizer(tokenizer)

    def fetch(self, connection: Connection, problem: Problem) -> list[Trace]:
        return load_traces(connection, self._source_id, problem.problem_id)

    def prepare(self, stored: Sequence[Trace], problem: Problem) -> Recording:
        """Extract the answers and measure the lengths, which is too slow for a transaction."""
        if self._source.lacks_text:
            return Recording(stored, split_words)
        traces = [read_again(trace, problem, self._source) for trace in stored]
        split: Splitter = self._tokenizer.split if self._tokenizer else split_words
        if bool(self._tokenizer) != (self._source.length_unit == "tokens"):
            traces = [replace(t, tokens=len(split(t.text)), token_ids=()) for t in traces]
        if self._tokenizer:
            return TokenRecording(traces, split, self._tokenizer)
        return Recording(traces, split)


async def count_replayed(task: Task, traces: Sequence[Trace], asked: Iterable["array[int]"]) -> int:
    """Count the tree that a live run would have made of these traces, and of what it `asked`.

    A count in words leaves out what was asked, which is in tokens. Traces that were imported
    without text share nothing.
    """
    if task.recording and task.recording.traces[0].probes:
        return sum(trace.tokens for trace in traces)
    if not isinstance(task.recording, TokenRecording):
        words = count_nodes(split_words(trace.text) for trace in traces)
        return len(split_words(task.question)) + words if traces else 0
    tokenizer = LocalTokenizer(task.recording.tokenizer, chat=task.prompt.chat)
    encoder = Encoder(tokenizer, task.prompt.preamble, task.question)
    preamble, prompt = await encoder.encode([task.prompt.preamble, task.prompt_text])
    sequences = [array("i", preamble), *asked]
    for trace in (trace for trace in traces if trace.tokens):
        if not (written := trace.token_ids):
            (whole,) = await encoder.encode([task.prompt_text + trace.text])
            written = whole[shared_length(prompt, whole) :]
        sequences.append(array("i", [*prompt, *written]))
    return count_nodes(sequences) - len(preamble)
