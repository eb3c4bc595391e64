"""Finds the answer that a solution gives. There is a module for each kind of answer."""

from collections.abc import Sequence
from typing import Literal

from cobeam.reasoning.answers import choices as choice_answers
from cobeam.reasoning.answers import formulas, numbers, words
from cobeam.reasoning.answers.statements import (
    Statement,
    ending,
    invented_questions,
    reply_of,
    statements,
)

Kind = Literal["number", "math", "choice", "boolean", "text"]


def extract_answer(
    solution: str, kind: Kind = "number", choices: Sequence[str] = (), *, truncated: bool = False
) -> str | None:
    """The last answer stated outright, or else the one that a complete solution ends on.

    Only the reply counts: reasoning before it is ignored, unfinished reasoning earns nothing, and
    so does whatever follows a question that the model puts to itself after its answer.
    """

    def stated(text: str, cut_off: bool) -> str | None:
        answers = (_read(each, kind, choices) for each in statements(text, cut_off))
        return next(filter(None, answers), None)

    reply = reply_of(solution)
    for start, set_apart in invented_questions(reply):
        before = reply[:start]
        answer = stated(before, False)
        if answer or (set_apart and (answer := _implied(before, kind, choices))):
            return answer
    return stated(reply, truncated) or (None if truncated else _implied(reply, kind, choices))


def _read(statement: Statement, kind: Kind, choices: Sequence[str]) -> str | None:
    match kind:
        case "number":
            return numbers.read_number(statement)
        case "math":
            return formulas.read_formula(statement)
        case "choice":
            return choice_answers.read_choice(statement.sentence, choices)
        case "boolean":
            return words.read_boolean(statement.sentence)
        case "text":
            return words.read_text(statement)


def _implied(reply: str, kind: Kind, choices: Sequence[str]) -> str | None:
    """The answer of a reply that never says "the answer is"."""
    last = ending(reply)
    match kind:
        case "number":
            return numbers.last_number(reply)
        case "math":
            return formulas.last_formula(last) or numbers.last_number(reply)
        case "choice":
            return choice_answers.read_choice(last, choices)
        case "boolean":
            return words.read_boolean(last) or words.opening_boolean(reply)
        case "text":
            return words.trim(reply.strip().rpartition("\n")[2]) or None
