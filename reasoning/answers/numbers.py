"""Numbers: their values, and the one that a sentence gives."""

import re
from decimal import Decimal
from fractions import Fraction

from cobeam.reasoning.answers import numerals
from cobeam.reasoning.answers.numerals import DIGITS
from cobeam.reasoning.answers.statements import (
    Statement,
    ending,
    first_sentence,
    without_step_labels,
)

_UNSIGNED = rf"\d{{1,9}} \d{{1,3}}/\d{{1,3}}\b|(?:{DIGITS})(?:/\d+|[eE][+-]?\d{{1,3}}(?!\d))?"
_NUMBER = re.compile(rf"(?:(?<![0-9A-Za-z)%-])-)?(?:{_UNSIGNED})")
_SIGN_WORD = re.compile(
    r"(?i:(?<!\d )\b(?:negative|minus|moins|menos|минус) |[负負]|マイナス)(?=\d)"
)
_DRESSING = re.compile(r"\\(?:text|math)[a-z]*|\^\{?\\circ|°|\\?%|[{}()]|\\ ")
_EXPONENT = r"(?:\^\{?-?\d\}?)?"
_UNIT = re.compile(
    r"(?<=\d)(?:(?:[\s~/]|\\[ ;:]|\\cdot|\^\{?\\circ\}?|°)*+"
    rf"\\(?:text|mbox|mathrm)\{{(?:[^{{}}\d^]|\^\{{?-?\d\}}?)*+\}}{_EXPONENT})++"
)
_WORD = re.compile(rf"(?<![\\a-zA-Z])(?:[^\W\d_π]{{2,}}|(?<=[ /°])[^\W\d_πei]){_EXPONENT}/?")
_REMARK = re.compile(r"(?<=[\w%*]) \((?!or\b)|,? (?:because|since|where|which|as|when)\b")

_MAYBE = r"(?:(?:maybe|perhaps|possibly|else|even) )?"
# What makes the number before it a part of something larger.
_GOES_ON = re.compile(r"\^|[√π]| ?\\(?:sqrt|pi|times|cdot|pm)| ?[-+*/±\xd7] ?\d|:\d")
# What makes it one guess among several, or one end of a range.
_GUESS = re.compile(
    rf"(?P<unit>%| [^\W\d]+)?,? \(?(?:or|oder|ou|o|или) {_MAYBE}(?P<other>-?(?:{_UNSIGNED}))"
    r"(?P<other_unit>%| [^\W\d]+)?|(?: [^\W\d]+)? or (?:more|less|fewer)\b"
    r"| ?(?:to|bis|~|或|到|至) ?-?\d"
)
_BOUND = re.compile(
    r"(?:between|zwischen|entre|(?:more|less|fewer|greater|larger|smaller) than|[<>]) ?$"
)
_HEDGE_WORD = re.compile(r"\b(?:or|not|between|than)\b")
_DENIED = re.compile(
    rf"(?:\b(?:can)?[Nn]ot(?: be)?|n't(?: be)?|≠|\\neq?|!=)(?: equal to)? \**-?(?:{_UNSIGNED})"
)
_RANGE_START = re.compile(
    rf"(?:\bbetween (?:{DIGITS})(?:%| \w+)? and "
    rf"|(?<![\d.,])(?:{DIGITS})(?:%| \w+)?,? \(?or {_MAYBE}"
    rf"|(?<!from )(?<![\d.,])(?P<low>{DIGITS})(?:-| to )|(?<![\d.,])(?:{DIGITS})\^\{{?)$"
)
_COUNTED = re.compile(r"(?:(?:about|exactly|just|only) )?-?\d(?!\d* of\b)")
_LAST_COUNT = re.compile(
    r"(?<!the )(?<!all )(?<!these )(?<!those )(?<!no )(?<![\w/])(-?\d[\d./]*+)(?: \w++)?\W*+$", re.I
)

_LONGEST_NUMBER = 200
_SEARCHED_CHARACTERS = 10_000
_SIGNIFICANT_DIGITS = 12


def parse_number(text: str) -> Fraction | None:
    """Read a text that is just a number, as in "1,200", "$8.50", "40%" or "3 1/4"."""
    if len(text) > _LONGEST_NUMBER:
        return None
    text = numerals.plain(text).strip().removesuffix("%").removeprefix("+")
    if not _NUMBER.fullmatch(text):
        return None
    whole, _, rest = text.replace(",", "").lstrip("-").rpartition(" ")
    numerator, _, denominator = rest.partition("/")
    if not (divisor := int(denominator or 1)):
        return None
    size = int(whole or 0) + Fraction(numerator) / divisor
    return -size if text.startswith("-") else size


