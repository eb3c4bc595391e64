"""Numbers as people and models write them."""

import re
from fractions import Fraction

from cobeam.reasoning.answers.statements import Statement

CURRENCY = "[$€£¥₹]"
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    rf"(?:(?<![\w)])-)?(?:\d{{1,9}} \d{{1,3}}/\d{{1,3}}\b|(?:{_DIGITS})(?:/\d+|[eE][+-]?\d\d?\b)?)"
)
_FRACTION = re.compile(r"(\d?) ?\\[dt]?frac(?:\{(\d+)\}|(\d))(?:\{(\d+)\}|(\d))")
_DRESSING = re.compile(r"\\(?:text|math)[a-z]*|\^\{?\\circ|°|\\?%|[{}()]|\\ ")
_UNIT = re.compile(r"(?<=\d)\s*\\(?:text|mbox|mathrm)\{[^{}\d]*\}(\^\{?\d\}?)?")
_REMARK = re.compile(r"(?<=[\w%*]) \(|,? (?:because|since|where|which|as|when)\b")
# What makes the number before it part of something larger, or one guess among several.
_GOES_ON = re.compile(
    r"\^|[²³√π]| ?\\(?:sqrt|pi|times|cdot)| ?[-+*/\N{MULTIPLICATION SIGN}] ?\d| or -?\d|:\d"
)
_LONGEST_NUMBER = 200
_SEARCHED_CHARACTERS = 10_000


def parse_number(text: str) -> Fraction | None:
    """The value of a text that is just a number, as in "1,200", "$8.50", "40%" or "3 1/4"."""
    text = _plain(text).strip().removesuffix("%").removeprefix("+")
    if len(text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(text):
        return None
    whole, _, rest = text.replace(",", "").lstrip("-").rpartition(" ")
    numerator, _, denominator = rest.partition("/")
    if not (divisor := int(denominator or 1)):
        return None
    size = int(whole or 0) + Fraction(numerator) / divisor
    return -size if text.startswith("-") else size


def bare_number(latex: str) -> str | None:
    """The number, if that is all there is apart from fonts, brackets and a unit in text."""
    if latex.isdecimal() and len(latex) <= _LONGEST_NUMBER:
        return latex
    text = _DRESSING.sub(" ", _UNIT.sub("", _plain(latex))).strip()
    return text.replace(",", "") if parse_number(text) is not None else None


def same_number(first: str, second: str) -> bool:
    value = parse_number(bare_number(first) or "")
    return value is not None and value == parse_number(bare_number(second) or "")


def read_number(statement: Statement) -> str | None:
    """Anything but one number is given as it is: 6\\sqrt{5} must not pass for 6."""
    if statement.boxed:
        value = statement.text.rpartition("=")[2]
        without_words = re.sub(r"(?<![\\a-zA-Z])(?!or\b)[a-zA-Z]{2,}", "", value)
        return bare_number(value) or bare_number(without_words) or statement.text
    for clause in _REMARK.split(_plain(statement.sentence)):
        value = clause.rpartition("=")[2]  # As in "the answer is 3 * 6 = 18".
        if number := _NUMBER.search(value):
            if _GOES_ON.match(value, number.end()) or value[: number.start()].endswith(("{", "√")):
                return bare_number(value.strip(" *")) or value.strip(" *")
            return bare_number(number[0])
    return None


def last_number(text: str) -> str | None:
    found = _NUMBER.findall(_plain(text[-_SEARCHED_CHARACTERS:]))
    return next(filter(None, map(bare_number, reversed(found))), None)


def _plain(text: str) -> str:
    """Drop the typography that LaTeX and currencies put inside a number."""

    def with_slash(found: re.Match[str]) -> str:
        before = f"{found[1]} " if found[1] else " " * found[0].startswith(" ")
        return f"{before}{found[2] or found[3]}/{found[4] or found[5]}"

    text = _FRACTION.sub(with_slash, text).replace("\N{MINUS SIGN}", "-").replace("{,}", ",")
    return re.sub(rf"\\?{CURRENCY}|\\[,!] ?|(?<=\d)[\u202f\u2009\xa0](?=\d{{3}})", "", text)
