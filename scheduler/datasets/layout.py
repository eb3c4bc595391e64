"""Which column is which."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cobeam.reasoning.answers import Kind
from cobeam.scheduler.files.records import Header, Record, fold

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
    "context": ("context", "passage"),
    "choices": ("choices", "options"),
    "id": ("id", "problem_id", "question_id", "unique_id", "qid"),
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
    sheet: str | None = None
    config: str | None = None
    split: str | None = None

    @cached_property
    def named(self) -> dict[str, str]:
        """The columns that the user has named, by their role."""
        given = {role: getattr(self, f"{role}_column") for role in USUAL_NAMES}
        return {role: fold(name) for role, name in given.items() if name}

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The names to look for in each role."""
        taken = self.named.values()
        free = {role: [n for n in names if n not in taken] for role, names in USUAL_NAMES.items()}
        return free | {role: [name] for role, name in self.named.items()}

    @property
    def header(self) -> Header:
        usual = [name for names in self.names.values() for name in names]
        return Header(self.names["question"], usual, "; --question-column names another")

    def text(self, record: Record, role: str) -> str | None:
        """The value in that role. Two columns that could both have it must agree."""
        found = {
            name: text
            for name in self.names[role]
            if name in record.fields and (text := record.text(name)) is not None
        }
        if len(found) > 1 and role != "id" and len(set(found.values())) > 1:
            both = " and ".join(map(repr, found))
            raise record.fault(f"{both} could each be the {role}; choose with --{role}-column")
        return next(iter(found.values()), None)
