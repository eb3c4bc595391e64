"""Reads a stored run's traces for replay."""

from dataclasses import replace

from sqlalchemy import Connection

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.recording import Recording, Splitter, split_words
from cobeam.reasoning.trail import Trace
from cobeam.scheduler.checkpoints import open_checkpoint
from cobeam.scheduler.replay import has_tokenizer
from cobeam.storage.runs import Member, Problem, RunRecord
from cobeam.storage.traces import load_traces
from cobeam.worker.engine.vocabulary import Vocabulary


class Recordings:
    def __init__(self, source_id: int, source: RunRecord, writer: Member | None) -> None:
        """Lengths are in the tokens of `writer`, or without its tokenizer in words."""
        self._source_id, self._source = source_id, source
        self._split: Splitter = split_words
        in_tokens = writer is not None and has_tokenizer(writer)
        self._remeasure = in_tokens != (source.length_unit == "tokens")
        if writer and in_tokens:
            tokenizer = open_checkpoint(writer.name, writer.revision).tokenizer
            if tokenizer is None:
                raise InputError(
                    f"the tokenizer of {writer.name} takes its own code; no replay runs that"
                )
            self._split = Vocabulary(tokenizer).split

    def load(self, connection: Connection, problem: Problem) -> Recording:
        stored = load_traces(connection, self._source_id, problem.problem_id)
        traces = [read_again(trace, problem, self._source) for trace in stored]
        if self._remeasure:
            traces = [replace(trace, tokens=len(self._split(trace.text))) for trace in traces]
        return Recording(traces, self._split)


def read_again(trace: Trace, problem: Problem, source: RunRecord) -> Trace:
    """Extract a stored trace's answer by today's rules, given the run that wrote it."""
    if trace.stopped:
        return trace
    prompt, cut_off = source.prompt(problem.kind), not trace.finished
    answer = prompt.answer_in(trace.text, problem.kind, problem.choices, truncated=cut_off)
    return replace(trace, answer=answer)
