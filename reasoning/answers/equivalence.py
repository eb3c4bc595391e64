"""Whether two answers are the same, as far as that can be told without algebra."""

import re

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.numbers import bare_number, is_hedged, same_number
from cobeam.reasoning.answers.numerals import localised, plain
from cobeam.reasoning.answers.words import normalise

_LETTER_LIST = re.compile(r"\(?[A-Z]\)?(?:(?:,? and |, ?|[ ;&] ?)\(?[A-Z]\)?)++")
_LONGEST_FORMULA = 10_000


def plainly_equivalent(first: str, second: str, kind: Kind) -> bool | None:
    """Compare a gold or earlier answer with another; None if it takes algebra to tell."""
    if first == second:
        return True
    if kind == "number":
        return same_number(first, second)
    texts = normalise(first), normalise(second)
    if kind != "math" or max(len(first), len(second)) > _LONGEST_FORMULA:
        return texts[0] == texts[1] or _same_options(first, second)

    # Beside a number, "3,5" is no list.
    if same_number(first, second) or same_number(first, localised(plain(second))):
        return True
    # As algebra, "east" and "seat" would be the same product.
    is_word = any(text.isalpha() and len(text) > 3 for text in texts)
    if is_word or "\\text" in first + second:
        if texts[0] == texts[1]:
            return True
        if is_word:
            return False
    numbers = bare_number(first), bare_number(second)
    if any(numbers) and (is_hedged(first) or is_hedged(second)):
        return False
    # Algebra accepts a fraction that is rounded to six decimals, and a percentage for its share.
    is_exact = all(number and re.fullmatch(r"-?\d+|.*e.*", number) for number in numbers)
    return False if is_exact and "%" not in first + second else None


def _same_options(first: str, second: str) -> bool:
    """Match "ACD" with "A, C and D". Two lists with only commas may be orders, so theirs counts."""
    texts = first, second
    if not any(map(_LETTER_LIST.fullmatch, texts)):
        return False
    if not all(re.fullmatch("[A-Z]+", text) or _LETTER_LIST.fullmatch(text) for text in texts):
        return False
    one, other = (re.findall("[A-Z]", text) for text in texts)
    is_set = any(" and " in text or text == "".join(sorted(set(text))) for text in texts)
    return sorted(one) == sorted(other) if is_set else one == other
