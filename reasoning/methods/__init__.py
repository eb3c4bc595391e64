"""The methods by name. To add one, write its module and list it here."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.methods import (
    adaptive_consistency,
    cbs,
    deepconf,
    esc,
    greedy,
    prune,
    self_consistency,
)
from cobeam.reasoning.pruning.settings import PruneSettings
from cobeam.reasoning.settings import Settings, TraceSettings, VotingSettings
from cobeam.reasoning.task import Outcome, Task


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    settings: type[Settings]
    solve: Callable[[Task, Any], Awaitable[Outcome]]
    ensemble: bool = False
    scores: bool = False  # Its models must give the probability of a text.
    needs_confidences: bool = False

    @property
    def replays(self) -> bool:
        return issubclass(self.settings, VotingSettings)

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
            where = f"setting {fault['loc'][0]}={fault['input']}: " if fault["loc"] else ""
            raise InputError(where + fault["msg"].removeprefix("Value error, ")) from error


METHODS = {
    method.name: method
    for method in (
        Method(
            "cbs",
            "Collaborative Beam Search: models propose steps, their mean perplexity picks",
            cbs.CbsSettings,
            cbs.solve,
            ensemble=True,
            scores=True,
        ),
        Method("greedy", "One trace of the most probable tokens", TraceSettings, greedy.solve),
        Method(
            "self-consistency",
            "A majority vote over sampled traces",
            self_consistency.SelfConsistencySettings,
            self_consistency.solve,
        ),
        Method(
            "prune",
            "Pause the traces, cluster them, and finish only a few of the largest cluster",
            PruneSettings,
            prune.solve,
        ),
        Method(
            "adaptive-consistency",
            "Sample until one answer is very likely to stay ahead",
            adaptive_consistency.AdaptiveSettings,
            adaptive_consistency.solve,
        ),
        Method("esc", "Sample in windows until one is unanimous", esc.EscSettings, esc.solve),
        Method(
            "deepconf",
            "Stop traces that lose confidence, and weigh the votes of the rest",
            deepconf.DeepConfSettings,
            deepconf.solve,
            needs_confidences=True,
        ),
    )
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]
