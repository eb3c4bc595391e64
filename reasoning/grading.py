"""Compares an answer with the gold one. Methods never call this."""

from typing import Literal

from cobeam.reasoning.task import Equivalence

Verdict = Literal["correct", "wrong", "unparsed", "timeout", "ungraded"]


async def grade(answer: str | None, gold: str | None, equivalent: Equivalence) -> Verdict:
    if gold is None:
        return "ungraded"
    if answer is None:
        return "unparsed"
    try:
        return "correct" if await equivalent(gold, answer) else "wrong"
    except TimeoutError:
        return "timeout"
