"""What a method declares, so that no other layer need know it by name."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic import ValidationError

from cobeam.reasoning.audit import Audit
from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.settings import Settings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Trace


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
    rates_model: bool = False  # Its accuracy stands for that of its one model.
    # Checks of its own decisions, given its settings. Votes and grades are checked for any method.
    verify: Sequence[Callable[[Audit, Any], Awaitable[None]]] = ()
    # For weights that depend on answers: from the task, settings, models, voters and their scores.
    weigh: Callable[..., Sequence[float]] | None = None
    # Given the problem, the settings and a trace: the reasons for its weight.
    explain_weight: Callable[[Any, Any, Trace], Sequence[str]] | None = None

    def resolve(self, given: Mapping[str, object], defaults: Mapping[str, object]) -> Settings:
        """Check the user's settings, and lay them over those of `defaults` that apply."""
        known = self.settings.model_fields
        for key in given:
            if key not in known:
                raise unknown(f"{self.name} setting", key, known)
        applicable = {key: value for key, value in defaults.items() if key in known}
        try:
            return self.settings.model_validate({**applicable, **given})
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "missing":
                key = str(fault["loc"][0])
                wanted = f"{self.name} needs the setting {key}"
                raise InputError(f"{wanted}. {known[key].description or 'Set it'}") from error
            where = f"setting {fault['loc'][0]}={fault['input']}: " if fault["loc"] else ""
            raise InputError(where + fault["msg"].removeprefix("Value error, ")) from error

    def stored_settings(self, values: Mapping[str, Any]) -> Settings:
        """Read a run's settings, even if the method has since come to want others."""
        try:
            return self.settings.model_validate(values)
        except ValidationError:
            return self.settings.model_construct(**values)
