"""Checks the arithmetic of a worked solution."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from cobeam.reasoning.answers.numerals import CURRENCY
from cobeam.reasoning.steps import STEP_MARKER

_NUMBER = re.compile(r"(?<![\d.])(?:\d{1,20}(?:\.\d{1,20})?|(?<!\w)\.\d{1,20})(?!\d)")
_DRESSING = re.compile(rf"{STEP_MARKER} ?\d+:?|{CURRENCY}|(?<=\d),(?=\d{{3}})")
_TIMES = re.compile(r"(?<=[\d)] )x(?= [\d(])|\N{MULTIPLICATION SIGN}")
_UNIT = re.compile(r"(?<=\d) [A-Za-z]{2,20}(?= [-+*/=] )")
_SUM = re.compile(r"[\d(.].*[-+*/]")
_ARITHMETIC = "0123456789.()+-*/ "
_LONGEST_SIDE = 200
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


@dataclass(frozen=True)
class _Equation:
    holds: bool
    result: Fraction | None  # If the right side is one number.
    end: int


def check_sums(question: str, solution: str, answer: str) -> dict[str, bool]:
    text = _UNIT.sub("", _TIMES.sub("*", _DRESSING.sub("", solution)))
    equations = list(_equations(text))
    last_seen = {Fraction(found[0]): found.start() for found in _NUMBER.finditer(text)}
    results = {e.result for e in equations if e.result and last_seen.get(e.result, 0) < e.end}
    operands = _numbers(" ".join(line.rpartition("=")[0] for line in text.splitlines()))
    return {
        "false equation": not all(equation.holds for equation in equations),
        "unused result": bool(results - _numbers(answer)),
        "unused number": any(operands.isdisjoint(_guises(n)) for n in _numbers(question)),
    }


def _numbers(text: str) -> set[Fraction]:
    return set(map(Fraction, _NUMBER.findall(_DRESSING.sub("", text))))


def _guises(number: Fraction) -> set[Fraction]:
    """List what a number may stand for, if it is a percentage."""
    return {number, number / 100, 1 + number / 100, 1 - number / 100}


def _equations(text: str) -> Iterator[_Equation]:
    """Find those with plain arithmetic on both sides. Whatever is in doubt is passed over."""
    at = 0
    for before, after in pairwise(text.replace(". ", ".\n").split("=")):
        at += len(before) + 1
        lead, rest = before.rstrip(_ARITHMETIC), after.lstrip(_ARITHMETIC)
        left, right = before[len(lead) :], after.removesuffix(rest)
        starts_inside = lead[-1:].strip() and not left.startswith(" ")  # As in "2^3 + 1".
        goes_on = rest[:1] not in "\n,;" and not right.endswith((" ", "."))  # As in "40%".
        if starts_inside or goes_on or not _SUM.match(left.strip()):
            continue
        claim = right.strip().rstrip(".")
        if (found := _value(left.strip())) is None or (claimed := _value(claim)) is None:
            continue
        single = _NUMBER.fullmatch(claim)
        decimals = len(claim.partition(".")[2]) if single else 0
        holds = abs(found - claimed) < Fraction(1, 10 ** (decimals or 6))
        yield _Equation(holds, claimed if single else None, at + len(right))


def _value(side: str) -> Fraction | None:
    def evaluate(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(value=int() | float() as number):
                return Fraction(str(number))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -evaluate(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](evaluate(left), evaluate(right))
        raise SyntaxError

    try:
        return evaluate(ast.parse(side, mode="eval").body) if len(side) <= _LONGEST_SIDE else None
    except (SyntaxError, ZeroDivisionError):
        return None
