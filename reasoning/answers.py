"""Finds the answer that a solution gives."""

import re
from typing import Literal

from cobeam.reasoning.numbers import bare_number, find_numbers

Kind = Literal["number", "math"]

_THINKING_OPENS = re.compile(r"<think>|<\|begin_of_thought\|>")
_THINKING_CLOSES = re.compile(r"</think>|<\|end_of_thought\|>")
_BOX = re.compile(r"\\boxed\s*\{")
_PHRASE = re.compile(r"answer is\b|answer\**:|^####(?= *[-$\d])|^A:", re.I | re.M)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_LONGEST_STATEMENT = 500


def is_thinking(text: str) -> bool:
    """Whether the text ends inside a reasoning section."""
    return bool(_THINKING_OPENS.search(_THINKING_CLOSES.split(text)[-1]))


def extract_answer(solution: str, kind: Kind = "number", *, truncated: bool = False) -> str | None:
    """The last answer stated outright, or else the last number of a complete solution.

    Only the reply counts: reasoning before it is ignored, and unfinished reasoning earns nothing.
    """
    if is_thinking(solution):
        return None
    reply = _THINKING_CLOSES.split(solution)[-1]
    markers = [*_BOX.finditer(reply), *_PHRASE.finditer(reply)]
    for marker in sorted(markers, key=lambda marker: marker.start(), reverse=True):
        rest = reply[marker.end() : marker.end() + _LONGEST_STATEMENT]
        answer = _boxed(rest, kind) if marker.re is _BOX else _stated(rest, kind, truncated)
        if answer:
            return answer
    numbers = [] if truncated else find_numbers(reply)
    return numbers[-1] if numbers else None


def _boxed(rest: str, kind: Kind) -> str | None:
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            content = rest[: brace.start()].strip()
            # Anything but one number stays as it is: 6\sqrt{5} must not pass for 6.
            return (
                bare_number(content.rpartition("=")[2]) if kind == "number" else None
            ) or content
    return None


def _stated(rest: str, kind: Kind, truncated: bool) -> str | None:
    rest = rest.lstrip(" :*\n")
    end = _SENTENCE_END.search(rest)
    if truncated and not (end and end[0][-1].isspace()):
        return None  # The token limit may have cut it off.
    sentence = rest[: end.start()] if end else rest
    if kind == "math":
        if formula := re.search(r"\$+(.+?)\$|\\[(\[](.+?)\\[)\]]", sentence):
            return (formula[1] or formula[2]).strip()
        if not re.search(r"(?<![\\a-z])[a-z]{3}", sentence) and re.search(r"\w", sentence):
            return sentence.strip(" *")  # No words, so all of it is mathematics.
    # In "the answer is 3 * 6 = 18" the answer follows the equals sign.
    return next(iter(find_numbers(sentence.rpartition("=")[2])), None)
