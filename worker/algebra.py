"""Compares formulas with math-verify. This runs in a process of its own, which can be killed."""

import logging
import resource
import signal
from typing import Any

_MEMORY_CAP = 4 * 2**30
_TINY = 1e-3
_TOLERANCE = 1e-6


def prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable(logging.WARNING)  # math-verify warns that its own timeouts are off.
    equivalent("1", "x")  # The slow first call should not count against a deadline.
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))


def equivalent(first: str, second: str) -> bool:
    from math_verify import parse, verify

    gold, answer = (parse(f"\\boxed{{{text}}}", parsing_timeout=None) for text in (first, second))
    if not verify(gold, answer, timeout_seconds=None):
        return bool(gold and answer) and _same_variable(gold[0], answer[0])
    return not _tiny_but_different(gold[0], answer[0])


def _same_variable(first: Any, second: Any) -> bool:
    """math-verify compares a lone variable by its spelling, so 2x - x would not be x."""
    try:
        return bool((first.is_Symbol or second.is_Symbol) and (first - second).simplify() == 0)
    except (AttributeError, TypeError):  # They are not both expressions.
        return False


def _tiny_but_different(first: Any, second: Any) -> bool:
    """math-verify rounds to six decimals, which makes all very small numbers equal."""
    try:
        a, b = (value.evalf(30) for value in (first, second))
        return bool(max(abs(a), abs(b)) < _TINY and abs(a - b) > _TOLERANCE * max(abs(a), abs(b)))
    except (AttributeError, TypeError):  # They are not both numbers.
        return False
