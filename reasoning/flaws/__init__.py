"""Slips in a solution that show without a model. Wrong solutions have them more often."""

from collections.abc import Sequence
from typing import Protocol

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.flaws.options import check_option
from cobeam.reasoning.flaws.sums import check_sums


class Posed(Protocol):
    @property
    def question(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def choices(self) -> Sequence[str]: ...


def find_flaws(problem: Posed, solution: str, answer: str | None, *, chat: bool) -> list[str]:
    """A reply in a chat is not checked, as a reasoning model goes back on its own slips."""
    if chat or answer is None or problem.kind not in ("number", "choice"):
        return []
    if problem.kind == "number":
        checks = check_sums(problem.question, solution, answer)
    else:
        checks = check_option(problem.choices, solution, answer)
    return [flaw for flaw, found in checks.items() if found]
