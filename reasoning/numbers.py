"""Numbers as people and models write them."""

import re
from fractions import Fraction

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(rf"(?:(?<![\w)])-)?(?:{_DIGITS})(?:/\d+)?")
_FRACTION = re.compile(r"(?<!\d)\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_DRESSING = re.compile(r"\\(?:text|math)[a-z]*|\^\{?\\circ|\\?%|[{}()]|\\ |(?<![\\a-z])[a-z]{3,}")
_LONGEST_NUMBER = 200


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


def find_numbers(text: str) -> list[str]:
    found = _NUMBER.findall(_plain(text))
    return [number.replace(",", "") for number in found if parse_number(number) is not None]


def bare_number(latex: str) -> str | None:
    """The number, if that is all there is apart from fonts, brackets and a unit."""
    text = re.sub(r"(?<=\d)\s*\\text\{[^{}\d]*\}(\^\d)?", "", _plain(latex))
    text = _DRESSING.sub(" ", text).strip()
    return text.replace(",", "") if parse_number(text) is not None else None


def _plain(text: str) -> str:
    """Drop the typography that LaTeX and currencies put inside a number."""
    text = _FRACTION.sub(r"\1/\2", text).replace("\N{MINUS SIGN}", "-").replace("{,}", ",")
    return re.sub(r"\\?[$€£]|\\[,!]", "", text)
