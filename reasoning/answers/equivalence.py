"""Whether two answers are the same, as far as that can be told without algebra."""

import re

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.numbers import same_number
from cobeam.reasoning.answers.words import normalise

_INTEGER = re.compile(r"-?\d+")


def plainly_equivalent(first: str, second: str, kind: Kind) -> bool | None:
    """None if it takes algebra to tell."""
    if first == second:
        return True
    if kind == "number":
        return same_number(first, second)
    texts = normalise(first), normalise(second)
    if kind != "math":
        return texts[0] == texts[1]
    if same_number(first, second):
        return True
    # As algebra, "east" and "seat" would be the same product.
    is_word = any(text.isalpha() and len(text) > 3 for text in texts)
    if is_word or "\\text" in first + second:
        if texts[0] == texts[1]:
            return True
        if is_word:
            return False
    return False if _INTEGER.fullmatch(first) and _INTEGER.fullmatch(second) else None
