"""Finds the answer that a solution gives. There is a module for each kind of answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from cobeam.reasoning.answers import choices as choice_answers
from cobeam.reasoning.answers import formulas, numbers, words
from cobeam.reasoning.answers.statements import (
    Statement,
    before_invented_questions,
    ending,
    is_working,
    statements,
    without_step_labels,
)
from cobeam.reasoning.chat_marks import ThinkingMarks, reply_of

Kind = Literal["number", "math", "choice", "boolean", "text"]

_GIVING_UP = re.compile(
    r"\b(?:unknown|unclear|undetermined|indeterminate|(?:not enough|insufficient) (?:info|data)\w*"
    r"|(?:cannot|can't|can not|impossible to|not possible to) "
    r"(?:be )?(?:determin|tell|say|know)\w*)\b[^\d$\\=]*$",
    re.I,
)
_LONGEST_ANSWER = 1000


def extract_answer(
    solution: str,
    kind: Kind = "number",
    choices: Sequence[str] = (),
    *,
    truncated: bool = False,
    marks: ThinkingMarks | None = None,
) -> str | None:
    """Find a solution's answer, by these rules in turn.

    1. Only the reply counts. Reasoning, and whatever follows the end of the turn, are dropped.
    2. A reply is over at a question that the model puts to itself after it has answered.
    3. The last answer that is stated outright counts, unless the reply denies it later.
    4. Without one, a complete reply answers with the option it opens with, or what it ends on.

    `marks` are the model's own marks for reasoning, if they are not among the known ones.
    """
    reader, reply = _Reader(kind, choices), reply_of(solution, marks)
    for passage, all_before in before_invented_questions(reply):
        if answer := reader.stated(passage, truncated=False)[0]:
            return answer
        if all_before and (answer := reader.implied(all_before)):
            return answer
    answer, rest = reader.stated(reply, truncated)
    return answer or (None if truncated else reader.implied(rest))


@dataclass(frozen=True)
class _Reader:
    kind: Kind
    choices: Sequence[str]

    def stated(self, reply: str, truncated: bool) -> tuple[str | None, str]:
        """Give the stated answer, and the part of the reply that could still imply one."""
        denied, start = set[str | None](), 0
        for statement in statements(reply, truncated):
            if statement.denial and (answer := self._read_negated(statement)):
                return answer, ""
            answer = self._read(statement)
            if statement.denial:
                denied.add(answer)
                start = max(start, statement.end)
            elif answer is None and self._declines(statement):
                return None, ""
            elif answer and answer not in denied:
                return answer, ""
        return None, reply[start:]

    def implied(self, reply: str) -> str | None:
        """Give the answer of a reply that never states one."""
        last = without_step_labels(ending(reply))
        match self.kind:
            case "number" | "math" if _GIVING_UP.search(last):
                return None
            case "number":
                return numbers.last_number(reply)
            case "math":
                return formulas.last_formula(last) or numbers.last_number(reply)
            case "choice":
                return choice_answers.implied_choice(reply, self.choices)
            case "boolean":
                return words.read_boolean(last) or words.opening_boolean(reply)
            case "text":
                line = reply.strip().rpartition("\n")[2][-_LONGEST_ANSWER:]
                return words.trim(without_step_labels(line)) or None

    def _read(self, statement: Statement) -> str | None:
        if statement.enclosed:
            if is_working(statement.text) and (answer := self.implied(statement.text)):
                return answer
            first = replace(statement, text=statement.text[:_LONGEST_ANSWER], enclosed=False)
            return self._read(first) or self.implied(statement.text)
        match self.kind:
            case "number" | "math" if _GIVING_UP.search(statement.sentence[:100]):
                return numbers.read_number(statement) if not statement.boxed else None
            case "number":
                return numbers.read_number(statement)
            case "math":
                return formulas.read_formula(statement)
            case "choice":
                return choice_answers.read_choice(self._sentence(statement), self.choices)
            case "boolean":
                return words.read_boolean(statement.sentence)
            case "text":
                return words.read_text(statement)

    def _read_negated(self, statement: Statement) -> str | None:
        """Read an answer that has "not" as a part of it, such as "not guilty"."""
        whole = replace(statement, text=statement.denial + statement.text)
        if self.kind == "choice":
            return choice_answers.letter_of_text(whole.sentence, self.choices)
        return self._read(whole) if self.kind in ("text", "boolean") else None

    def _sentence(self, statement: Statement) -> str:
        """Give its first sentence, which does not end at an option's label, as in "B. basalt"."""
        text = statement.text[:_LONGEST_ANSWER]
        for letter, option in zip(choice_answers.LETTERS, self.choices, strict=False):
            text = text.replace(f"{letter}. {option}", f"{letter}) {option}")
        return replace(statement, text=text).sentence

    def _declines(self, statement: Statement) -> bool:
        """Tell whether a statement gives up or hedges, so that nothing before it stands."""
        sentence = self._sentence(statement)
        hedges = self.kind in ("choice", "boolean") and re.search(r"\bor\b|\w/\w", sentence)
        return bool(hedges or _GIVING_UP.search(sentence))
