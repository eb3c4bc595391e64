"""Multiple choice: an answer is the letters of its options, however they were named."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from cobeam.reasoning.answers.numbers import same_number
from cobeam.reasoning.answers.numerals import in_ascii
from cobeam.reasoning.answers.statements import first_sentence, last_sentences, without_step_labels
from cobeam.reasoning.answers.words import normalise, trim

LETTERS = ascii_uppercase

_LEADING = re.compile(
    r"(?i:(?:la |the )?(?:options?|choices?|opción|вариант) |选项 ?)?"
    r"(?:[(\[](?P<a>[A-Za-z])[)\]]|(?P<b>[A-Za-z])(?:\)|$)"
    # "A" and "I" also begin sentences.
    r"|(?P<c>[A-Z])(?=[.:,;] |[,/] ?[A-Z]\b| [-(&]| (?:because|since|as|is|or|and)\b"
    r"| ?[^\0-\u0dff])|(?P<d>[B-HJ-Z])(?= ))"
)
_NAMED = re.compile(r"\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b|\bis ([A-Z])$")
_ALSO = re.compile(r"(?:,? and |, ?| ?[&、和] ?)(?=\(?[A-Z](?:\)|\b(?! (?!and\b|or\b)\w)))")
_OR_ELSE = re.compile(r",? ?\(?(?:or\b|oder\b|ou\b|或|/)")
_AGAINST = re.compile(
    r"\b(?:because|since|but|not|rather than|instead of|unlike|whereas|while)\b|n't\b", re.I
)
_REJECTED = re.compile(r"\b(?:is|are) (?:not|wrong|incorrect|ruled out)\b|\b(?:is|are)n't\b")
_AFFIRMED = re.compile(
    r"(?:\(([A-Z])\)|\b([A-Z])\b)[^.,;A-Z]{0,40}? is (?:the )?(?:correct|right|best|answer)\b"
)
_LISTED = re.compile(r"^[-*# ]{0,4}(?:Option )?\(?[A-Z][).:]", re.M)
_LONGEST_OPENING = 1000


def list_choices(choices: Sequence[str]) -> str:
    """Write the options as they follow a question in its prompt."""
    lines = [f"\n({letter}) {text}" for letter, text in zip(LETTERS, choices, strict=False)]
    return "\nOptions:" + "".join(lines) if lines else ""


def letter_of_text(text: str, choices: Sequence[str]) -> str | None:
    """Find the one option that is this text: exactly, or failing that loosely, or by value."""
    for same in (str.__eq__, lambda a, b: normalise(a) == normalise(b), same_number):
        if found := [place for place, choice in enumerate(choices) if same(choice, text)]:
            return LETTERS[found[0]] if len(found) == 1 else None
    return None


def read_choice(sentence: str, choices: Sequence[str]) -> str | None:
    """Read the options that a sentence names together, as in "A and C"; None if it hedges.

    Without `choices` any letter will do.
    """
    letters = set(LETTERS[: len(choices) or None])
    text, bare = trim(sentence), _bare(sentence)
    if bare not in letters and (letter := letter_of_text(text, choices)):
        return letter
    if choices and bare == "".join(sorted(letters.intersection(bare))):
        return bare or None
    picked, rest = _leading_letters(bare, choices)
    if picked and picked <= letters:
        return None if _OR_ELSE.match(rest) else "".join(sorted(picked))

    claim = _AGAINST.split(bare, maxsplit=1)[0]
    named = {"".join(groups) for groups in _NAMED.findall(claim)} & letters
    found = named or _mentioned(normalise(claim), choices)
    return found.pop() if len(found) == 1 else None


def implied_choice(reply: str, choices: Sequence[str]) -> str | None:
    """Find the option that a reply calls correct, or else opens with, or else ends on."""
    sentences = [without_step_labels(sentence) for sentence in last_sentences(reply)]
    line = reply.lstrip()[:_LONGEST_OPENING].partition("\n")[0]
    affirmed = {
        found[1] or found[2]
        for sentence in (line, *sentences)
        for found in _AFFIRMED.finditer(sentence.replace("*", ""))
    }
    if len(affirmed) == 1 and (letter := read_choice(affirmed.pop(), choices)):
        return letter
    goes_through_options = len(_LISTED.findall(reply)) > 1
    if not goes_through_options and (letter := _opening_choice(line, choices)):
        return letter
    claims = [sentence for sentence in sentences if not _REJECTED.search(sentence)]
    # The last line of a list of options picks none of them.
    if not claims or (goes_through_options and _LISTED.match(reply.rstrip().rpartition("\n")[2])):
        return None
    return read_choice(claims[-1], choices)


def _opening_choice(line: str, choices: Sequence[str]) -> str | None:
    """Read a first line whose first sentence is only a letter, an option's text, or both."""
    for opening in (line, first_sentence(line)):
        picked, rest = _leading_letters(_bare(opening), choices)
        is_letter = picked and re.fullmatch(r"\W*|,? (?:because|since|as)\b.*", rest)
        if is_letter or letter_of_text(trim(opening), choices):
            return read_choice(opening, choices)
    return None


def _leading_letters(text: str, choices: Sequence[str]) -> tuple[set[str], str]:
    """Take the letters that a text begins with, each with its option's text, and give the rest."""
    picked: set[str] = set()
    while leading := _LEADING.match(text):
        picked.add(letter := next(filter(None, leading.groups())).upper())
        text = text[leading.end() :]
        option = dict(zip(LETTERS, choices, strict=False)).get(letter, "")[:_LONGEST_OPENING]
        if quoted := re.match(rf"[ .:(-]+{re.escape(trim(option))}(?!\w)\)?", text, re.I):
            text = text[quoted.end() :] if option else text
        if not (also := _ALSO.match(text)):
            break
        text = text[also.end() :]
    return picked, text


def _bare(sentence: str) -> str:
    return trim(re.sub(r"[*$]|\\[()]|\\(?= )", "", in_ascii(trim(sentence)))).lstrip("# ")


def _mentioned(claim: str, choices: Sequence[str]) -> set[str]:
    """Find the options whose text is in the claim, other than inside a longer option's."""
    found = set()
    for place in sorted(range(len(choices)), key=lambda place: -len(choices[place])):
        if text := normalise(choices[place]):
            whole = rf"(?<![\w/.-]){re.escape(text)}(?![\w/]|[.,]\d)"
            claim, mentions = re.subn(whole, " ", claim)
            found |= {LETTERS[place]} if mentions else set()
    return found
