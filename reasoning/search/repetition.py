"""Spots steps that add nothing: models find copied text very probable, so such steps can win."""

import re
from typing import Literal

from cobeam.reasoning.steps import STEP_MARKER

Repetition = Literal["question", "loop"]

_RUN_OF_WORDS = 4
_COPIED_SHARE = 0.8


def find_repetition(step: str, question: str, earlier_steps: str) -> Repetition | None:
    """Say whether a step mostly copies the question, or loops over earlier text."""
    runs = _word_runs(step)
    if not runs:
        return None
    distinct = set(runs)
    enough = _COPIED_SHARE * len(distinct)
    if len(distinct.intersection(_word_runs(earlier_steps))) >= enough:
        return "loop"
    if len(distinct.intersection(_word_runs(question))) >= enough:
        return "question"
    return "loop" if len(distinct) <= len(runs) / 2 else None


def _word_runs(text: str) -> list[tuple[str, ...]]:
    words = re.findall(r"\w+", re.sub(rf"{STEP_MARKER} ?\d+", "", text).lower())
    return list(zip(*(words[start:] for start in range(_RUN_OF_WORDS)), strict=False))
