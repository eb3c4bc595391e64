"""Chooses the prompts of a run: one for each kind of answer, unless the user names one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import Prompt, load_template
from cobeam.reasoning.settings import Settings, StepSettings
from cobeam.reasoning.steps import STEP_MARKER
from cobeam.scheduler.datasets import Dataset
from cobeam.scheduler.datasets.defaults import default_settings
from cobeam.scheduler.models.info import ModelInfo
from cobeam.scheduler.planning import roles
from cobeam.storage.runs import THINKING_MARKS, Problem, RunRecord

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prompts:
    template: str
    by_kind: Mapping[Kind, str]  # For the kinds of answer that take another.
    marks: Mapping[str, str] = field(default_factory=dict)  # The writer's own, for reasoning.

    @classmethod
    def load(
        cls, settings: Settings, dataset: Dataset, problems: Sequence[Problem], *, chosen: bool
    ) -> Self:
        """Load the settings' prompt and, unless the user has `chosen` it, those of other kinds."""
        template = load_template(settings.prompt)
        if isinstance(settings, StepSettings) and settings.max_steps > 1:
            _check_for_steps(settings.prompt, Prompt(template))
        kinds = () if chosen else dict.fromkeys(problem.kind for problem in problems)
        chat = getattr(settings, "chat", False)
        names = {kind: default_settings(dataset.name, kind, chat=chat)["prompt"] for kind in kinds}
        others = {kind: str(name) for kind, name in names.items() if name != settings.prompt}
        return cls(template, {kind: load_template(name) for kind, name in others.items()})

    @classmethod
    def of(cls, run: RunRecord) -> Self:
        marks = {key: run.templates[key] for key in THINKING_MARKS if key in run.templates}
        return cls(run.template, run.kind_templates, marks)

    def in_chat_format(self, model: ModelInfo) -> "Prompts":
        template = roles.in_chat_format(model, self.template)
        by_kind = {kind: roles.in_chat_format(model, t) for kind, t in self.by_kind.items()}
        own = model.thinking_marks
        marks = dict(zip(THINKING_MARKS, (own.opening, own.closing), strict=True)) if own else {}
        return Prompts(template, by_kind, marks)

    def render(self, problem: Problem) -> str:
        return Prompt(self.by_kind.get(problem.kind, self.template)).render(problem.question)


def _check_for_steps(name: str, prompt: Prompt) -> None:
    """Refuse examples that teach a model to write no steps, which leaves nothing to search."""
    if STEP_MARKER in prompt.template:
        return
    cause = f"a step ends where a line starts with {STEP_MARKER!r}, which prompt {name} never has"
    before, marker = prompt.preamble.rstrip().rpartition("\n")[0], prompt.question_marker
    if "\n" in before or (marker and marker in before):  # More than a line of instruction.
        raise InputError(f"{cause}; start its examples' lines with 'Step 1:', 'Step 2:' and so on")
    log.warning("%s; unless the models write it unasked, each solution is a single step", cause)
