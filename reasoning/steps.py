"""Where a step ends, and where a whole solution does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from cobeam.reasoning.chat_marks import blank_reasoning
from cobeam.reasoning.models import Completion
from cobeam.reasoning.prompts import Prompt

STEP_MARKER = "Step"

# Within a line only "Step 3:" opens a step, since "as in Step 2" refers back to one.
_NEXT_STEP = re.compile(rf"(?<=\n){STEP_MARKER}|(?<=[.!?])(?P<inline> +)(?={STEP_MARKER} ?\d+:)")
_ANSWER_MARKER = re.compile(r"final answer is", re.IGNORECASE)
_ANSWER_LINE = re.compile(rf"{_ANSWER_MARKER.pattern}[^\w]*+\w.*\n", re.IGNORECASE)


@dataclass(frozen=True)
class Passage:
    """A sample, cut to the part that counts."""

    text: str
    finished: bool
    cut_short: bool = False


def solution_stops(question_marker: str) -> tuple[str, ...]:
    return (f"\n{question_marker}",) if question_marker else ()


def step_stops(question_marker: str) -> tuple[str, ...]:
    return (f"\n{STEP_MARKER}", *solution_stops(question_marker))


def cut_at_stop(text: str, stops: Sequence[str], question_marker: str, before: str) -> str | None:
    """Cut a sample's text after its first stop string; None if it has none.

    A next question does not count inside reasoning, which `before` may have opened.
    """
    ends = []
    for stop in (stop for stop in stops if stop in text):
        waits = stop in solution_stops(question_marker)
        searched = blank_reasoning(before + text)[len(before) :] if waits else text
        ends += [searched.index(stop) + len(stop)] if stop in searched else []
    return text[: min(ends)] if ends else None


def cut_solution(sample: Completion, question_marker: str, before: str = "") -> Passage:
    """Cut a sample after its final answer or before an invented next question.

    `before` is the solution so far, whose last line the sample may be completing. Inside a
    model's reasoning, neither ends anything.
    """
    text = before + sample.text
    reply = blank_reasoning(text)
    ends = [line.end()] if (line := _ANSWER_LINE.search(reply)) else []
    if question_marker and (at := f"\n{reply}".find(f"\n{question_marker}")) >= 0:
        ends.append(at)
    if ends or sample.ending == "eos":
        # Without its trailing whitespace, the same last step is one candidate however it ended.
        return Passage(text[len(before) : min(ends, default=None)].rstrip(), finished=True)
    return Passage(sample.text, finished=False, cut_short=sample.ending == "length")


def cut_trace(sample: Completion, prompt: Prompt, before: str = "") -> Passage:
    """Cut a sample as its prompt requires. A chat ends when the model says so, not at a phrase."""
    if not prompt.chat:
        return cut_solution(sample, prompt.question_marker, prompt.reply_opening + before)
    return Passage(sample.text, sample.ending == "eos", cut_short=sample.ending == "length")


def cut_step(sample: Completion, question_marker: str, before: str) -> Passage:
    """Cut a sample to its first step."""
    solution = cut_solution(sample, question_marker, before)
    if not (boundary := _NEXT_STEP.search(solution.text)):
        return solution
    text = solution.text[: boundary.start()] + ("\n" if boundary["inline"] else "")
    finished = bool(_ANSWER_LINE.search(blank_reasoning(before + text)))
    return Passage(text.rstrip() if finished else text, finished)


def split_steps(solution: str) -> list[str]:
    """Split a solution at its step markers, or without any at its paragraphs."""
    cuts = [boundary.end() for boundary in re.finditer(rf"\n(?={STEP_MARKER})", solution)]
    pieces = [solution[start:end] for start, end in pairwise([0, *cuts, len(solution)])]
    return [step for step in (pieces if cuts else solution.split("\n\n")) if step.strip()]
