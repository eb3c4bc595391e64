"""Puts a prompt into one model's chat template, with its system prompt and its thinking."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from cobeam.reasoning.chat_marks import marks_in, opening_at_end
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.formats import THINKING_SWITCHES, Format
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt, Turn, load_system, spell_out
from cobeam.scheduler.models.info import ModelInfo
from cobeam.scheduler.models.servers import is_endpoint

log = logging.getLogger(__name__)

_SAMPLE = [("user", "Why?")]
_SAMPLE_SYSTEM = "SampleSystem"
_HARMONY = "<|channel|>"  # A model of this format always thinks.


class ChatFormat:
    def __init__(self, model: ModelInfo, settings: Format) -> None:
        self._model, self._settings = model, settings
        self._system, self._variables = load_system(settings.system), settings.template_variables
        self._is_endpoint = is_endpoint(model.name)

    @cached_property
    def exists(self) -> bool:
        return self._is_endpoint or self._model.chat(_SAMPLE, self._variables) is not None

    @cached_property
    def thinking_opening(self) -> str:
        """The mark with which the model will begin to think; nothing if it is not known to."""
        if self._is_endpoint or self._settings.thinking is False:
            return ""
        model, usual, (on, off) = self._model, self._render(_SAMPLE), self._switched
        if opened := opening_at_end(usual, model.thinking_marks):
            return opened
        thinks = usual == on if on != off else _HARMONY in model.sample_turn
        marks = thinks and marks_in(on + off + model.sample_turn, model.thinking_marks)
        return marks.opening if marks else ""

    def warn_of_idle_settings(self) -> None:
        """Name the settings that make no difference to the model's template."""
        if self._is_endpoint:
            return
        name, usual, (on, off) = self._model.name, self._render(_SAMPLE), self._switched
        if self._settings.thinking is not None and on == off and not opening_at_end(usual):
            log.warning("the chat template of %s has no switch for thinking", name)
        others = {k: v for k, v in self._variables.items() if k not in self._settings.template_args}
        if self._settings.template_args and usual == self._model.chat(_SAMPLE, others):
            log.warning("template_args make no difference to the chat template of %s", name)

    def prompt(self, template: str, turns: Sequence[Turn] = (), *, opened: bool = False) -> Prompt:
        """Make the template the user's last message. If `opened`, any thinking has begun."""
        system = "\n\n".join(filter(None, [self._system, *(t for r, t in turns if r == "system")]))
        earlier = [(role, text) for role, text in turns if role != "system"]
        chat = [*[("system", system)] * bool(system), *earlier, ("user", template.rstrip())]
        if self._is_endpoint:
            return Prompt(spell_out(chat[:-1]) + chat[-1][1], chat=True, turns=tuple(chat[:-1]))
        if system and not self._takes_system:
            chat[:2] = [(chat[1][0], f"{system}\n\n{chat[1][1]}")]
        text, own = self._render(chat), self._model.thinking_marks
        if PLACEHOLDER not in text:
            raise InputError(f"the chat template of {self._model.name} leaves the question out")
        has_begun = marks_in(opening_at_end(text, own), own)
        if has_begun and self._settings.thinking is False:  # Its template has no switch.
            text = f"{text.rstrip()}\n\n{has_begun.closing}\n\n"
        elif opened and not has_begun and (mark := self.thinking_opening):
            text += mark if _HARMONY in mark else f"{mark}\n"
        return Prompt(text, chat=True, marks=own)

    @cached_property
    def _switched(self) -> tuple[str, str]:
        """A sample with thinking on, and with it off."""
        on, off = (dict.fromkeys(THINKING_SWITCHES, state) for state in (True, False))
        return self._render(_SAMPLE, **on), self._render(_SAMPLE, **off)

    @cached_property
    def _takes_system(self) -> bool:
        """Whether the template has a system role. One without it raises an error, or skips it."""
        with suppress(InputError):
            return _SAMPLE_SYSTEM in self._render([("system", _SAMPLE_SYSTEM), *_SAMPLE])
        return False

    def _render(self, turns: Sequence[Turn], **variables: object) -> str:
        if (text := self._model.chat(turns, self._variables | variables)) is not None:
            return text
        if self.exists:
            raise InputError(f"the chat template of {self._model.name} refuses a problem's turns")
        way_out = "add --set chat=false, or --set N.chat=false for the Nth model alone"
        raise InputError(f"{self._model.name} has no chat template; {way_out}")
