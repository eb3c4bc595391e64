"""Answers in words: yes or no, and short text."""

import re
import unicodedata

from cobeam.reasoning.answers.statements import Statement, first_sentence

BOOLEANS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}

# "No" answers only where it stands alone, unlike in "no idea".
_VERDICT = re.compile(
    r"\b(?P<negated>not |n't )?"
    r"(?P<word>yes|true|false|no(?! (?!because|since|as\b|and\b|or\b)\w))\b",
    re.I,
)
_OPENING = re.compile(r"\W*(yes|no|true|false)\**[.,:;!]", re.I)
_FONT = re.compile(r"\\(?:text[a-z]*|math[a-z]{2}|mbox)\{([^{}]*)\}")
_WRAPPING = " \t\n.!*_`\"'\u2018\u2019\u201c\u201d。«»「」"
# A name goes on after an initial, unless a word that usually begins a sentence follows.
_AFTER_INITIAL = re.compile(
    r"(?<=\b[A-Z])\. (?!(?:It|The|This|That|These|They|There|He|She|We|I|In|So|An?)\b(?!\.))"
    r"(?=[A-Z])"
)
_OTHER_BOOLEANS = {
    **dict.fromkeys(("ja", "oui", "sí", "sim", "да", "是", "是的", "はい", "ndiyo"), "yes"),
    **dict.fromkeys(("nein", "non", "não", "нет", "否", "不是", "いいえ", "hapana"), "no"),
}


def read_boolean(sentence: str) -> str | None:
    """Read a yes or a no; None if the sentence hedges between the two."""
    if answer := _OTHER_BOOLEANS.get(normalise(sentence.partition(",")[0])):
        return answer
    sentence = re.split(r"\b(?:because|since)\b", sentence, maxsplit=1)[0]
    said = {
        (BOOLEANS[found["word"].lower()] == "yes") != bool(found["negated"])
        for found in _VERDICT.finditer(sentence)
    }
    return ("yes" if said.pop() else "no") if len(said) == 1 else opening_boolean(sentence)


def opening_boolean(reply: str) -> str | None:
    return BOOLEANS[found[1].lower()] if (found := _OPENING.match(reply)) else None


def read_text(statement: Statement) -> str | None:
    text = statement.sentence
    while not statement.boxed and (initial := _AFTER_INITIAL.match(statement.text, len(text))):
        text = statement.text[: initial.end()] + first_sentence(statement.text[initial.end() :])
    return trim(text) or None


def trim(text: str) -> str:
    """Strip the fonts, quotes and full stop around a text."""
    text = _FONT.sub(r"\1", text).rstrip(_WRAPPING).lstrip(_WRAPPING.replace(".", ""))
    wrapped = re.fullmatch(r"\$([^$]+)\$|\((\w+)\)", text)
    return (wrapped[1] or wrapped[2]) if wrapped else text


def normalise(text: str) -> str:
    """Reduce a text, so that case, spacing, wrapping and a leading article do not count."""
    folded = " ".join(unicodedata.normalize("NFKC", trim(text)).casefold().split())
    return re.sub(r"^(?:the|an?) (?=\w\w)", "", folded.replace("\u2019", "'"))
