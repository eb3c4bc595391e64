"""Multiple choice: an answer is the letter of an option, however it was named."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from cobeam.reasoning.answers.numbers import same_number
from cobeam.reasoning.answers.words import normalise, trim

LETTERS = ascii_uppercase

_LEADING = re.compile(
    r"(?i:(?:option|choice) )?(?:[(\[](?P<a>[A-Za-z])[)\]]|(?P<b>[A-Za-z])(?:\)|$)"
    # "A" and "I" also begin sentences.
    r"|(?P<c>[A-Z])(?=[.:,;] | [-(]| (?:because|since|as|is|or|and)\b)|(?P<d>[B-HJ-Z])(?= ))"
)
_NAMED = re.compile(r"\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b|\bis ([A-Z])$")
_ANOTHER = re.compile(r"(?:,| or| and|, or|/) ?\(?[A-Z]\b(?! \w)")
_AGAINST = re.compile(r"\b(?:because|since|but|not|rather than|instead of)\b|n't\b")


def list_choices(choices: Sequence[str]) -> str:
    """What follows a question in its prompt."""
    lines = [f"\n({letter}) {text}" for letter, text in zip(LETTERS, choices, strict=False)]
    return "\nOptions:" + "".join(lines) if lines else ""


def letter_of_text(text: str, choices: Sequence[str]) -> str | None:
    """The one option that is this text: exactly, or failing that loosely, or by value."""
    for same in (str.__eq__, lambda a, b: normalise(a) == normalise(b), same_number):
        if found := [place for place, choice in enumerate(choices) if same(choice, text)]:
            return LETTERS[found[0]] if len(found) == 1 else None
    return None


def read_choice(sentence: str, choices: Sequence[str]) -> str | None:
    """None if the sentence names no option, or several. Without `choices` any letter will do."""
    letters = set(LETTERS[: len(choices) or None])
    text = trim(sentence)
    bare = trim(re.sub(r"[*$]|\\[()]|\\(?= )", "", text))
    if bare not in letters and (letter := letter_of_text(text, choices)):
        return letter
    if leading := _LEADING.match(bare):
        letter = next(filter(None, leading.groups())).upper()
        if letter in letters:
            return None if _ANOTHER.match(bare, leading.end()) else letter

    claim = _AGAINST.split(bare, maxsplit=1)[0]
    named = {"".join(groups) for groups in _NAMED.findall(claim)} & letters
    found = named or _mentioned(normalise(claim), choices)
    return found.pop() if len(found) == 1 else None


def _mentioned(claim: str, choices: Sequence[str]) -> set[str]:
    """The options whose text is in the claim, other than as part of a longer option's."""
    found = set()
    for place in sorted(range(len(choices)), key=lambda place: -len(choices[place])):
        if text := normalise(choices[place]):
            whole = rf"(?<![\w/.-]){re.escape(text)}(?![\w/]|[.,]\d)"
            claim, mentions = re.subn(whole, " ", claim)
            found |= {LETTERS[place]} if mentions else set()
    return found
