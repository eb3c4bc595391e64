"""Reads a stored run's traces for replay."""

from dataclasses import replace

from sqlalchemy import Connection

from cobeam.reasoning.recording import Recording, Splitter, split_words
from cobeam.scheduler.checkpoints import open_checkpoint
from cobeam.storage.runs import Member
from cobeam.storage.traces import load_traces
from cobeam.worker.engine.vocabulary import Vocabulary


class Recordings:
    def __init__(self, source_id: int, writer: Member | None, *, stored_in_words: bool) -> None:
        """Lengths are in the tokens of `writer`, or without one in words."""
        self._source_id = source_id
        self._remeasure = stored_in_words and writer is not None
        self._split: Splitter = split_words
        if writer:
            self._split = Vocabulary(open_checkpoint(writer.name, writer.revision).tokenizer).split

    def load(self, connection: Connection, problem_id: str) -> Recording:
        traces = load_traces(connection, self._source_id, problem_id)
        if self._remeasure:
            traces = [replace(trace, tokens=len(self._split(trace.text))) for trace in traces]
        return Recording(traces, self._split)