def bare_number(latex: str) -> str | None:
    """Find the number, if that is all apart from fonts, brackets and a unit in text."""
    if len(latex) > _LONGEST_NUMBER or is_hedged(latex):
        return None
    if latex.isascii() and latex.isdecimal():
        return latex
    text = _DRESSING.sub(" ", _UNIT.sub("", numerals.scaled(numerals.plain(latex)))).strip()
    return text.replace(",", "") if parse_number(text) is not None else None


def is_hedged(text: str) -> bool:
    return bool(_HEDGE_WORD.search(text))


def same_number(first: str, second: str) -> bool:
    """Compare whole numbers exactly, and others to 12 digits, beyond which floats have noise."""
    texts = [bare_number(text) or "" for text in (first, second)]
    one, other = map(parse_number, texts)
    if one is None or other is None:
        return False
    if one == other or (one.denominator == other.denominator == 1 and "e" not in "".join(texts)):
        return one == other
    size = max(abs(one), abs(other))
    last_digit = (Decimal(size.numerator) / size.denominator).adjusted() + 1 - _SIGNIFICANT_DIGITS
    return 2 * abs(one - other) <= Fraction(10) ** last_digit


def read_number(statement: Statement) -> str | None:
    """Read a statement's number. Anything more is given as it is: 6\\sqrt{5} is not 6."""
    language = numerals.language_of(statement.cue + statement.sentence)
    if statement.boxed:
        value = re.sub("^- ", "-", _in_digits(statement.text.rpartition("=")[2].strip(), language))
        number = bare_number(value) or (not is_hedged(value) and bare_number(_WORD.sub("", value)))
        return number or _in_words(_DRESSING.sub("", value), language) or statement.text
    for clause in _REMARK.split(_in_digits(statement.sentence, language)):
        value = clause.rpartition("=")[2].strip(" *")  # As in "the answer is 3 * 6 = 18".
        if answer := _in_words(value, language) or _first_number(value):
            return answer
    return None


def last_number(reply: str) -> str | None:
    """Find the number that a reply ends on, other than a step's label or one that it denies."""
    text = without_step_labels(reply[-_SEARCHED_CHARACTERS:])
    last = ending(text)
    language = numerals.language_of(last)
    # In other languages, the word for one is also the indefinite article.
    if not re.search(r"\d", last) and language == "en":
        words = _DENIED.sub("", _in_digits(numerals.words_to_digits(last), language))
        count = _LAST_COUNT.search(words)
        if count and not (count[1] == "1" and re.search(r"\d", text)):
            return bare_number(count[1].rstrip("."))
    text = _DENIED.sub("", _in_digits(text, language))
    text = re.sub(r"(?<=[^\W\d])(?:[\^_]\{?-?\d\}?|(?<=m)[23]\b)|(?<=\})\^\{?\d", "", text)
    for number in reversed(list(_NUMBER.finditer(text))):
        before = text[max(0, number.start() - 40) : number.start()]
        if (value := parse_number(number[0])) is None:
            continue
        start = _RANGE_START.search(before)
        # "9-2" is a difference, and "2-9" a range.
        if start and not (start["low"] and (parse_number(start["low"]) or 0) >= value):
            rest = first_sentence(text[number.start() : number.end() + 20])
            if (whole := _first_number(start[0] + rest)) and not bare_number(whole):
                return whole
        return bare_number(number[0])
    return None


def _in_digits(text: str, language: str) -> str:
    text = numerals.localised(numerals.plain(text), language)
    return _SIGN_WORD.sub("-", numerals.scaled(text))


def _in_words(value: str, language: str) -> str | None:
    """Read a value that begins with a number in words."""
    if re.match(r"\W*\d", value):
        return None
    text = _in_digits(numerals.words_to_digits(value.strip().lower(), language), language)
    is_article = language != "en" and re.match(r"1 \w", text)
    return _first_number(text) if _COUNTED.match(text) and not is_article else None


def _first_number(value: str) -> str | None:
    """Give the first number, or all of the value if that number is not the whole answer."""
    value = _DENIED.sub("", value)
    if not (number := _NUMBER.search(value)):
        return None
    before = value[: number.start()]
    is_part = _GOES_ON.match(value, number.end()) or before.endswith(("{", "√"))
    if is_part or _BOUND.search(before) or _is_guess(number):
        return bare_number(value) or value
    return bare_number(number[0])


def _is_guess(number: re.Match[str]) -> bool:
    """Tell "3 or 4" from one value in two forms, as in "0.5 or 1/2" and "90 minutes or 1.5 h"."""
    guess = _GUESS.match(number.string, number.end())
    if not (guess and guess["other"]):
        return bool(guess)
    unit, other_unit = guess["unit"], guess["other_unit"]
    converted = unit != other_unit and ((unit and other_unit) or "%" in (unit, other_unit))
    return not (converted or same_number(number[0], guess["other"]))
