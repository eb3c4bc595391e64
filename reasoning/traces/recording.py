"""A problem's stored traces, for replay."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cobeam.reasoning.trail import Trace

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
