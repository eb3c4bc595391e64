"""Finds the answer that a solution gives."""

import re
from fractions import Fraction

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(rf"(?:(?<![\w)])-)?(?:{_DIGITS})(?:/\d+)?")
_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_STATEMENT = re.compile(r"\\boxed\s*\{|answer is\b|answer\**:|^####|^A:", re.I | re.M)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_LONGEST_NUMBER = 200


def extract_answer(solution: str, *, truncated: bool = False) -> str | None:
    """The last answer stated outright, or else the last number of a complete solution."""
    for marker in reversed(list(_STATEMENT.finditer(solution))):
        statement = _statement(solution[marker.end() :], marker[0].endswith("{"), truncated)
        # In "the answer is 3 * 6 = 18" the answer follows the equals sign.
        if numbers := _numbers(statement.rpartition("=")[2]):
            return numbers[0]
    numbers = [] if truncated else _numbers(solution)
    return numbers[-1] if numbers else None


def parse_number(text: str) -> Fraction | None:
    """The value of a text that is just a number, as in "1,200", "$8.50", "40%" or "3/4"."""
    text = _plain(text).strip().removesuffix("%")
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        return None
    numerator, _, denominator = text.replace(",", "").partition("/")
    divisor = int(denominator or 1)
    return Fraction(numerator) / divisor if divisor else None


def same_number(first: str, second: str) -> bool:
    value = parse_number(first)
    return value is not None and value == parse_number(second)


def _statement(rest: str, boxed: bool, truncated: bool) -> str:
    """The text of a stated answer; nothing if the token limit may have cut it off."""
    if boxed:
        depth = 1
        for brace in re.finditer(r"[{}]", rest):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                return rest[: brace.start()]
        return ""
    rest = rest.lstrip(" :*\n")
    end = _SENTENCE_END.search(rest)
    if truncated and not (end and end[0][-1].isspace()):
        return ""
    return rest[: end.start()] if end else rest


def _numbers(text: str) -> list[str]:
    found = _NUMBER.findall(_plain(text))
    return [number.replace(",", "") for number in found if parse_number(number) is not None]


def _plain(text: str) -> str:
    """Drop the typography that LaTeX and currencies put inside a number."""
    text = _FRACTION.sub(r"\1/\2", text).replace("\N{MINUS SIGN}", "-").replace("{,}", ",")
    return re.sub(r"\\?[$€£]|\\[,!]", "", text)
