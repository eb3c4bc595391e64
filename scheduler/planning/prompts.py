"""Words each model's prompts: one for each kind of answer, unless the user names one."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.cost import shared_length
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.formats import Format
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt, load_template, spell_out
from cobeam.reasoning.settings import Settings, StepSettings
from cobeam.reasoning.steps import STEP_MARKER
from cobeam.scheduler.datasets.defaults import default_settings
from cobeam.scheduler.models.info import ModelInfo
from cobeam.scheduler.models.servers import is_endpoint
from cobeam.scheduler.planning.chats import ChatFormat
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import MESSAGE

log = logging.getLogger(__name__)

_CHAT_KEYS = ("system", "thinking", "template_args")


class Writer:
    """A model that is asked for solutions. Its `number` is its place among the run's, if any."""

    def __init__(
        self, model: ModelInfo, number: int | None, settings: Settings, given: Collection[str]
    ) -> None:
        self.model, self._own = model, settings.of_model(number)
        self._has_own_prompt = "prompt" in given or f"{number}.prompt" in given
        self.chat: ChatFormat | None = None
        if is_endpoint(model.name) or self._own.chat:
            self.chat = ChatFormat(model, self._own)
            if number is None and not self.chat.exists:
                self.chat = None  # It has no number to be set by.
            else:
                self.chat.warn_of_idle_settings()
        if is_endpoint(model.name) and number and not self._own.chat:
            if "chat" in given or f"{number}.chat" in given:
                raise InputError(f"{model.name} can only chat; add --set {number}.chat=true")
        elif not self.chat and (idle := [key for key in _CHAT_KEYS if f"{number}.{key}" in given]):
            raise InputError(f"{number}.{idle[0]} is for a chat; add --set {number}.chat=true")

    def prompts(
        self, settings: Settings, dataset: str, problems: Sequence[Problem], *, shares_text: bool
    ) -> dict[str, Prompt]:
        """Word its prompt for each variant that the problems have."""
        template = cache(lambda kind: self._template(settings, dataset, kind))
        found: dict[str, Prompt] = {}
        for kind in dict.fromkeys(problem.kind for problem in problems):
            plain = template(kind)
            found[kind] = (
                self.chat.prompt(plain, opened=shares_text) if self.chat else Prompt(plain)
            )
        if not self.chat:
            return found
        for problem in problems:
            if problem.turns and (variant := str(problem.variant)) not in found:
                own = self.chat.prompt(template(problem.kind), problem.turns, opened=shares_text)
                shared = shared_length(own.preamble, found[problem.kind].preamble)
                found[variant] = replace(own, said=spell_out(problem.turns), shared=shared)
        return found

    def _template(self, settings: Settings, dataset: str, kind: Kind) -> str:
        usual = default_settings(dataset, kind, chat=bool(self.chat))["prompt"]
        name = self._own.prompt if self._has_own_prompt else str(usual)
        template = load_template(name)
        if not isinstance(settings, StepSettings) or settings.max_steps == 1:
            return template
        if settings.step_boundary == "paragraph":
            if not (self.chat or self._has_own_prompt):
                log.warning("the examples of prompt %s have no blank lines to end a step at", name)
        elif self.chat and not self._has_own_prompt:
            template += load_template("chat-steps", ())
        else:
            _check_for_steps(name, Prompt(template, bool(self.chat)))
        return template


def check_chat_settings(settings: Settings, writers: Sequence[Writer]) -> None:
    """Refuse the settings of a chat in a run that has none, where they would be ignored."""
    own, usual = settings.of_model(), Format()
    for key in () if any(writer.chat for writer in writers) else _CHAT_KEYS:
        if getattr(own, key) != getattr(usual, key):
            raise InputError(f"{key} is for a chat; add --set chat=true")


def message_prompt(model: ModelInfo) -> dict[str, Prompt]:
    """Word a chat of one message, as a critic or a judge gets it, if the model can have one."""
    chat = ChatFormat(model, Format(thinking=False))
    return {MESSAGE: chat.prompt(PLACEHOLDER)} if chat.exists else {}


def _check_for_steps(name: str, prompt: Prompt) -> None:
    """Refuse examples that teach a model to write no steps, which leaves nothing to search."""
    if STEP_MARKER in prompt.template:
        return
    cause = f"a step ends where a line starts with {STEP_MARKER!r}, which prompt {name} never has"
    before, marker = prompt.preamble.rstrip().rpartition("\n")[0], prompt.question_marker
    has_examples = "\n" in before or (marker and marker in before)
    if has_examples and not prompt.chat:
        raise InputError(f"{cause}; start its examples' lines with 'Step 1:', 'Step 2:' and so on")
    log.warning("%s; unless the models write it unasked, each solution is a single step", cause)
