"""Gold answers: their kind, and the form that they are graded in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.answers.choices import LETTERS, letter_of_text
from cobeam.reasoning.answers.formulas import is_formula
from cobeam.reasoning.answers.numbers import bare_number
from cobeam.reasoning.answers.words import BOOLEANS, normalise
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.layout import ChoiceAnswers

LETTER = re.compile(r"\(?([A-Za-z])[).]?")

_LABELLED = re.compile(r"\(?([A-Z])[).:] +(.+)", re.S)
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+|-?\d{1,3}(?: \d{3})+(?:,\d+)?")
_DATE_OR_TIME = re.compile(r"\d+([/.-])\d+\1\d+|\d\d?:\d\d(?::\d\d)?(?: ?[apAP]\.?[mM]\.?)?")
_QUANTITY = re.compile(r"(\S+) [^\W\d]{2,}\.?")
_MISSING = {"nan", "n/a", "#n/a", "null"}
_READINGS: tuple[ChoiceAnswers, ...] = get_args(ChoiceAnswers)


@dataclass(slots=True)
class Draft:
    """A row whose kind and gold answer are not yet settled."""

    place: str
    text: str  # The question, or an output to grade.
    gold: str | None
    kind: Kind | None
    choices: tuple[str, ...]

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.place}: the answer {str(self.gold)[:40]!r} {cause}")


def final_part(answer: str) -> str:
    """Some datasets give a worked solution as the answer."""
    if "####" in answer:
        return answer.rpartition("####")[2].strip()
    return (extract_answer(answer, "math") or answer) if "\\boxed" in answer else answer


def infer_kind(draft: Draft) -> Kind | None:
    if draft.choices:
        return "choice"
    if (gold := draft.gold) is None:
        return None
    if bare_number(gold) and not gold.startswith(("0,", "-0,")):
        return "number"
    if gold.lower() in BOOLEANS:
        return "boolean"
    if gold.lower() in _MISSING:
        raise draft.fault("looks like a missing value; leave it blank, or add --kind text")
    if _DATE_OR_TIME.fullmatch(gold) or LETTER.fullmatch(gold):
        return "text"
    has_symbols = not gold.replace(" ", "").isalpha()
    return "math" if has_symbols and is_formula(gold) else "text"


def check_not_mistyped(drafts: Sequence[Draft]) -> None:
    """Among numbers, "3,5" or "5 kg" is more likely a number than a list or a text."""
    others = [draft for draft in drafts if draft.kind in ("math", "text") and draft.gold]
    for draft in others:
        gold = str(draft.gold)
        quantity = _QUANTITY.fullmatch(gold)
        if not (_DECIMAL_COMMA.fullmatch(gold) or (quantity and bare_number(quantity[1]))):
            return
    if others:
        raise others[0].fault(
            "may be a number with a decimal comma or a unit; write it like 1234.5, "
            "or add --kind math or --kind text"
        )


def settle_gold(draft: Draft) -> str | None:
    """For every kind but `choice`."""
    gold = draft.gold
    if gold is None:
        return None
    if draft.kind == "number" and not bare_number(gold):
        raise draft.fault("is not a number")
    if draft.kind == "boolean":
        if (said := (BOOLEANS | {"1": "yes", "0": "no"}).get(normalise(gold))) is None:
            raise draft.fault("is neither yes nor no")
        return said
    wrapped = re.fullmatch(r"\$+([^$]+)\$+", gold) if draft.kind == "math" else None
    return wrapped[1].strip() if wrapped else gold


def settle_letters(drafts: Sequence[Draft], given: ChoiceAnswers | None) -> None:
    """Make each gold a letter, by the one way of reading them that fits the whole file."""
    readings = {how: [_letter(d, how) for d in drafts] for how in ([given] if given else _READINGS)}
    fitting = {how: letters for how, letters in readings.items() if all(letters)}
    if not fitting and not given:  # A file may mix letters and texts, where no row could be both.
        both = zip(readings["letter"], readings["text"], strict=True)
        readings["letter"] = [None if a and b and a != b else a or b for a, b in both]
        fitting = {"letter": readings["letter"]} if all(readings["letter"]) else {}
    if not fitting:
        best = min(readings.values(), key=lambda letters: letters.count(None))
        raise drafts[best.index(None)].fault("names none of the options, or more than one")
    for draft, *letters in zip(drafts, *fitting.values(), strict=True):
        if len(set(letters)) > 1:
            ways = " or ".join(fitting)
            raise draft.fault(f"could name different options; add --choice-answers {ways}")
        draft.gold = letters[0]


def _letter(draft: Draft, how: ChoiceAnswers) -> str | None:
    gold, letters = str(draft.gold), list(LETTERS[: len(draft.choices) or None])
    if how == "text":
        return letter_of_text(gold, draft.choices)
    if how == "letter":
        labelled = _LABELLED.fullmatch(gold)
        if labelled and labelled[1] == letter_of_text(labelled[2], draft.choices):
            return labelled[1]
        found = LETTER.fullmatch(gold)
        return found[1].upper() if found and found[1].upper() in letters else None
    index = int(gold) - (how == "index1") if re.fullmatch(r"\d\d?", gold) else -1
    return letters[index] if 0 <= index < len(draft.choices) else None
