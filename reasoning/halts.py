"""Rules that pause a sample before it ends. They watch it token by token."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

# Given each token's text and confidence in turn, says when to halt.
Watcher = Callable[[str, float], bool]

_LONGEST_WORD = 40


@dataclass(frozen=True)
class TokenLimit:
    tokens: int

    def watcher(self) -> Watcher:
        seen = count(1)
        return lambda _text, _confidence: next(seen) >= self.tokens


@dataclass(frozen=True)
class WordLimit:
    """Halts with the token that completes the `count`th of these lower-case words."""

    words: tuple[str, ...]
    count: int

    def watcher(self) -> Watcher:
        found, open_word = 0, ""

        def watch(text: str, _confidence: float) -> bool:
            nonlocal found, open_word
            joined = open_word + text.lower()
            for word in re.finditer(r"\w+", joined):
                found += word.end() > len(open_word) and word[0] in self.words
            open_word = re.split(r"\W", joined)[-1][-_LONGEST_WORD:]
            return found >= self.count

        return watch


@dataclass(frozen=True)
class WholeWords:
    """Halts with the token that shows `count` words to be complete."""

    count: int

    def watcher(self) -> Watcher:
        seen = ""

        def watch(text: str, _confidence: float) -> bool:
            nonlocal seen
            seen += text
            return len(re.findall(r"\S\s", seen)) >= self.count

        return watch


@dataclass(frozen=True)
class ConfidenceFloor:
    """Halts once the mean confidence of a full window of tokens is below `floor`."""

    window: int
    floor: float

    def watcher(self) -> Watcher:
        recent: deque[float] = deque()
        total = 0.0

        def watch(_text: str, confidence: float) -> bool:
            nonlocal total
            recent.append(confidence)
            total += confidence - (recent.popleft() if len(recent) > self.window else 0)
            return len(recent) == self.window and total / self.window < self.floor

        return watch


Halt = TokenLimit | WordLimit | WholeWords | ConfidenceFloor


def watch_from(halt: Halt, text: str, tokens: int, confidences: Sequence[float]) -> Watcher:
    """Make a watcher that has already seen the beginning of a sample."""
    watch = halt.watcher()
    for place in range(tokens):
        watch("" if place else text, confidences[place] if confidences else 0.0)
    return watch
