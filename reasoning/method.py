"""What a method declares, so that no other layer need know it by name."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.formats import Format, ModelSettings, split_key
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.settings import Settings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Trace

S = TypeVar("S", bound=Format)


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    settings: type[Settings]
    solve: Callable[[Task, Any], Awaitable[Outcome]]
    ensemble: bool = False
    needs_confidences: bool = False
    _: KW_ONLY
    replays: bool = False  # It draws through `open_traces`, so stored traces serve as well.
    fair_sample: bool = False  # Which traces it writes does not depend on what they say.
    continues_text: bool = False  # It has models go on from a given text, or from a pause.
    rates_model: bool = False  # Its accuracy stands for that of its one model.
    # Checks of its own decisions, given its settings. Votes and grades are checked for any method.
    verify: Sequence[Callable[[Audit, Any], Awaitable[None]]] = ()
    # For weights that depend on answers: from the task, settings, models, voters and their scores.
    weigh: Callable[..., Sequence[float]] | None = None
    # Given the problem, a trace's prompt and the trace: the reasons for its weight.
    explain_weight: Callable[[Any, Prompt, Trace], Sequence[str]] | None = None
    retired_settings: Sequence[str] = ()  # A stored run that has one followed a rule that is gone.

    def resolve(self, given: Mapping[str, object], defaults: Mapping[str, object]) -> Settings:
        """Check the user's settings, and lay them over those of `defaults` that apply."""
        known, own = self.settings.model_fields, defaultdict[int | None, dict[str, object]](dict)
        for key, value in given.items():
            self.check_key(key)
            number, name = split_key(key)
            own[number][name] = value
        applicable = {key: value for key, value in defaults.items() if key in known}
        shared = applicable | own.pop(None, {})
        if own:
            shared["per_model"] = {
                str(n): self._validate(ModelSettings, own[n], f"{n}.").model_dump(
                    exclude_unset=True
                )
                for n in sorted(own, key=str)
            }
        return self._validate(self.settings, shared)

    def check_key(self, key: str) -> None:
        number, name = split_key(key)
        known = self.settings.model_fields
        if name in self.retired_settings:
            raise InputError(f"{self.name} no longer has the setting {name}; leave it out")
        if number is None and name not in known:
            raise unknown(f"{self.name} setting", name, known)
        own = [each for each in ModelSettings.model_fields if each in (*known, "revision")]
        if number is not None and name not in own:
            raise InputError(f"{name} cannot be set for one model; only {', '.join(own)} can")

    def _validate(self, kind: type[S], values: Mapping[str, object], prefix: str = "") -> S:
        try:
            return kind.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "missing":
                key = str(fault["loc"][0])
                wanted = f"{self.name} needs the setting {key}"
                raise InputError(
                    f"{wanted}. {kind.model_fields[key].description or 'Set it'}"
                ) from error
            where = f"setting {prefix}{fault['loc'][0]}={fault['input']}: " if fault["loc"] else ""
            raise InputError(where + fault["msg"].removeprefix("Value error, ")) from error

    def stored_settings(self, values: Mapping[str, Any]) -> Settings:
        """Read a run's settings, even if the method has since come to want others."""
        try:
            return self.settings.model_validate(values)
        except ValidationError:
            return self.settings.model_construct(**values)
