"""How a run's answers are graded beyond equivalence: within a tolerance, or by a model."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from cobeam.reasoning.answers.numbers import bare_number, parse_number
from cobeam.reasoning.formats import FileName, ModelName
from cobeam.reasoning.prompts import fill

Cause = Literal["outvoted", "pruned", "cut_off", "unparsed", "timeout", "none_right", "unknown"]

# Why an answer is not right. The first that holds counts.
CAUSES: dict[Cause, str] = {
    "outvoted": "a right answer lost the vote or the ranking",
    "pruned": "a right answer was pruned",
    "cut_off": "the output was cut off",
    "unparsed": "no answer could be read",
    "timeout": "grading took too long",
    "none_right": "no candidate was right",
    "unknown": "not known until it is regraded",  # The run is from before causes were stored.
}
GRADER_PLACEHOLDERS = ("{question}", "{gold}", "{response}")
GRADER_CHAT = "grader_chat"  # Among a run's templates: the grader's chat of one message.

_TOLERANCE = re.compile(r"((\d{1,20}(\.\d{0,20})?|\.\d{1,20})([eE][+-]?\d\d?)?%?)?")
_VERDICT = re.compile(
    r"\W*(?:(?:answer|verdict)\W+)?(yes|no|correct|incorrect)\b(?!\W+or\b|/)", re.I
)
_RESPONSE_CHARACTERS = 4000


def _check_tolerance(given: object) -> str:
    if not _TOLERANCE.fullmatch(text := str(given).replace(" ", "")):
        raise ValueError("it must be a distance, such as 0.01, or a share of the gold, such as 1%")
    return text


class GradingSettings(BaseModel):
    tolerance: Annotated[str, BeforeValidator(_check_tolerance)] = Field(
        default="", description="A number this close to the gold is right, as in 0.01 or 1%"
    )
    grader: ModelName = Field(default="", description="A model that grades answers in free text")
    grader_prompt: FileName = Field(
        default="grader", description="Its prompt: a file with {question}, {gold} and {response}"
    )

    def is_close(self, answer: str, gold: str) -> bool:
        """Say whether both are numbers, and within the tolerance."""
        if not self.tolerance:
            return False
        given, right = (parse_number(bare_number(text) or "") for text in (answer, gold))
        if given is None or right is None:
            return False
        unit = abs(right) / 100 if self.tolerance.endswith("%") else 1
        return abs(given - right) <= Fraction(self.tolerance.removesuffix("%")) * unit


def grader_request(template: str, question: str, golds: Sequence[str], response: str) -> str:
    """Word what the grader is asked. Of a long response it sees the end."""
    shown = response.strip()[-_RESPONSE_CHARACTERS:]
    return fill(template, question=question, gold="\n".join(golds), response=shown).rstrip()


def read_verdict(reply: str) -> bool | None:
    """Say whether the grader finds the response right; None unless its reply opens with that."""
    found = _VERDICT.match(reply)
    return found[1].lower() in ("yes", "correct") if found else None
