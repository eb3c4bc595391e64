"""Where a step of free text ends: before a "Step" line, or after a blank line.

Chat models set their steps in Markdown, with formulas and code between, and none of those is cut.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cobeam.reasoning.chat_marks import TAG
from cobeam.reasoning.steps import STEP_MARKER, Passage

# One that is still open runs to the end of the text.
_BLOCK = re.compile(
    r"^[ \t]*(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)"
    r"|\\begin\{(?P<name>\w+\*?)\}.*?(?:\\end\{(?P=name)\}|\Z)"
    r"|(?<!\\)(?:\$\$.*?(?:\$\$|\Z)|\\\[.*?(?:\\\]|\Z)|\\\(.*?(?:\\\)|\Z))",
    re.S | re.M,
)
# While a sample is written, the marker may be its last word so far.
_HEADING = re.compile(
    rf"^[ \t>#*_-]{{0,12}}(?:\d\d?\. [*_]{{0,2}})?{STEP_MARKER}(?= ?\d|\Z)"
    rf"|(?<=[.!?] )(?={STEP_MARKER} ?\d+:)",
    re.M,
)
_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n)+")
# What announces the next paragraph belongs with it.
_LEAD_IN = re.compile(r"(?::\W{0,4}|^#.*|^\*\*[^*\n]*\*\*)\Z", re.M)
_LINE_END, _SENTENCE_END = re.compile(r"\n+"), re.compile(r"(?<=[a-z][.!?])(?= [A-Z])")


@dataclass(frozen=True)
class Boundary:
    kind: Literal["step", "paragraph"]
    before: str  # The solution so far.

    @property
    def stops(self) -> tuple[str, ...]:
        """The strings at which a step may have ended."""
        return (STEP_MARKER,) if self.kind == "step" else ("\n\n",)

    def is_in(self, text: str) -> bool:
        return self._first_end(text) is not None

    def cut(self, solution: Passage) -> Passage:
        """Cut to the first step. One that met a limit goes back to a whole line or sentence."""
        if (end := self._first_end(solution.text)) is not None:
            return Passage(solution.text[:end], finished=False)
        if solution.finished:  # Without its trailing space, it is one candidate however it ended.
            return Passage(solution.text.rstrip(), finished=True)
        for pattern in (_LINE_END, _SENTENCE_END) if solution.cut_short else ():
            ends = [
                found.end() - len(self.before) for found in self._outside(pattern, solution.text)
            ]
            if ends and _has_words(solution.text[: max(0, ends[-1])]):
                return Passage(solution.text[: ends[-1]], finished=False, cut_short=True)
        return solution

    def _first_end(self, text: str) -> int | None:
        if self.kind == "step":  # An introduction belongs to the first step.
            ends = [found.start() for found in self._outside(_HEADING, text)][1:]
        else:
            ends = [found.end() for found in self._outside(_BLANK_LINES, text)]
        for step in (text[: end - len(self.before)] for end in ends if end > len(self.before)):
            announces = self.kind == "paragraph" and _LEAD_IN.search(step.rstrip()[-200:])
            if _has_words(step) and not announces:
                return len(step)
        return None

    def _outside(self, pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
        """Find the matches in the whole solution that lie outside formulas and code."""
        masked = _BLOCK.sub(lambda block: "x" * len(block[0]), self.before + text)
        return pattern.finditer(masked)


def _has_words(text: str) -> bool:
    return bool(re.search(r"[^\W_]", TAG.sub("", text)))
