"""Mathematical answers, kept as the LaTeX that they were written in."""

import re

from cobeam.reasoning.answers.numbers import read_number
from cobeam.reasoning.answers.statements import Statement

_FORMULA = re.compile(r"\$\$?((?:\\.|[^$\\])+?)\$\$?(?!\d)|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.S)
_JOINER = re.compile(r",? ?(?:and|or|to)? ?")
_NOT_PROSE = re.compile(
    r"\\(?:begin|end|text[a-z]*|mbox)\{[^{}]*\}|\\[a-zA-Z]+|sqrt|sin|cos|tan|log|exp|inf"
)


def is_formula(text: str) -> bool:
    """Say whether the text has symbols in it and no words."""
    return bool(re.search(r"[\w∞∅]", text)) and not re.search(
        r"[^\W\d]{3}", _NOT_PROSE.sub(" ", text)
    )


def read_formula(statement: Statement) -> str | None:
    if statement.boxed:
        return statement.text.strip("$") or None
    sentence = statement.sentence.strip(" *")
    if display := _FORMULA.match(statement.text):  # It may span lines.
        sentence = max(sentence, display[0], key=len)
    if found := list(_FORMULA.finditer(sentence)):
        parts = [found[0]]
        for following in found[1:]:
            if _JOINER.fullmatch(sentence, parts[-1].end(), following.start()):
                parts.append(following)
        has_or = " or" in sentence[parts[0].end() : parts[-1].start()]
        return (" or " if has_or else ", ").join(map(_content, parts))
    if is_formula(sentence):
        return sentence
    one_word = sentence.isalpha() and not statement.after_box
    return read_number(statement) or (sentence if one_word else None)


def last_formula(sentence: str) -> str | None:
    if found := list(_FORMULA.finditer(sentence)):
        return None if re.search(r"\d", sentence[found[-1].end() :]) else _content(found[-1])
    return sentence.strip(" *") if is_formula(sentence) else None


def _content(formula: re.Match[str]) -> str:
    return (formula[1] or formula[2] or formula[3]).strip().removesuffix(".")
