"""Checks that a solution chooses the option that it has worked out."""

import re
from collections.abc import Sequence

from cobeam.reasoning.answers.choices import LETTERS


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
    """Each between spaces, so that "2" is not found in "12"."""
    words = re.findall(r"\w+", text.casefold())
    return f" {' '.join(words)} " if words else ""
