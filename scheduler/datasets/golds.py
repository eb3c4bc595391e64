"""Gold answers: their kind, and the form that they are graded in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.answers.choices import LETTERS, letter_of_text
from cobeam.reasoning.answers.formulas import is_formula
from cobeam.reasoning.answers.numbers import bare_number
from cobeam.reasoning.answers.numerals import localised, plain
from cobeam.reasoning.answers.words import BOOLEANS, normalise
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import Turn
from cobeam.scheduler.datasets.layout import ChoiceAnswers

LETTER = re.compile(r"\(?([A-Za-z])[).]?")

_LABELLED = re.compile(r"\(?([A-Z])[).:] +(.+)", re.S)
_SEVERAL = re.compile(r"\(?[A-Z](?:(?:,? and |[,;] ?| )?[A-Z])++\)?")
_UNIT_IN_BRACKETS = re.compile(r"(?<=\d) \((?:[^\W\d]++(?:\.? |[./']|(?<=\w\w)-)?)++\)$")
_THOUSANDS_OR_DECIMALS = re.compile(r"\D{0,2}[1-9]\d{0,2}[.,]\d{3}\D{0,2}")
_FORMULAS = re.compile(r"\$++[^$]++\$++(?:[,;]? ?(?:and |or )?\$++[^$]++\$++)*+\.?")
_DATE_OR_TIME = re.compile(r"\d+([/.-])\d+\1\d+|\d\d?:\d\d(?::\d\d)?(?: ?[apAP]\.?[mM]\.?)?")
_QUANTITY = re.compile(r"(\S+) [^\W\d]{2,}\.?|(?:about|approx\.?|approximately|ca\.|~) ?(\S+)")
_MISSING = {"nan", "n/a", "null"}
_MISSING_AMONG_NUMBERS = {
    "-",
    "--",
    "\u2013",
    "\u2014",
    "?",
    "na",
    "none",
    "tbd",
    "inf",
    "infinity",
}
_LOOKS_MISSING = "looks like a missing value; leave it blank, or add --kind text"
_LONGEST_NUMBER = 200
_READINGS: tuple[ChoiceAnswers, ...] = get_args(ChoiceAnswers)


@dataclass(slots=True)
class Draft:
    """A row whose kind and gold answer are not yet settled."""

    place: str
    text: str  # The question, or an output to grade.
    gold: str | None
    kind: Kind | None
    choices: tuple[str, ...]
    labels: tuple[str, ...] = ()  # Of the choices, if the file has its own.
    decimal_commas: bool = False
    turns: tuple[Turn, ...] = ()  # Of a chat, before the question.
    accepted: Sequence[str] = ()  # Answers that count beside `gold`.

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.place}: the answer {str(self.gold)[:40]!r} {cause}")


def rewrite_numbers(drafts: Sequence[Draft]) -> None:
    """Drop the unit of "9 (apples)", and read "45 000" and "3,5" where they can only be numbers."""
    local, has_formulas = [], False
    for draft in (draft for draft in drafts if draft.kind in (None, "number")):
        if _is_number(gold := str(draft.gold)):
            continue
        if _is_number(without_unit := _UNIT_IN_BRACKETS.sub("", gold)):
            draft.gold = without_unit
        elif len(gold) < _LONGEST_NUMBER and bare_number(localised(plain(gold))):
            local.append(draft)
        else:
            has_formulas |= infer_kind(draft) == "math"
    local = [draft for draft in local if draft.kind or not has_formulas]  # There, 3,5 is a list.
    commas = [draft for draft in local if re.search(r",(?!\d{3}\b)|^-?0,", str(draft.gold))]
    for draft in commas:
        if not (draft.kind or (draft.decimal_commas and len(commas) > 1)):
            raise draft.fault(
                "may be a number with a decimal comma, or a list; add --kind number or --kind math"
            )
    for draft in drafts if commas else ():
        if draft.kind in (None, "number") and _THOUSANDS_OR_DECIMALS.fullmatch(str(draft.gold)):
            raise draft.fault(
                f"could have thousands or decimals, beside {commas[0].gold!r}; write it another way"
            )
    for draft in local:
        draft.gold = bare_number(localised(plain(str(draft.gold))))


def infer_kind(draft: Draft) -> Kind | None:
    if draft.choices:
        return "choice"
    if (gold := draft.gold) is None:
        return None
    if _is_number(gold):
        return "number"
    if gold.lower() in BOOLEANS:
        return "boolean"
    if gold.lower() in _MISSING:
        raise draft.fault(_LOOKS_MISSING)
    if _DATE_OR_TIME.fullmatch(gold) or LETTER.fullmatch(gold):
        return "text"
    has_symbols = not gold.replace(" ", "").isalpha()
    return "math" if has_symbols and is_formula(gold) else "text"


def check_not_mistyped(drafts: Sequence[Draft]) -> None:
    """Refuse a likely slip: among numbers, "5 kg" is hardly a text, and "?" no answer."""
    others = [draft for draft in drafts if draft.kind in ("math", "text") and draft.gold]
    has_numbers = any(draft.kind == "number" for draft in drafts)
    causes = []
    for draft in others:
        quantity = _QUANTITY.fullmatch(gold := str(draft.gold))
        if quantity and bare_number(quantity[1] or quantity[2]):
            causes.append(
                "may be a number with a word, or a text; drop the word, or add --kind text"
            )
        elif has_numbers and gold.lower() in _MISSING_AMONG_NUMBERS:
            causes.append(_LOOKS_MISSING)
        else:
            return
    if others:
        raise others[0].fault(causes[0])


def names_option(gold: str, choices: tuple[str, ...]) -> bool:
    draft = Draft("", "", gold, "choice", choices)
    return bool(_letter(draft, "letter") or _letter(draft, "text"))


def settle_gold(draft: Draft) -> str | None:
    """Put a gold answer in its usual form, for every kind but `choice`."""
    gold = draft.gold
    if gold is None:
        return None
    if draft.kind == "number" and not bare_number(gold):
        raise draft.fault("is not a number")
    if draft.kind == "boolean":
        if (said := (BOOLEANS | {"1": "yes", "0": "no"}).get(normalise(gold))) is None:
            raise draft.fault("is neither yes nor no")
        return said
    is_wrapped = draft.kind == "math" and _FORMULAS.fullmatch(gold)
    return gold.removesuffix(".").replace("$", "").strip() if is_wrapped else gold


def settle_letters(drafts: Sequence[Draft], given: ChoiceAnswers | None) -> None:
    """Make each gold a letter, by the one way of reading them that fits the whole file."""
    readings = {how: [_letter(d, how) for d in drafts] for how in ([given] if given else _READINGS)}
    fitting = {how: letters for how, letters in readings.items() if all(letters)}
    if "letter" in fitting and all(draft.labels for draft in drafts):  # They number themselves.
        fitting = {how: each for how, each in fitting.items() if not how.startswith("index")}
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


def _is_number(gold: str) -> bool:
    return bool(bare_number(gold)) and not gold.startswith(("0,", "-0,"))


def _letter(draft: Draft, how: ChoiceAnswers) -> str | None:
    gold, letters = str(draft.gold), list(LETTERS[: len(draft.choices) or None])
    if how == "text":
        return letter_of_text(gold, draft.choices)
    if how == "letter":
        own = dict(zip(map(str.lower, draft.labels), letters, strict=False))
        if gold.lower() in own:
            return own[gold.lower()]
        labelled = _LABELLED.fullmatch(gold)
        if labelled and labelled[1] == letter_of_text(labelled[2], draft.choices):
            return labelled[1]
        found = LETTER.fullmatch(gold)
        named = [found[1].upper()] if found else re.findall("[A-Z]", gold)
        is_set = (found or _SEVERAL.fullmatch(gold)) and len(named) == len({*named} & {*letters})
        return "".join(sorted(named)) if is_set else None
    whole = re.fullmatch(r"(\d\d?)(?:\.0)?", gold)
    index = int(whole[1]) - (how == "index1") if whole else -1
    return letters[index] if 0 <= index < len(draft.choices) else None
