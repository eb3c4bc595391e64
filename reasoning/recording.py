"""A problem's stored traces, for replay."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cobeam.reasoning.trail import Trace

# Cuts a text into tokens, or words, that join up to it again.
Splitter = Callable[[str], list[str]]


@dataclass(frozen=True)
class Recording:
    traces: Sequence[Trace]
    split: Splitter


def split_words(text: str) -> list[str]:
    """Each word with the space before it, as tokenizers have it."""
    body = text.rstrip()
    words = re.findall(r"\s*\S+", body)
    if words:
        words[-1] += text[len(body) :]
    return words
