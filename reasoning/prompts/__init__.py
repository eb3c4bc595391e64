"""Prompt templates: text files with placeholders in them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.chat_marks import ThinkingMarks, opening_at_end
from cobeam.reasoning.errors import InputError

PLACEHOLDER = "{question}"
_PATH = re.compile(r"\S*\.(?:txt|md|prompt)|[.~]*/\S*/\S+|[.~]+/\S+")
Turn = tuple[str, str]  # Of a chat: the role, and what it said.


@dataclass(frozen=True)
class Prompt:
    template: str
    chat: bool = False  # The template is a whole conversation, in a model's chat format.
    marks: ThinkingMarks | None = None  # The model's own, if they are not among the known ones.
    turns: tuple[Turn, ...] = ()  # For an endpoint: those that `template` opens with, spelt out.
    said: str = ""  # How the question begins, if the template has that as earlier turns.
    shared: int | None = None  # How much of it every problem has, if not all before the question.

    @property
    def parts(self) -> tuple[str, str]:
        """The text before the question, which may itself spell the placeholder, and that after."""
        opening, _, closing = self.template.rpartition(PLACEHOLDER)
        return opening, closing

    @property
    def preamble(self) -> str:
        """The part that every problem shares."""
        return self.parts[0][: self.shared]

    @property
    def question_marker(self) -> str:
        """What stands before a question on its line, such as "Question:". May be empty."""
        return "" if self.chat else self.preamble.rpartition("\n")[2].strip()

    @property
    def reply_opening(self) -> str:
        """The tag with which the chat template opens the reasoning, and which a reply lacks."""
        return opening_at_end(self.template, self.marks)

    def render(self, question: str) -> str:
        return question.replace(self.said, "", 1).join(self.parts)

    def answer_in(
        self, solution: str, kind: Kind, choices: Sequence[str], *, truncated: bool
    ) -> str | None:
        """Extract the answer of a solution that was written after this prompt."""
        whole = self.reply_opening + solution
        return extract_answer(whole, kind, choices, truncated=truncated, marks=self.marks)


def as_messages(turns: Sequence[Turn]) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in turns]


def spell_out(turns: Sequence[Turn]) -> str:
    """Write a chat's earlier turns as plain text. A system's text alone needs no label."""
    if all(role == "system" for role, _ in turns):
        return "".join(f"{text}\n" for _, text in turns)
    return "".join(f"{role.capitalize()}: {text}\n" for role, text in turns) + "User: "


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


def load_system(setting: str) -> str:
    """Read the file of that name. Any other text is meant as it is, unless it is like a path."""
    is_file = os.path.isfile(path := os.path.expanduser(setting))  # noqa: PTH111, PTH113
    return load_template(path, ()).strip() if is_file or _PATH.fullmatch(setting) else setting
