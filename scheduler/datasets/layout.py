"""What the user says about a dataset's columns, and the names that they usually have."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from typing import Literal

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.scheduler.datasets.files.records import Header, fold

ChoiceAnswers = Literal["letter", "text", "index0", "index1"]

USUAL_NAMES = {
    "question": ("question", "problem", "input", "prompt"),
    "answer": (
        "answer",
        "target",
        "gold",
        "gold_answer",
        "final_answer",
        "correct_answer",
        "answerkey",
    ),
    "accepted": ("accepted_answers", "acceptable_answers", "alternative_answers", "answer_aliases"),
    "context": ("context", "passage"),
    "choices": ("choices", "options"),
    "id": ("id", "problem_id", "question_id", "unique_id", "qid"),
}
# These count only in a row that has none of the usual names.
OTHER_NAMES = {
    "question": (
        *("messages", "conversation", "conversations", "stem", "query", "instruction"),
        *("ctx", "goal"),
    ),
    "answer": (
        *("expected_answer", "ground_truth", "gt_answer", "gt", "reference_answer", "answer_key"),
        *("answers", "targets", "gold_label", "correct_option", "correct_choice"),
    ),
    "accepted": (),
    "context": ("body", "story", "article", "paragraph", "premise", "premises"),
    "choices": ("answer_choices", "endings", "target_scores", "mc1_targets"),
    "id": (),
}


@dataclass(frozen=True)
class Layout:
    """What the user says about a dataset. Whatever is left out is found or inferred."""

    question_column: str | None = None
    answer_column: str | None = None
    context_column: str | None = None
    choices_column: str | None = None
    id_column: str | None = None
    kind: Kind | None = None
    choice_answers: ChoiceAnswers | None = None
    no_header: bool = False
    sheet: str | None = None
    config: str | None = None
    split: str | None = None
    accepted_column: str | None = None

    @cached_property
    def named(self) -> dict[str, str]:
        """The columns that the user has named, by their role."""
        given = {role: getattr(self, f"{role}_column") for role in USUAL_NAMES}
        return {role: fold(name) for role, name in given.items() if name}

    @property
    def header(self) -> Header:
        names = {role: (*USUAL_NAMES[role], *OTHER_NAMES[role]) for role in USUAL_NAMES}
        names |= {role: (name,) for role, name in self.named.items()}
        return Header(
            names["question"],
            [name for each in names.values() for name in each],
            "; name another with --question-column, or add --no-header if it has no header",
            self._column_names if self.no_header else None,
        )

    def _column_names(self, width: int) -> list[str]:
        """Number the columns if the user names any; else take question, options and answer."""
        if self.named:
            numbers = [str(number) for number in range(1, width + 1)]
            return numbers if self.question_column else ["question", *numbers[1:]]
        if width == 3 or width > len(ascii_uppercase) + 2:
            raise InputError(
                f"of {width} columns, the second could be the question or the answer; "
                "name them by number, as in --question-column 2 --answer-column 3"
            )
        return ["question", *ascii_uppercase[: max(0, width - 2)], "answer"][:width]
