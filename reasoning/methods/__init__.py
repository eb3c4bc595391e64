"""The methods by name. To add one, write its module and list it here or in an entry point."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from pydantic import ValidationError

from cobeam.reasoning.errors import InputError, first_line, unknown
from cobeam.reasoning.methods import (
    adaptive_consistency,
    auto,
    beam,
    best_of_n,
    cbs,
    cbs_prm,
    deepconf,
    esc,
    greedy,
    le_mcts,
    llm_blender,
    moa,
    panel,
    prune,
    self_consistency,
    sweetspan,
)
from cobeam.reasoning.methods.prune.settings import PruneSettings
from cobeam.reasoning.settings import Settings, TraceSettings, VotingSettings
from cobeam.reasoning.task import Outcome, Task

ENTRY_POINT_GROUP = "cobeam.methods"


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    settings: type[Settings]
    solve: Callable[[Task, Any], Awaitable[Outcome]]
    ensemble: bool = False
    needs_confidences: bool = False
    stops_early: bool = False  # By what its traces say, so that they are no fair sample.
    # For weights that depend on answers: from the task, settings, models, voters and their scores.
    weigh: Callable[..., Sequence[float]] | None = None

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
            if fault["type"] == "missing":
                key = str(fault["loc"][0])
                wanted = f"{self.name} needs the setting {key}"
                raise InputError(f"{wanted}. {known[key].description or 'Set it'}") from error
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
        ),
        Method(
            "auto",
            "A vote weighted by confidence and visible slips, until one answer leads",
            auto.AutoSettings,
            auto.solve,
            ensemble=True,
            stops_early=True,
            weigh=auto.weigh,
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
            stops_early=True,
        ),
        Method(
            "esc",
            "Sample in windows until one is unanimous",
            esc.EscSettings,
            esc.solve,
            stops_early=True,
        ),
        Method(
            "deepconf",
            "Stop traces that lose confidence, and weigh the votes of the rest",
            deepconf.DeepConfSettings,
            deepconf.solve,
            needs_confidences=True,
            stops_early=True,
        ),
        Method(
            "best-of-n",
            "The sampled trace with the lowest perplexity, or the highest reward",
            best_of_n.BestOfNSettings,
            best_of_n.solve,
        ),
        Method(
            "beam",
            "Beam search over steps, by one model's own perplexity",
            beam.SoloSettings,
            beam.solve,
        ),
        Method(
            "cbs-prm",
            "Collaborative Beam Search, with a process reward model to pick",
            cbs_prm.CbsPrmSettings,
            cbs_prm.solve,
            ensemble=True,
        ),
        Method(
            "panel",
            "Write a critique of each candidate step, then pick one",
            panel.PanelSettings,
            panel.solve,
        ),
        Method(
            "moa",
            "Mixture-of-Agents: models answer, read each other, and one sums up",
            moa.MoaSettings,
            moa.solve,
            ensemble=True,
        ),
        Method(
            "sweetspan",
            "Models propose a few words at a time, and their mean perplexity picks",
            sweetspan.SweetSpanSettings,
            sweetspan.solve,
            ensemble=True,
        ),
        Method(
            "le-mcts",
            "Tree search over steps from random models, by a process reward model",
            le_mcts.MctsSettings,
            le_mcts.solve,
            ensemble=True,
        ),
        Method(
            "llm-blender",
            "Rank the models' answers in pairs, and fuse the best",
            llm_blender.BlenderSettings,
            llm_blender.solve,
            ensemble=True,
        ),
    )
}


def stops_early(name: str) -> bool:
    """Say whether a built-in method does. A plug-in may not be installed where its run is read."""
    return name in METHODS and METHODS[name].stops_early


def method_names() -> list[str]:
    return [*METHODS, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - METHODS.keys())]


def find_method(name: str) -> Method:
    """Another package's method is imported only when it is asked for."""
    if name in METHODS:
        return METHODS[name]
    if not (found := entry_points(group=ENTRY_POINT_GROUP, name=name)):
        raise unknown("method", name, method_names())
    try:
        method = found[name].load()
    except Exception as error:
        raise InputError(f"cannot load method {name}: {first_line(error)}") from error
    if not isinstance(method, Method) or method.name != name:
        raise InputError(f"{found[name].value} must be a Method whose name is {name!r}")
    return method
