"""Compares formulas with math-verify. This runs in a process of its own, which can be killed."""

import re
from contextlib import suppress
from typing import Any

from cobeam.reasoning.answers.notation import as_latex

_TINY = 1e-3
_TOLERANCE = 1e-6
_OR = re.compile(r"\\(?:text|mbox)\{ *or *\}|\bor\b|\\lor\b|\\vee\b")
_AND = re.compile(r"\\(?:text|mbox)\{ *and *\}|\band\b|\\land\b|\\wedge\b")
_INEQUALITY = re.compile(r"[<>]|\\[lg](?:eq?|t)(?![a-z])")


def warm_up() -> None:
    """Make the slow first comparison. A missing library fails here, and so gives no verdict."""
    _equivalent(_parse("1"), _parse("x"))


def equivalent(first: str, second: str) -> bool:
    """Compare two answers. One that makes the parser or SymPy fail is equal to no other."""
    try:
        return _equivalent(_parse(as_latex(first, second)), _parse(as_latex(second, first)))
    except MemoryError:
        raise
    except Exception:
        return False


def _equivalent(gold: list[Any], answer: list[Any]) -> bool:
    from math_verify import verify

    if not verify(gold, answer, timeout_seconds=None, allow_set_relation_comp=True):
        return bool(gold and answer) and _same_variable(gold[0], answer[0])
    return not _tiny_but_different(gold[0], answer[0])


def _parse(latex: str) -> list[Any]:
    """Parse an answer. Inequalities that are joined by "or" or "and" become the set they allow."""
    from math_verify import parse
    from sympy import Intersection, Set, Union

    for joiner, combine in ((_OR, Union), (_AND, Intersection)):
        parts = joiner.split(latex)
        if len(parts) > 1 and all(map(_INEQUALITY.search, parts)):
            with suppress(AttributeError, LookupError, NotImplementedError):  # Not in one variable.
                found = (_parse(part)[0] for part in parts)
                return [
                    combine(*(each if isinstance(each, Set) else each.as_set() for each in found))
                ]
    return list(parse(f"\\boxed{{{latex}}}", parsing_timeout=None))


def _same_variable(first: Any, second: Any) -> bool:
    """Compare with a lone variable, which math-verify does by spelling: 2x - x is x."""
    return bool((first.is_Symbol or second.is_Symbol) and (first - second).simplify() == 0)


def _tiny_but_different(first: Any, second: Any) -> bool:
    """Tell very small numbers apart, which math-verify rounds to six decimals."""
    if not all(getattr(value, "is_number", False) for value in (first, second)):
        return False
    a, b = (value.evalf(30) for value in (first, second))
    try:
        return bool(max(abs(a), abs(b)) < _TINY and abs(a - b) > _TOLERANCE * max(abs(a), abs(b)))
    except TypeError:  # They have no order, as a percentage or an infinity may not.
        return False
