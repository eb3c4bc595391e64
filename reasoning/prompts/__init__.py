"""Prompt templates: text files with placeholders in them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.chat_marks import ThinkingMarks, opening_at_end
from cobeam.reasoning.errors import InputError

PLACEHOLDER = "{question}"


@dataclass(frozen=True)
class Prompt:
    template: str
    chat: bool = False  # The template is a whole conversation, in a model's chat format.
    marks: ThinkingMarks | None = None  # The model's own, if they are not among the known ones.

    @property
    def preamble(self) -> str:
        """The part that every problem shares."""
        return self.template.partition(PLACEHOLDER)[0]

    @property
    def question_marker(self) -> str:
        """What stands before a question on its line, such as "Question:". May be empty."""
        return "" if self.chat else self.preamble.rpartition("\n")[2].strip()

    @property
    def reply_opening(self) -> str:
        """The tag with which the chat template opens the reasoning, and which a reply lacks."""
        return opening_at_end(self.template, self.marks)

    def render(self, question: str) -> str:
        return self.template.replace(PLACEHOLDER, question)

    def answer_in(
        self, solution: str, kind: Kind, choices: Sequence[str], *, truncated: bool
    ) -> str | None:
        """Extract the answer of a solution that was written after this prompt."""
        whole = self.reply_opening + solution
        return extract_answer(whole, kind, choices, truncated=truncated, marks=self.marks)


def fill(template: str, **texts: str) -> str:
    """Fill the placeholders in one pass, so that a text which mentions one stays as it is."""
    return re.sub(r"\{(\w+)\}", lambda found: texts.get(found[1], found[0]), template)


def load_template(source: str, placeholders: Sequence[str] = (PLACEHOLDER,)) -> str:
    """Read the built-in prompt of that name, or else the file at that path."""
    built_in = {
        entry.name.removesuffix(".txt"): entry
        for entry in files("cobeam.reasoning.prompts").iterdir()
        if entry.name.endswith(".txt")
    }
    try:
        text = built_in.get(source, Path(source)).read_text(encoding="utf-8-sig")
    except OSError as error:
        names = ", ".join(sorted(built_in))
        raise InputError(
            f"cannot read prompt {source}: {error.strerror} (built-in prompts: {names})"
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"prompt {source} is not UTF-8 text; save it as UTF-8") from error
    for placeholder in placeholders:
        if text.count(placeholder) != 1:
            raise InputError(f"prompt {source} must contain {placeholder} exactly once")
    # The answer starts on a fresh line, however the editor ended the file.
    return text.rstrip() + "\n"
