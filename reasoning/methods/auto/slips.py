"""Slips in a solution that show without a model."""

import re
from collections.abc import Sequence
from typing import Protocol

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.choices import LETTERS
from cobeam.reasoning.methods.auto.arithmetic import check_sums
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.trail import Trace


class Question(Protocol):
    @property
    def question(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def choices(self) -> Sequence[str]: ...


def find_flaws(problem: Question, prompt: Prompt, trace: Trace) -> list[str]:
    """Name a trace's slips. A chat has none, as a reasoning model goes back on its own."""
    solution, answer = trace.text, trace.answer
    if prompt.chat or answer is None or not solution or problem.kind not in ("number", "choice"):
        return []
    if problem.kind == "number":
        checks = check_sums(problem.question, solution, answer)
    else:
        checks = check_option(problem.choices, solution, answer)
    return [flaw for flaw, found in checks.items() if found]


def check_option(choices: Sequence[str], solution: str, letter: str) -> dict[str, bool]:
    if not (option := _words(dict(zip(LETTERS, choices, strict=False)).get(letter, ""))):
        return {}
    working, marker, rest = solution.rpartition(f"({letter})")
    quoted = _words(rest.partition("\n")[0]) if marker else ""
    return {
        "option not reached": option not in _words(working if marker else solution),
        "option misquoted": option not in quoted and quoted not in option,
    }


def _words(text: str) -> str:
    """Put each word between spaces, so that "2" is not found in "12"."""
    words = re.findall(r"\w+", text.casefold())
    return f" {' '.join(words)} " if words else ""
